"""The mutable types that cross by value. Each is made empty and filled later, which allows cycles and updates."""

from __future__ import annotations

import array
from collections import Counter, OrderedDict, defaultdict, deque
from itertools import chain
from types import SimpleNamespace
from typing import Any, Callable, NamedTuple

from . import arrays


class Container(NamedTuple):
    name: str
    # Both use the base type's methods, so that a subclass cannot interfere.
    read: Callable[[Any], list[Any]]
    write: Callable[[Any, list[Any]], object]
    make: Callable[[Any], Any]
    # What `make` needs to know.
    form: Callable[[Any], Any] = lambda _: None
    # The items that `write` hashes.
    keys: slice = slice(0)
    # Whether `read` gives one string of bytes.
    raw: bool = False


def _collection(kind: Any, add: Any, **more: Any) -> Container:
    def write(target: Any, items: list[Any]) -> None:
        kind.clear(target)
        add(target, items)

    more.setdefault("make", lambda _: kind())
    return Container(kind.__name__, lambda source: list(kind.__iter__(source)), write, **more)


def _mapping(kind: Any, base: Any = dict, **more: Any) -> Container:
    def write(target: Any, items: list[Any]) -> None:
        base.clear(target)
        for key, value in zip(items[::2], items[1::2]):
            base.__setitem__(target, key, value)

    def read(source: Any) -> list[Any]:
        return list(chain.from_iterable(base.items(source)))

    more.setdefault("make", lambda _: kind())
    return Container(kind.__name__, read, write, keys=slice(0, None, 2), **more)


def _write_namespace(target: SimpleNamespace, items: list[Any]) -> None:
    if any(type(name) is not str or name.startswith("__") for name in items[::2]):
        raise ValueError("a namespace has a special name")
    _DICT.write(vars(target), items)


def _write_bytes(target: bytearray, items: list[Any]) -> None:
    bytearray.__setitem__(target, slice(None), memoryview(items[0]))


def _write_array(target: Any, items: list[Any]) -> None:
    array.array.__delitem__(target, slice(None))
    array.array.frombytes(target, items[0])


_DICT = _mapping(dict)
_NDARRAY = Container("ndarray", lambda source: [source.tobytes()], arrays.fill, arrays.blank, arrays.layout, raw=True)
# An instance of a subclass of one of these crosses as its contents, together with a reference for its own methods.
BASES: dict[type, Container] = {
    list: _collection(list, list.extend),
    set: _collection(set, set.update, keys=slice(None)),
    deque: _collection(deque, deque.extend, make=lambda most: deque(maxlen=most), form=lambda queue: queue.maxlen),
    dict: _DICT,
    OrderedDict: _mapping(OrderedDict, OrderedDict),
    Counter: _mapping(Counter),
    defaultdict: _mapping(defaultdict, make=defaultdict, form=lambda source: source.default_factory),
    bytearray: Container(
        "bytearray", lambda data: [bytes(memoryview(data))], _write_bytes, lambda _: bytearray(), raw=True
    ),
}
BY_TYPE: dict[type, Container] = {
    **BASES,
    SimpleNamespace: Container(
        "namespace", lambda ns: _DICT.read(vars(ns)), _write_namespace, lambda _: SimpleNamespace()
    ),
    array.array: Container("array", lambda a: [a.tobytes()], _write_array, array.array, lambda a: a.typecode, raw=True),
}
BY_NAME = {container.name: container for container in (*BY_TYPE.values(), _NDARRAY)}


def find(value: object) -> Container | None:
    return BY_TYPE.get(type(value)) or (_NDARRAY if arrays.is_array(value) else None)
