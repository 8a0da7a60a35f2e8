"""The classes that mean the same on both sides, and the special methods that a stand-in forwards."""

from __future__ import annotations

import builtins
import importlib
import pathlib
from typing import Any

from . import containers, values

_OPERATORS = (
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
)


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


COMPARISONS = _special("eq ne lt le gt ge")
IN_PLACE = frozenset(f"__i{name}__" for name in _OPERATORS)
BINARY = COMPARISONS | IN_PLACE | {f"__{side}{name}__" for name in (*_OPERATORS, "divmod") for side in ("", "r")}
SPECIALS = BINARY | _special(
    "call len iter next reversed contains getitem setitem delitem hash bool str repr format bytes fspath int float "
    "complex index neg pos abs invert round trunc floor ceil enter exit aenter aexit aiter anext await get"
)
# The special attributes that can be read through a stand-in.
DESCRIPTIVE = _special("name qualname doc module version all author members slots annotations wrapped match_args")
# These are never structural, so a stand-in's class has to be registered with them.
COLLECTIONS = ("Mapping", "MutableMapping", "Sequence", "MutableSequence", "Set", "MutableSet")

BASES = {kind.__name__: kind for kind in (*values.BASE_VALUE, *containers.BASES)}
_BASE_TYPES = frozenset(BASES.values())
_PLAIN: tuple[type, ...] = (object, bool, type(None), pathlib.Path, *_BASE_TYPES, *values.TYPES, *containers.BY_TYPE)
_BUILT_IN_ERRORS = [kind for kind in vars(builtins).values() if isinstance(kind, type) and issubclass(kind, Exception)]
_SHARED: dict[str, type] = {f"{kind.__module__}:{kind.__name__}": kind for kind in _PLAIN}
_SHARED.update({f"builtins:{kind.__name__}": kind for kind in _BUILT_IN_ERRORS if kind.__module__ == "builtins"})
# Ordinary errors of the standard library. None of them means anything to a test runner.
_LIBRARY_ERRORS = frozenset(
    f"{module}:{name}"
    for module, names in {
        "_csv": "Error",
        "_queue": "Empty",
        "argparse": "ArgumentError ArgumentTypeError",
        "asyncio.exceptions": "TimeoutError InvalidStateError",
        "asyncio.queues": "QueueEmpty QueueFull",
        "binascii": "Error",
        "dataclasses": "FrozenInstanceError",
        "decimal": "DecimalException InvalidOperation DivisionByZero Overflow Inexact",
        "graphlib": "CycleError",
        "io": "UnsupportedOperation",
        "ipaddress": "AddressValueError NetmaskValueError",
        "json.decoder": "JSONDecodeError",
        "queue": "Full",
        "re": "error PatternError",
        "statistics": "StatisticsError",
        "struct": "error",
    }.items()
    for name in names.split()
)


def name_of(kind: type) -> str | None:
    name = f"{kind.__module__}:{kind.__name__}"
    return name if _SHARED.get(name) is kind or name in _LIBRARY_ERRORS else None


def named(name: str) -> Any:
    if name not in _LIBRARY_ERRORS:
        return _SHARED[name]
    module, _, attribute = name.partition(":")
    kind = getattr(importlib.import_module(module), attribute)
    if not issubclass(kind, Exception):
        raise ValueError(f"{name} is not an error")
    return kind


def base_of(kind: type) -> type | None:
    """The built-in value or container that a class extends."""
    return next((base for base in kind.__mro__ if base in _BASE_TYPES), None)


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
