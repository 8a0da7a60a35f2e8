"""The immutable types that cross by value. Each is taken apart into simpler values, which are checked on arrival."""

from __future__ import annotations

import datetime as dt
import importlib
import ipaddress
import pathlib
import re
import types
import uuid
from decimal import Decimal
from fractions import Fraction
from typing import Any, Callable, NamedTuple, Sequence


class Value(NamedTuple):
    name: str
    split: Callable[[Any], Sequence[Any]]
    join: Callable[..., Any]
    # The exact type of each part, with `object` for any. None allows any parts.
    parts: tuple[type, ...] | None

    def build(self, parts: list[Any]) -> Any:
        if self.parts is not None and (
            len(parts) != len(self.parts)
            or any(want is not object and type(part) is not want for want, part in zip(self.parts, parts))
        ):
            raise ValueError(f"the parts of a {self.name} are of the wrong types")
        return self.join(*parts)


def _clock(value: Any) -> tuple[Any, ...]:
    zone = value.tzinfo
    if zone is not None and type(zone) is not dt.timezone and not _is_named_zone(zone):
        offset = value.utcoffset()
        zone = None if offset is None else dt.timezone(offset, value.tzname() or "")
    return value.hour, value.minute, value.second, value.microsecond, zone, value.fold


def _day(value: Any) -> tuple[int, int, int]:
    return value.year, value.month, value.day


def _is_named_zone(value: Any) -> bool:
    return type(value).__module__ == "zoneinfo" and value.key is not None


def _text(kind: type) -> Value:
    return Value(kind.__name__, lambda value: [kind.__str__(value)], kind, (str,))  # type: ignore[call-arg]


def _pairs(parts: Sequence[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2]))


def _flat(pairs: Any) -> list[Any]:
    return [part for pair in pairs for part in pair]


_CLOCK = (int, int, int, int, object, int)
_BY_TYPE: dict[type, Value] = {
    int: Value("int", lambda n: [hex(n)], lambda text: int(text, 16), (str,)),
    bytes: Value("bytes", lambda data: [data.decode("latin-1")], lambda text: text.encode("latin-1"), (str,)),
    complex: Value("complex", lambda z: [z.real, z.imag], complex, (float, float)),
    tuple: Value("tuple", lambda items: items, lambda *items: items, None),
    frozenset: Value("frozenset", list, lambda *items: frozenset(items), None),
    range: Value("range", lambda r: [r.start, r.stop, r.step], range, (int, int, int)),
    slice: Value("slice", lambda s: [s.start, s.stop, s.step], slice, (object, object, object)),
    type(...): Value("ellipsis", lambda _: [], lambda: ..., ()),
    type(NotImplemented): Value("NotImplemented", lambda _: [], lambda: NotImplemented, ()),
    type({}.keys()): Value("keys", list, lambda *keys: dict.fromkeys(keys).keys(), None),
    type({}.values()): Value("values", list, lambda *items: dict(enumerate(items)).values(), None),
    type({}.items()): Value("items", _flat, lambda *parts: _pairs(parts).items(), None),
    types.MappingProxyType: Value(
        "mappingproxy", lambda view: _flat(view.items()), lambda *parts: types.MappingProxyType(_pairs(parts)), None
    ),
    Fraction: Value("Fraction", lambda q: [int(q.numerator), int(q.denominator)], Fraction, (int, int)),
    dt.date: Value("date", _day, dt.date, (int, int, int)),
    dt.time: Value("time", _clock, lambda *parts: dt.time(*parts[:5]).replace(fold=parts[5]), _CLOCK),
    dt.datetime: Value(
        "datetime",
        lambda moment: _day(moment) + _clock(moment),
        lambda *parts: dt.datetime(*parts[:8]).replace(fold=parts[8]),
        (int, int, int, *_CLOCK),
    ),
    dt.timedelta: Value("timedelta", lambda t: [t.days, t.seconds, t.microseconds], dt.timedelta, (int, int, int)),
    dt.timezone: Value("timezone", lambda zone: zone.__getinitargs__(), dt.timezone, None),
    re.Pattern: Value("Pattern", lambda found: [found.pattern, int(found.flags)], re.compile, (object, int)),
    **{kind: _text(kind) for kind in (Decimal, uuid.UUID)},
    **{kind: _text(kind) for kind in (pathlib.PosixPath, pathlib.PurePosixPath, pathlib.PureWindowsPath)},
    **{
        kind: _text(kind)
        for kind in (getattr(ipaddress, f"IPv{n}{what}") for n in "46" for what in ("Address", "Network", "Interface"))
    },
}
_ZONE = Value(
    "ZoneInfo", lambda zone: [zone.key], lambda key: importlib.import_module("zoneinfo").ZoneInfo(key), (str,)
)
BY_NAME = {value.name: value for value in (*_BY_TYPE.values(), _ZONE)}
TYPES = tuple(_BY_TYPE)
# The parts that are hashed when a value of this name is built.
KEYS = {"frozenset": slice(None), "keys": slice(None), "items": slice(0, None, 2), "mappingproxy": slice(0, None, 2)}

# An instance of a subclass of one of these crosses as its base value, together with a reference for its own methods.
BASE_VALUE: dict[type, Callable[[Any], Any]] = {
    int: lambda n: int.__add__(n, 0),
    float: lambda x: float.__mul__(x, 1.0),
    complex: lambda z: complex.__pos__(z),
    str: str.__str__,
    bytes: lambda data: bytes(memoryview(data)),
    tuple: lambda items: tuple(tuple.__iter__(items)),
    frozenset: lambda items: frozenset(frozenset.__iter__(items)),
}


def find(value: object) -> Value | None:
    kind = type(value)
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if _is_named_zone(value):
        return _ZONE
    return next((_BY_TYPE[base] for base in kind.__mro__ if base in _BY_TYPE and base not in BASE_VALUE), None)
