"""Calls a solution, and spells what it returned so that the service can compare it as EvalPlus would.

This shares a process with the solution and holds no expected value, so a solution gains nothing by replacing it.
"""

from __future__ import annotations

import hashlib
import itertools
import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, Callable

# Some results take hundreds of megabytes, so a longer text is replaced by its hash.
MAX_TEXT = 200
CHUNK_ITEMS = 1000
_NAMES = {"inf": math.inf, "nan": math.nan}

# The part of a result that is compared.
VIEWS: dict[str, Callable[[Any], Any]] = {
    "value": lambda value: value,
    "set": set,
    "found": lambda value: value if isinstance(value, bool) else value is not None,
    "nothing": lambda value: None,
}


def function(name: str) -> Callable[..., Any]:
    """Runs solution.py in an empty namespace, so that a block for `__main__` is skipped."""
    _limit_digits()
    namespace: dict[str, Any] = {}
    with open("solution.py", "rb") as file:
        exec(compile(file.read(), "solution.py", "exec", dont_inherit=True), namespace)
    if name not in namespace:
        raise ImportError(f"solution.py does not define {name}")
    return namespace[name]  # type: ignore[no-any-return]


def load(name: str, view: str) -> Callable[..., Any]:
    solution = function(name)

    def call(literal: str, with_numbers: bool = False) -> Any:
        value = solution(*arguments(literal))
        _limit_digits()
        text = spell(VIEWS[view](value))
        if not with_numbers:
            return text
        floats = as_floats(value)
        return {"text": text, "floats": floats, "typed": [type(value).__name__, floats]}

    return call


def _limit_digits() -> None:
    """Python's default, which the runner lifts and a solution may change."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(4300)


def arguments(literal: str) -> Any:
    return eval(literal, dict(_NAMES))


def spell(value: Any) -> str:
    """A text that two values share if Python finds them equal: 1, 1.0 and True do, and a list and a tuple do not."""
    text = _spell(value)
    return text if len(text) <= MAX_TEXT else f"{text[:40]}... sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _spell(value: Any) -> str:
    if isinstance(value, float):
        return repr(int(value)) if value.is_integer() else float.__repr__(value)
    if isinstance(value, int):
        try:
            return int.__repr__(value)
        except ValueError:
            return hex(value)
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, (list, tuple)):
        return _sequence(value)
    if value is None:
        return "None"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{_spell(key)}: {_spell(item)}" for key, item in value.items())) + "}"
    if isinstance(value, Set):
        return "set(" + ", ".join(sorted(map(_spell, value))) + ")"
    if isinstance(value, (bytes, bytearray)):
        return repr(bytes(value))
    if isinstance(value, complex):
        return f"complex({_spell(value.real)}, {_spell(value.imag)})" if value.imag else _spell(value.real)
    if getattr(value, "shape", None) == ():
        return _spell(value.item())
    if isinstance(value, numbers.Number):
        number: Any = value
        return next((_spell(kind(number)) for kind in (int, float) if kind(number) == number), repr(number))
    raise TypeError(f"a {type(value).__name__} cannot be compared")


def _sequence(items: list[Any] | tuple[Any, ...]) -> str:
    if len(items) > CHUNK_ITEMS:
        inner = ", ".join(spell(items[at : at + CHUNK_ITEMS]) for at in range(0, len(items), CHUNK_ITEMS))
        return f"chunks({inner})"
    if _is_plain(items):
        try:
            return repr(items)
        except ValueError:
            pass
    inner = ", ".join(map(_spell, items))
    return f"[{inner}]" if isinstance(items, list) else f"({inner}{',' * (len(items) == 1)})"


def _is_plain(items: Iterable[Any]) -> bool:
    """Whether `repr`, which is many times quicker, gives the same text."""
    if type(items) not in (list, tuple):
        return False
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(items)))
    return kinds <= {int, str}


def as_floats(value: Any) -> Any:
    """A number, or a rectangle of them as lists. None for all else, which NumPy could not compare."""
    if isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**64):
        return float(value)
    if not isinstance(value, (list, tuple)):
        return as_floats(value.item()) if getattr(value, "shape", None) == () else None
    items = [as_floats(item) for item in value]
    return items if None not in items and len(set(map(_shape, items))) <= 1 else None


def _shape(floats: Any) -> tuple[int, ...]:
    return (len(floats), *_shape(floats[0] if floats else None)) if isinstance(floats, list) else ()
