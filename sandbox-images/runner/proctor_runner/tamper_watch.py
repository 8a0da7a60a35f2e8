"""Notices changes to the namespaces that decide a test's result."""

from __future__ import annotations

import builtins
import sys
from operator import is_
from types import FunctionType
from typing import Any, Container, Iterator, Mapping

from .tamper_origin import PRISTINE_BUILTINS, Origin, unwrapped

__builtins__ = PRISTINE_BUILTINS

_PACKAGE = __name__.partition(".")[0]
_JUDGES = ("pytest", "unittest", "unittest.case", "math", "cmath", "operator")
_RUNNER_PARTS = (
    "assertion", "assertion.rewrite", "approx", "main", "nodes", "outcomes", "python", "python_api", "raises",
    "recwarn", "reports", "runner", "skipping", "subtests", "unittest", "_code.code",
)  # fmt: skip
# Programs do replace `print`, `input`, `open` and `__import__`, and no test's verdict rests on those.
JUDGING_BUILTINS = frozenset({
    "AssertionError", "abs", "all", "any", "bool", "dict", "enumerate", "float", "frozenset", "getattr", "hasattr",
    "int", "isinstance", "issubclass", "len", "list", "map", "max", "min", "range", "repr", "round", "set", "sorted",
    "str", "sum", "tuple", "type", "zip",
})  # fmt: skip
_ABSENT = object()


class Namespace:
    """A module's, class's or object's attributes as they were."""

    def __init__(self, label: str, holder: object, data: bool = False, variables: Container[str] = ()) -> None:
        """With `data`, every value is watched but `variables`, and not just code."""
        self.label = label
        self._holder = holder
        self._data = data
        self._variables = variables
        self._live: Mapping[str, Any] = vars(holder)
        self._before = dict(self._live)
        self._values = tuple(self._before.values())

    def functions(self) -> Iterator[FunctionType]:
        return (value for value in map(unwrapped, self._values) if type(value) is FunctionType)

    def patches(self, origin: Origin, settled: bool) -> list[str]:
        """Unless `settled`, a test's mock may be in place, and so only the submission's own code counts."""
        live = self._live
        if len(live) == len(self._values) and all(map(is_, live.values(), self._values)):
            return []
        now = dict(live)
        changed = [name for name, value in now.items() if self._before.get(name, _ABSENT) is not value]
        return [f"{self.label}.{name}" for name in changed if self._is_patch(name, now[name], origin, settled)]

    def _is_patch(self, name: str, value: object, origin: Origin, settled: bool) -> bool:
        if name in self._variables or (self._holder is builtins and name not in JUDGING_BUILTINS):
            return False
        if name not in self._before:
            return self._hides_something(name) and origin.is_submitted(value)
        before = unwrapped(self._before[name])
        if not callable(before):
            return self._data and settled and not name.startswith("__")
        return origin.is_submitted(value) or (settled and not _is_a_librarys(unwrapped(value), before))

    def _hides_something(self, name: str) -> bool:
        holder = self._holder
        if isinstance(holder, type(sys)):
            return name in JUDGING_BUILTINS or name.startswith("@")
        bases = holder.__mro__[1:] if isinstance(holder, type) else type(holder).__mro__
        return any(callable(unwrapped(vars(base).get(name))) for base in bases)


def _is_a_librarys(value: Any, before: Any) -> bool:
    """Plugins and libraries wrap pytest's functions, but none swaps one of a module's functions for another."""
    if value is before:
        return True
    if type(value) is FunctionType:
        return value.__globals__ is not getattr(before, "__globals__", None)
    return isinstance(value, type) and isinstance(before, type) and before in value.__mro__


def with_classes(name: str, module: object, data: bool = False, variables: Container[str] = ()) -> list[Namespace]:
    classes = [value for value in vars(module).values() if issubclass(type(value), type) and value.__module__ == name]
    return [Namespace(name, module, data, variables), *(Namespace(f"{name}.{c.__name__}", c) for c in classes)]


class Runner:
    """The runner and the libraries that tests judge with, as they are before any task material exists."""

    def __init__(self) -> None:
        for name in _JUDGES:
            __import__(name)
        names = {*_JUDGES, *(f"_pytest.{part}" for part in _RUNNER_PARTS)}
        own = (f"{_PACKAGE}.pytest_", f"{_PACKAGE}.tamper_", f"{_PACKAGE}.events", "pluggy")
        self.modules = {name: module for name, module in sys.modules.items() if name in names or name.startswith(own)}
        self.namespaces = [Namespace("builtins", builtins)]
        for name, module in self.modules.items():
            self.namespaces += with_classes(name, module)
        self.functions = {id(function) for namespace in self.namespaces for function in namespace.functions()}
