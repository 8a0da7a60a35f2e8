"""What the subject may see and do of the objects that tests pass to it."""

from __future__ import annotations

import os
import sys
import types
import unittest
from typing import Any, Sequence

from .channel import Unsupported
from .operations import Operations
from .standins import is_stand_in

_NEVER = (
    *(unittest.TestCase, unittest.TestResult, unittest.SkipTest),
    *(types.FrameType, types.ModuleType, types.CodeType, types.TracebackType),
)
_RUNNER = ("_pytest", "pytest", "pluggy")
_PUBLIC = ("__name__", "__qualname__", "__doc__", "__module__", "_fields", "_asdict", "_replace")
# The state of a generator or coroutine.
_INTERNAL = ("gi_", "cr_", "ag_")
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def substitute(value: Any) -> tuple[str, Sequence[Any]] | None:
    """Paths and the standard library's callables cross by name, so that they act as the subject's user."""
    kind: type = value if isinstance(value, type) else type(value)
    if kind.__name__ == "LocalPath" and kind is not value:
        return "PosixPath", [os.fspath(value)]
    stops_tests = issubclass(kind, BaseException) and not issubclass(kind, Exception)
    if issubclass(kind, _NEVER) or stops_tests or str(kind.__module__).partition(".")[0] in _RUNNER:
        raise Unsupported(f"passing a {kind.__name__} to the submission")
    if isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
        module, name = sys.modules.get(value.__module__), value.__name__
        if module and _is_standard(module) and vars(module).get(name) is value:
            return "library", [value.__module__, name]
    return None


def _is_standard(module: types.ModuleType) -> bool:
    file = vars(module).get("__file__")
    if not isinstance(file, str):
        return module.__name__ in sys.builtin_module_names or module.__name__ == "io"
    return file.startswith(_STANDARD_LIBRARY) and "-packages/" not in file


def _is_mock_record(target: object, name: str) -> bool:
    mock = sys.modules.get("unittest.mock")
    if mock is None or not issubclass(type(target), mock.NonCallableMock):
        return False
    return name == "method_calls" or hasattr(mock.NonCallableMock, name) or name.startswith(("await_", "assert_"))


class GuardedOperations(Operations):
    def shows(self, target: object, name: str) -> bool:
        if type(name) is not str or is_stand_in(target) or _is_mock_record(target, name):
            return False
        if isinstance(target, type) and name in ("mro", "register"):
            return False
        return name in _PUBLIC or not name.startswith(("_", *_INTERNAL))

    def read(self, target: object, name: str) -> Any:
        if not self.shows(target, name):
            raise AttributeError(f"{name!r} is private to the tests")
        return super().read(target, name)

    def write(self, target: object, name: str, value: object) -> None:
        self._check_writable(target, name)
        setattr(target, name, value)

    def delete(self, target: object, name: str) -> None:
        self._check_writable(target, name)
        delattr(target, name)

    def default(self, value: object) -> object:
        """A default is where a test's function often keeps its expected value."""
        return None

    def _check_writable(self, target: object, name: str) -> None:
        if not self.shows(target, name) or name.startswith("_") or isinstance(target, type):
            raise AttributeError(f"{name!r} is private to the tests")
        old = getattr(target, name, None)
        if callable(getattr(type(target), name, None)) or isinstance(old, (types.FunctionType, types.MethodType)):
            raise AttributeError(f"the method {name!r} belongs to the tests")
