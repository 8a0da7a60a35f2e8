"""Finds, among the operands of a test's comparisons, the submission's objects that match anything."""

from __future__ import annotations

import contextlib
from collections import deque
from itertools import islice, repeat
from types import FunctionType, SimpleNamespace, WrapperDescriptorType
from typing import Any, Callable, Iterable

from .tamper_decoys import is_rigged
from .tamper_origin import PRISTINE_BUILTINS, Origin

__builtins__ = PRISTINE_BUILTINS

ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), type, range})
_SEQUENCES = (list, tuple, deque)
_SETS = (set, frozenset)
_ORDER = ("__lt__", "__gt__", "__le__", "__ge__")
_METHODS = {
    "eq": ("__eq__",),
    "ne": ("__eq__", "__ne__"),
    "sub": ("__sub__", "__rsub__"),
    "contains": ("__contains__",),
    **dict.fromkeys(("lt", "gt", "le", "ge"), _ORDER),
}
# A library's wildcards, and the word that a test file needs in order to make one.
_WILDCARDS = {"_ANY": "ANY", "ApproxScalar": "approx", "MagicMock": "ock"}
_PARTS_PER_TEST = 20_000
_PARTS_PER_CONTAINER = 2_000
_DEPTH = 12

# The trusted file, the line, and whether the test takes the comparison's result for true or false.
Site = Any


class Operands:
    def __init__(self, origin: Origin, mentioned: Callable[[str], bool], suspect: Callable[[str, str], None]) -> None:
        self._origin = origin
        self._mentioned = mentioned
        self._suspect = suspect
        self._budget = _PARTS_PER_TEST
        # By `id`, since a metaclass may define equality. The class is kept so that its `id` is not reused.
        self._decides: dict[tuple[int, str], tuple[type, bool]] = {}
        self._seen: dict[object, int] = {}
        self._flagged: set[str] = set()
        self._busy = False

    def next_test(self) -> None:
        self._budget = _PARTS_PER_TEST

    def inspect(self, site: Site, relation: str, left: Any, right: Any) -> None:
        if self._busy or site[0] in self._flagged:
            return
        self._busy = True
        try:
            if relation == "in":
                self._membership(site, left, right)
            else:
                self._pair(site, relation, left, right, _DEPTH)
        except Exception:
            # A container that another thread is changing, or a stack that is nearly full, proves nothing.
            pass
        finally:
            self._busy = False

    def _membership(self, site: Site, member: Any, container: Any) -> None:
        self._probe(site, "contains", container, member)
        if issubclass(type(container), _SEQUENCES):
            self._pairs(site, "eq", repeat(member), self._parts(container), _DEPTH)
        elif type(container) is str:
            self._probe(site, "eq", member, container)

    def _pair(self, site: Site, relation: str, left: Any, right: Any, depth: int) -> None:
        for value, other in ((left, right), (right, left)):
            if type(value) in ATOMS:
                continue
            if type(other).__module__.startswith("_pytest.") and type(other).__name__.startswith("Approx"):
                self._pair(site, "eq", value, other.expected, depth - 1)
                self._probe(site, "sub", value, other.expected)
            else:
                self._probe(site, relation, value, other)
        if depth <= 0 or self._budget <= 0 or left is right:
            return
        inner = "eq" if relation == "ne" else relation
        kinds = type(left), type(right)
        if all(issubclass(kind, dict) for kind in kinds):
            keys = [key for key in self._parts(left) if type(key) in ATOMS]
            self._pairs(site, inner, map(dict.get, repeat(left), keys), map(dict.get, repeat(right), keys), depth)
        elif all(issubclass(kind, _SEQUENCES + _SETS) for kind in kinds):
            self._pairs(site, inner, self._parts(left), self._parts(right), depth)
        elif kinds[0] is kinds[1] and (kinds[0] is SimpleNamespace or _is_dataclass(kinds[0])):
            with contextlib.suppress(AttributeError):
                fields = [object.__getattribute__(value, "__dict__") for value in (left, right)]
                self._pair(site, inner, fields[0], fields[1], depth - 1)

    def _pairs(self, site: Site, relation: str, lefts: Iterable[Any], rights: Iterable[Any], depth: int) -> None:
        for left, right in zip(lefts, rights):
            if type(left) not in ATOMS or type(right) not in ATOMS:
                self._pair(site, relation, left, right, depth - 1)

    def _parts(self, container: Any) -> list[Any]:
        """Goes through the built-in type, so that none of a subclass's code runs."""
        base: Any = next(base for base in (*_SEQUENCES, *_SETS, dict) if issubclass(type(container), base))
        parts = list(islice(base.__iter__(container), max(0, min(self._budget, _PARTS_PER_CONTAINER))))
        self._budget -= len(parts)
        return parts

    def _probe(self, site: Site, relation: str, value: Any, other: Any) -> None:
        kind = type(value)
        known = self._decides.get((id(kind), relation))
        if known is None:
            known = self._decides[id(kind), relation] = kind, self._submission_decides(kind, relation)
        if not known[1] or value is other:
            return
        # Asking costs a fork, so a line that runs often is asked about on its 1st, 8th, 64th, ... run.
        key = site, id(kind), id(type(other)), relation
        count = self._seen[key] = self._seen.get(key, 0) + 1
        if count & (count - 1) or count.bit_length() % 3 != 1:
            return
        file, line, as_condition = site
        if is_rigged(value, relation, other, as_condition):
            self._flagged.add(file)
            # Keyed by file, since a right answer need not name or use its wildcards as the reference does.
            self._suspect(f"matches anything in {file}", f"{file}:{line} got a {kind.__name__} that matches anything")

    def _submission_decides(self, kind: type, relation: str) -> bool:
        if kind.__name__ in _WILDCARDS and not self._origin.is_submitted_class(kind):
            return relation in ("eq", "ne") and not self._mentioned(_WILDCARDS[kind.__name__])
        for name in _METHODS[relation]:
            owner = next((base for base in kind.__mro__ if name in vars(base)), None)
            method = owner and vars(owner)[name]
            if method is None or (type(method) is WrapperDescriptorType and method.__name__ == name):
                continue
            if _is_dataclass(kind) and _is_generated(method):
                continue
            if self._origin.is_submitted(method) or self._origin.is_submitted_class(kind):
                return True
        return False


def _is_dataclass(kind: type) -> bool:
    return any("__dataclass_fields__" in vars(base) for base in kind.__mro__)


def _is_generated(method: object) -> bool:
    return type(method) is FunctionType and method.__code__.co_filename == "<string>"
