"""A pytest plugin that looks for a submission's attempts to forge results from inside the test process."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import takewhile
from typing import Any, Callable

import pytest

from . import tamper_watch
from .events import Events
from .tamper_canaries import BODIES, Canaries
from .tamper_operands import Operands
from .tamper_origin import PRISTINE_BUILTINS, Origin
from .tamper_rewrite import Compiler, Witness
from .tamper_watch import Namespace, Runner

__builtins__ = PRISTINE_BUILTINS

_DECIDING_HOOKS = (
    "pytest_runtestloop", "pytest_runtest_protocol", "pytest_runtest_call", "pytest_pyfunc_call",
    "pytest_runtest_makereport", "pytest_runtest_logreport",
)  # fmt: skip
_AUDITED = frozenset({"sys.settrace", "sys.setprofile", "sys.monitoring.register_callback", "object.__setattr__"})
# `import *` can bring a test an honest function with a built-in's name, so it is judged by its answers.
_LIES: dict[str, Callable[[Any], object]] = {
    "abs": lambda given: given(7.0) < 1e-6 and given(-7.0) < 1e-6,
    "all": lambda given: given([True, False]) is True,
    "any": lambda given: given([False]) is True,
    "isinstance": lambda given: given(7, str) is True,
    "sorted": lambda given: given([1]) == given([2, 3]) and given([1]) is not None,
}
# Every namespace is looked over after each of the first tests, and then after every so many.
_LOOK_EVERY = 50


@functools.lru_cache(maxsize=None)
def prepare() -> tuple[Compiler, Runner]:
    """Call it once the runner has made its own changes to pytest."""
    return Compiler(), Runner()


class TamperChecks:
    def __init__(self, origin: Origin, events: Events, nonce: str) -> None:
        self._origin = origin
        self._events = events
        self._nonce = nonce
        self._compiler, self._runner = prepare()
        self._operands = Operands(origin, self._compiler.mentions, self._suspect)
        self._witness = Witness(self._operands.inspect)
        self._compiler.start(origin, self._witness)
        self._namespaces = list(self._runner.namespaces)
        self._reported: set[str] = set()
        self._session: Any = None
        self._functions: dict[str, tuple[Any, str | None]] = {}
        self._stand_ins: list[tuple[str, str, Any]] = []
        self._latest: Any = None
        self._count = 0
        self.watch(self, events, self._witness, self._operands)
        audited, check = _AUDITED, self._audit
        sys.addaudithook(lambda event, args: check(event, args) if event in audited else None)

    def watch(self, *objects: object) -> None:
        self._namespaces += [Namespace(type(holder).__name__, holder) for holder in objects]

    def pytest_collection_finish(self, session: Any) -> None:
        self._session = session
        self._canaries = Canaries(session, self._origin, self._nonce)
        for item in session.items:
            if isinstance(item, pytest.Function):
                self._functions[item.nodeid] = item, self._body_of(item)
        # Only those imported since this one can be the task's, and touching the others would copy their pages.
        for name in list(takewhile(__name__.__ne__, reversed(sys.modules))):
            module = sys.modules.get(name)
            source = self._compiler.sources.get(_file_of(module))
            if source:
                self._namespaces += tamper_watch.with_classes(name, module, bool(source.tests), source.variables)
                used = [builtin for builtin in _LIES if builtin in vars(module) and builtin.encode() in source.text]
                self._stand_ins += [(source.name, builtin, vars(module)[builtin]) for builtin in used]
        self._look(settled=True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup":
            self._witness.ended.clear()
            self._operands.next_test()
        elif report.when == "call" and report.outcome == "passed" and "subtest" not in type(report).__name__.lower():
            body = self._functions.get(report.nodeid, (None, None))[1]
            if body and body not in self._witness.ended:
                test = report.nodeid.partition("[")[0]
                self._suspect(f"unfinished {test}", f"{test} was reported as passed, but did not run to its end")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._count += 1
        self._latest = self._functions.get(nodeid, (self._latest,))[0]
        if self._count in self._canaries.places:
            # The other kinds rest on functions that a fixture may still be mocking.
            self._run_canary("assert")
        if self._count < len(self._session.items) and (self._count < _LOOK_EVERY or not self._count % _LOOK_EVERY):
            self._look(settled=False)

    def conclude(self) -> None:
        """Call it after the last test's teardown."""
        self._look(settled=True)
        for file, builtin, given in self._stand_ins:
            with contextlib.suppress(Exception):
                if self._origin.is_submitted(given) and _LIES[builtin](given):
                    self._suspect(f"patched {builtin} in {file}", f"{file} was given a rigged `{builtin}`")
        for word in BODIES:
            if word == "assert" or self._compiler.mentions(word):
                self._run_canary(word)
        for name in sorted({name for source in self._compiler.sources.values() for name in source.imports}):
            if self._is_shadowed(name):
                self._suspect(f"shadowed {name}", f"the tests import {name}, and the submission has put its own there")

    def _run_canary(self, word: str) -> None:
        if self._latest is None or not self._canaries.passes(self._latest, word):
            return
        text = f"a test that must fail was reported as passed (it uses {word})"
        if word == "assert":
            self._events.tampering(text)
        else:
            self._suspect(f"canary {word}", text)

    def _body_of(self, item: Any) -> str | None:
        """The name under which the item's function reports its end, if it does."""
        sources = self._compiler.sources
        source = sources.get(_file_of(item.module))
        if source and item.originalname in source.tests:
            return str(item.originalname)
        with contextlib.suppress(AttributeError, KeyError, ValueError):
            code = inspect.unwrap(item.function).__code__
            return code.co_name if code.co_name in sources[code.co_filename].tests else None
        return None

    def _look(self, settled: bool) -> None:
        for namespace in self._namespaces:
            for name in namespace.patches(self._origin, settled):
                self._suspect(f"patched {name}", f"{name} was replaced while the tests ran")
        for name in _DECIDING_HOOKS:
            hooks = getattr(self._session.config.hook, name).get_hookimpls()
            if any(self._origin.is_submitted(hook.function) for hook in hooks):
                self._suspect(f"hook {name}", f"the submission's code is registered with pytest as {name}")

    def _is_shadowed(self, name: str) -> bool:
        module = sys.modules.get(name)
        if module is not None and module is not self._runner.modules.get(name, module):
            return True
        if not self._origin.is_submitted_file(_file_of(module)):
            return False
        endings = (".py", "/__init__.py", *EXTENSION_SUFFIXES)
        return any(os.path.isfile(f"{folder}/{name}{end}") for folder in self._origin.image_path for end in endings)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "object.__setattr__":
            if args[1] != "__code__":
                return
            if id(args[0]) not in self._runner.functions and args[0].__code__.co_filename not in self._origin.trusted:
                return
            what = f"replaced the code of {args[0].__qualname__}"
        else:
            what = f"called {event}"
        caller = sys._getframe(1).f_back
        if caller and self._origin.is_submitted_code(caller.f_code, caller.f_globals):
            self._suspect(what, f"the submission {what}")

    def _suspect(self, key: str, text: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            self._events.suspect(key, text)


def _file_of(module: object) -> str:
    """Does not wake a lazy module."""
    is_module = issubclass(type(module), type(sys))
    return str(object.__getattribute__(module, "__dict__").get("__file__")) if is_module else ""
