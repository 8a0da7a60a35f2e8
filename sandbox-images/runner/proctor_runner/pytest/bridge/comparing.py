"""Operators on the subject's objects. A value from the tests is never the operand of the subject's code."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Sequence

from .encoding import containers
from .encoding.catalog import COMPARISONS, IN_PLACE
from .standins import StandInClass, is_stand_in, shape_of

if TYPE_CHECKING:
    from .judge import Judge

# Methods of strings and sets that take the expected value.
COMPARING_METHODS = frozenset({"startswith", "endswith", "issubset", "issuperset", "isdisjoint"})
_EQUALITY = ("__eq__", "__ne__")


class Comparer:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def binary(self, target: object, name: str, args: Sequence[Any]) -> Any:
        judge, shape, other = self._judge, shape_of(target), args[0]
        if name in IN_PLACE and shape.base in containers.BASES:
            return judge.request("special", target, name, *args)
        if all(type(type(arg)) is StandInClass for arg in args) and self._is_the_subjects_call(name, other):
            result = judge.request("special", target, name, *args)
            if name not in COMPARISONS or result is NotImplemented:
                return result
            judge.findings.subject_compared()
            return bool(result)
        if shape.base:
            method = getattr(shape.base, name, None)
            return method(target, *args) if method else NotImplemented
        if name in _EQUALITY:
            plain = self._plain(target)
            return getattr(operator, name)(plain[0], other) if plain else self._unequal(target, other)
        plain = () if name in shape.own or name in IN_PLACE else self._plain(target)
        if not plain:
            judge.lacks(
                f"{name} between the submission's {type(target).__name__} and the tests' {type(other).__name__}"
            )
        return getattr(plain[0], name, lambda *_: NotImplemented)(*args)

    def contains(self, target: Any, item: object) -> bool:
        judge, shape = self._judge, shape_of(target)
        if is_stand_in(item):
            judge.findings.subject_compared()
            return bool(judge.request("special", target, "__contains__", item))
        if shape.base:
            return bool(shape.base.__contains__(target, item))
        if "__contains__" in shape.own:
            judge.findings.membership_by_iteration(type(target).__name__)
        else:
            plain = self._plain(target)
            if plain:
                return item in plain[0]
        if not {"__iter__", "__getitem__"} & shape.specials:
            judge.lacks(f"`in` on a {type(target).__name__} that cannot be iterated")
        return item in judge.request("contents", target)

    def method(self, target: object, name: str) -> Any:
        shape = shape_of(target)
        if shape.base and hasattr(shape.base, name):
            return getattr(shape.base, name).__get__(target)
        plain = () if name in shape.own else self._plain(target)
        if plain and hasattr(plain[0], name):
            return getattr(plain[0], name)
        method = self._judge.request("getattr", target, name)
        self._judge.findings.subject_decides()
        return method

    def _is_the_subjects_call(self, name: str, other: object) -> bool:
        """An object that equals only itself, such as an enum's member, is not shown to another that may say it does."""
        shape = shape_of(other)
        return name not in _EQUALITY or "__eq__" in shape.specials

    def _plain(self, target: object) -> tuple[Any, ...]:
        """The plain value that an object says it equals, if any. It has to choose without seeing the other operand."""
        plain = self._judge.request("plain", target)
        return plain if type(plain) is tuple and len(plain) == 1 and not is_stand_in(plain[0]) else ()

    def _unequal(self, target: object, other: object) -> Any:
        """An `__eq__` that takes its operand's attributes for granted fails here as it does in one process."""
        if other is None or type(other) in (str, int, float, bool, tuple, list, dict, object):
            try:
                self._judge.request("special", target, "__eq__", None if other is None else type(other)())
            except AttributeError:
                raise
            except Exception:
                pass
        return NotImplemented
