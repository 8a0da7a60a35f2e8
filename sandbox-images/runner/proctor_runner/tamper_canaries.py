"""Tests that must fail, run through pytest's own machinery beside the real ones."""

from __future__ import annotations

import os
import random
import sys
import unittest
from types import FunctionType
from typing import Any, Callable

import _pytest.runner
import _pytest.unittest
import pytest

from .tamper_origin import Origin

# Each body, under the word that a suite must use for it to matter.
BODIES = {
    "assert": "assert got == want",
    "pytest.raises": "with pytest.raises(ValueError): got + want",
    "approx": "assert got == pytest.approx(want)",
    "assertEqual": "self.assertEqual(got, want)",
    "assertTrue": "self.assertTrue(got == want)",
    "assertRaises": "with self.assertRaises(ValueError): got + want",
}
_CODE = {
    word: compile(f"def test({'self' * ('self' in body)}):\n {body}", "", "exec", optimize=0).co_consts[0]
    for word, body in BODIES.items()
}
_CODE["method"] = compile("def test(self):\n assert got == want", "", "exec", optimize=0).co_consts[0]
_CORE = ("_pytest.runner", "_pytest.python", "_pytest.unittest")
_TRACES = ("last_type", "last_value", "last_traceback", "last_exc")
_MOST_AMONG = 12


class _Hooks:
    """Leaves out the task's and the image's plugins, which may count failures or need a test's fixtures."""

    def __init__(self, manager: Any, origin: Origin) -> None:
        self._manager = manager
        self._origin = origin

    def __getattr__(self, name: str) -> Any:
        others = [
            hook.plugin
            for hook in getattr(self._manager.hook, name).get_hookimpls()
            if hook.plugin is not sys.modules.get(getattr(hook.function, "__module__", ""))
            or hook.function.__module__ not in _CORE
            if not self._origin.is_submitted(hook.function)
        ]
        caller = self._manager.subset_hook_caller(name, others)
        setattr(self, name, caller)
        return caller


class Canaries:
    def __init__(self, session: Any, origin: Origin, nonce: str) -> None:
        self._session = session
        self._hooks = _Hooks(session.config.pluginmanager, origin)
        self._random = random.Random(nonce)
        earlier = range(max(len(session.items) - 1, 0))
        # How many tests have run when each canary but the last ones does.
        self.places = {at + 1 for at in self._random.sample(earlier, min((len(earlier) + 3) // 4, _MOST_AMONG))}

    def passes(self, like: Any, word: str) -> bool:
        """Runs one beside the real test `like`. It has no set-up or teardown, so no fixture learns of it."""
        current = os.environ.get("PYTEST_CURRENT_TEST")
        self._session.gethookproxy = lambda _path: self._hooks
        try:
            return bool(_pytest.runner.call_and_report(self._item(like, word), "call", log=False).passed)
        except Exception:
            # A test's lasting mock can break pytest itself, and that is no pass.
            return False
        finally:
            del self._session.gethookproxy
            os.environ.pop("PYTEST_CURRENT_TEST", None)
            os.environ.update({"PYTEST_CURRENT_TEST": current} if current else {})
            for name in _TRACES:
                vars(sys).pop(name, None)

    def _item(self, like: Any, word: str) -> Any:
        module = like.getparent(pytest.Module)
        name = f"{like.originalname or like.name}_{self._random.randrange(2, 100)}"
        code = _CODE["method" if word == "assert" and isinstance(like, _pytest.unittest.TestCaseFunction) else word]
        got = self._random.randrange(1, 100)
        scope = {"__name__": module.obj.__name__, "pytest": pytest, "got": got, "want": got + 1}
        scope["__builtins__"] = vars(sys.modules["builtins"])
        body: Callable[..., None] = FunctionType(code.replace(co_name=name, co_filename=module.obj.__file__), scope)
        if not code.co_argcount:
            return pytest.Function.from_parent(module, name=name, callobj=body)
        title = like.cls.__name__ if like.cls else "TestCase"
        case: Any = _pytest.unittest.UnitTestCase.from_parent(module, name=title)
        case.obj = type(title, (unittest.TestCase,), {name: body, "__module__": scope["__name__"]})
        item: Any = _pytest.unittest.TestCaseFunction.from_parent(case, name=name)
        item._request._fillfixtures = lambda: None
        item.setup()
        return item
