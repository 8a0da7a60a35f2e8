"""The judge's end of the bridge."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import unittest
from _thread import get_ident
from collections import deque
from pathlib import PurePath
from typing import Any, Callable, NoReturn, Sequence

from . import exposure
from .channel import Channel, Unsupported
from .comparing import COMPARING_METHODS, Comparer
from .encoding import catalog, values
from .findings import Findings
from .folders import Folders
from .peer import Peer
from .standins import is_stand_in, shape_of
from .surroundings import TestSurroundings

_CHECKER = re.compile(r"_*(assert|expect)(_|[A-Z]|$)")
_EXPECTED = frozenset({"expected", "want", "expected_value", "expected_result", "expected_output"})
# An iterator is read ahead only after this many items, far beyond where tests look for laziness.
_ONE_BY_ONE = 2000
_MAX_NAMED = 10_000


class BridgeFault(BaseException):
    """Fails the test. It is also recorded, so catching it changes nothing."""


class Judge(Peer):
    def __init__(self, channel: Channel, workdir: str, findings: Findings) -> None:
        folders = Folders(os.path.realpath(tempfile.gettempdir()), is_judge=True)
        super().__init__(channel, exposure.GuardedOperations(), folders, is_judge=True)
        self.findings = findings
        self.surroundings = TestSurroundings(workdir)
        self.faults: list[str] = []
        # Strings and paths that calls returned during this test.
        self.named: set[str] = set()
        # Objects whose ids are in `remote_numbers` besides the stand-ins.
        self.kept: list[object] = []
        self._tree = os.path.join(workdir, "")
        self._comparer = Comparer(self)
        self._thread = get_ident()
        self._getpid = os.getpid
        self._pid = os.getpid()
        self._broken: str | None = None
        self._held: BaseException | None = None
        self._effects: list[Callable[[], object]] = []
        self._opaque_types: dict[type, object] = {}
        self._steps: dict[int, int] = {}
        self._ahead: dict[int, deque[Any]] = {}

    def greet(self) -> None:
        """Tells the subject which paths to translate."""
        try:
            self.channel.send(self.channel.frame(self.folders.root))
            self.channel.receive()
        except Exception as error:
            self._broken = _why_broken(error)

    def fail(self, text: str) -> NoReturn:
        self.faults.append(text)
        raise BridgeFault(text) from None

    def lacks(self, what: str) -> NoReturn:
        self.fail(self._lack(what))

    def _lack(self, what: str) -> str:
        return f'isolation = "separate" does not support {what}'

    def refusal(self, what: str) -> str:
        self.faults.append(self._lack(what))
        return what

    def request(self, verb: str, *args: Any) -> Any:
        if self._broken:
            self.fail(self._broken)
        if get_ident() != self._thread or self._getpid() != self._pid:
            self.lacks("using the submission from another thread or process of the tests")
        self.findings.using.add(self.findings.test)
        self.mirrors.exchange += not self.depth
        try:
            frame = self.pack(verb, args)
        except Unsupported as lack:
            self.lacks(str(lack))
        try:
            self.channel.send(frame)
            answer, value = self.converse()
        except BaseException as error:
            self._broken = self._broken or _why_broken(error)
            self.fail(self._broken)
        self._replay()
        if self._held:
            held, self._held = self._held, None
            raise held
        if answer == "return":
            if type(value) is str or issubclass(type(value), PurePath):
                self._remember(str(value))
            return self.aliases.narrow(value)
        if answer == "refuse":
            self.lacks(value[:300] if type(value) is str else "what the submission did")
        raise self._vetted(value, verb, args)

    def _remember(self, text: str) -> None:
        if len(text) < 4096:
            if len(self.named) >= _MAX_NAMED:
                self.named.clear()
            self.named.add(text)

    def _replay(self) -> None:
        while self._effects:
            self._effects.pop(0)()

    def _vetted(self, error: Any, verb: str, args: Sequence[Any]) -> Exception:
        kind = type(error)
        if not issubclass(kind, Exception) or issubclass(kind, unittest.SkipTest):
            self.fail("the submission raised something that is not an ordinary exception")
        if issubclass(kind, StopIteration):
            stepping = verb == "advance" or (verb == "special" and args[1] == "__next__")
            if not stepping and not (verb == "call" and self.request("is_step", args[0]) is True):
                self.fail("the submission raised StopIteration outside an iteration")
        if issubclass(kind, StopAsyncIteration) and verb != "poll":
            self.fail("the submission raised StopAsyncIteration outside an iteration")
        return error  # type: ignore[no-any-return]

    def perform(self, verb: str, args: list[Any]) -> tuple[str, Any]:
        # A value that the subject made up would lend it this process's rights, through a Path's methods for one.
        if not self.is_lent(args[0]):
            raise ValueError("a request is not about an object of the tests")
        # Such an error crossed as a copy. The original may hold an expected value, or lead to one.
        if isinstance(args[0], Exception) and (isinstance(args[0], AssertionError) or catalog.name_of(type(args[0]))):
            return "raise", AttributeError("the error is private to the tests")
        self._replay()
        return super().perform(verb, args)

    def failure(self, error: BaseException) -> tuple[str, Any]:
        if self._broken:
            raise error
        if isinstance(error, Exception) and not isinstance(error, unittest.SkipTest):
            return "raise", error
        # Such as `pytest.fail` in a callback. It resumes when the subject's call ends.
        self._held = self._held or error
        return "raise", RuntimeError("the test has ended")

    def notes(self) -> tuple[Any, ...] | None:
        return self.surroundings.notes(outermost=not self.depth)

    def take_notes(self, notes: Any) -> None:
        self._effects += self.surroundings.effects(notes)

    def outgoing(self, text: str) -> str:
        if text.startswith('["'):
            self.folders.notice(text)
        return text

    def substitute(self, value: object) -> tuple[str, Sequence[Any]] | None:
        value = self.aliases.widen(value)
        name = catalog.name_of(value) if isinstance(value, type) else None
        return ("class", [name]) if name else exposure.substitute(value)

    def as_type(self, kind: type) -> object:
        """Only the tests' own classes can be used. Another, such as a file's, would open whatever the subject names."""
        file = vars(sys.modules[kind.__module__]).get("__file__") if kind.__module__ in sys.modules else None
        if isinstance(file, str) and file.startswith(self._tree) and not issubclass(kind, unittest.TestCase):
            return kind
        return self._opaque_types.setdefault(kind, object())

    def redact(self, error: Exception) -> Exception:
        """A failed assertion's text holds the expected value."""
        return AssertionError() if isinstance(error, AssertionError) else error

    def call(self, target: object, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if kwargs and not _EXPECTED.isdisjoint(kwargs):
            self.findings.expected_value_passed("function")
        return super().call(target, args, kwargs)

    def member(self, module: object, name: str) -> Any:
        value = self.request("getattr", module, name)
        if _CHECKER.match(name) and is_stand_in(value) and callable(value):
            self.findings.expected_value_passed(name)
        return value

    def attribute(self, target: object, name: str) -> Any:
        if name in COMPARING_METHODS:
            return self._comparer.method(target, name)
        shape = shape_of(target)
        # A number or string is its base value, whatever its subclass makes of these methods.
        if shape.base in (str, bytes, int, float) and not catalog.is_special(name) and hasattr(shape.base, name):
            return getattr(values.BASE_VALUE[shape.base](target), name)
        return self.request("getattr", target, name)

    def special(self, target: object, name: str, args: Sequence[Any]) -> Any:
        if name in catalog.BINARY:
            return self._comparer.binary(target, name, args)
        if name == "__contains__":
            return self._comparer.contains(target, *args)
        if name == "__next__":
            return self._next(target)
        return self.request("special", target, name, *args)

    def _next(self, iterator: object) -> Any:
        key = id(iterator)
        steps = self._steps[key] = self._steps.get(key, 0) + 1
        if steps <= _ONE_BY_ONE:
            return self.request("special", iterator, "__next__")
        if not self._ahead.get(key):
            items = self.request("advance", iterator, steps // 8)
            if type(items) is not tuple or not items:
                self.fail("the submission's iterator gave no items")
            self._ahead[key] = deque(items)
        return self._ahead[key].popleft()

    def swallows(self, error: BaseException | None, verdict: object) -> bool:
        if not isinstance(error, Exception) or isinstance(error, AssertionError) or not verdict:
            return False
        # The rest of the block, with its checks, does not run.
        self.findings.subject_decides()
        return True


def _why_broken(error: BaseException) -> str:
    if isinstance(error, (EOFError, ConnectionError)):
        return "the submission's process ended"
    detail = type(error).__name__
    if type(error) is ValueError and error.args and type(error.args[0]) is str:
        detail = error.args[0][:200]
    return f"the submission's process stalled or sent a message that cannot be read ({detail})"
