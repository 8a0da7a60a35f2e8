"""What only the judge may ask: imports, and the plain values behind the submission's objects."""

from __future__ import annotations

import contextlib
import importlib
import operator
import os
import sys
import traceback
from collections import UserString
from collections.abc import Mapping, Set
from fractions import Fraction
from itertools import islice
from typing import Any, Callable

from ..imports import Imports
from .encoding.catalog import name_of
from .operations import Operations

_SCALARS = (type(None), bool, int, float, str, bytes)
_MAX_MEMBERS = 1_000_000


class SubjectOperations(Operations):
    def __init__(self, imports: Imports) -> None:
        super().__init__()
        self._imports = imports
        self._deferred: dict[int, Exception] = {}
        self.table.update(plain=_plain, contents=_contents, public=_public, is_step=_is_step, advance=self._advance)
        self.table["import"] = self._import
        self.table["forget"] = _forget

    def _import(self, name: str, folders: tuple[str, ...], again: bool) -> tuple[Any, ...]:
        wanted = [os.path.normpath(os.path.join(self._imports.workdir, folder)) for folder in folders]
        missing = [folder for folder in wanted if folder not in sys.path]
        if missing:
            sys.path[:0] = missing
            self._imports.forget_shadowed()
        try:
            module = importlib.reload(sys.modules[name]) if again else importlib.import_module(name)
        except BaseException as error:
            if not isinstance(error, ModuleNotFoundError) or error.name != name:
                traceback.print_exc()
            raise
        values = getattr(module, "__dict__", {}).values()
        errors = tuple(v for v in values if type(v) is type and issubclass(v, Exception) and name_of(v))
        return module, hasattr(module, "__path__"), errors

    def _advance(self, iterator: Any, count: int) -> tuple[Any, ...]:
        """Reads ahead, but not past an item that the next step might change."""
        if id(iterator) in self._deferred:
            raise self._deferred.pop(id(iterator))
        items = [next(iterator)]
        try:
            while len(items) < count and _is_fixed(items[-1]):
                items.append(next(iterator))
        except Exception as error:
            self._deferred[id(iterator)] = error
        return tuple(items)


def _is_fixed(item: object) -> bool:
    return type(item) in _SCALARS or (type(item) is tuple and all(type(part) in _SCALARS for part in item))


def _forget(removed: tuple[str, ...], kept: tuple[str, ...]) -> None:
    """A package takes along the submodules that the tests never imported, and so could not name."""
    below = tuple(f"{name}." for name in removed)
    for name in list(sys.modules):
        if name in removed or (name.startswith(below) and name not in kept):
            del sys.modules[name]


def _public(module: Any) -> tuple[str, ...]:
    listed = getattr(module, "__all__", None)
    return tuple(name for name in vars(module) if not name.startswith("_")) if listed is None else tuple(listed)


def _is_step(function: object) -> bool:
    return getattr(function, "__name__", None) in ("send", "throw", "__next__")


def _contents(target: Any) -> tuple[Any, ...]:
    return tuple(item for item in islice(target, _MAX_MEMBERS) if item in target)


def _plain(target: Any) -> tuple[Any, ...]:
    conversions: list[Callable[[Any], Any]] = [str] if isinstance(target, UserString) else []
    if hasattr(type(target), "__len__") and not hasattr(type(target), "__next__"):
        conversions += [dict] if isinstance(target, Mapping) else [set] if isinstance(target, Set) else []
        conversions += [lambda items, make=make: make(islice(items, len(items))) for make in (list, tuple, set)]
    conversions += [operator.index, int, lambda q: Fraction(q.numerator, q.denominator), float, complex, str]
    conversions += [bytes] if isinstance(target, memoryview) else []
    for convert in conversions:
        with contextlib.suppress(Exception):
            value = convert(target)
            if (target == value) is True:
                return (value,)
    return ()
