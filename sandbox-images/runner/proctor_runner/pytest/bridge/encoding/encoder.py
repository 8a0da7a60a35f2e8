"""Flattens values into a table of nodes, without recursion, so that depth and cycles do not matter.

A token is None, a bool, a float, a string, a small int, or `[n]` for the n-th node. A node is a name and tokens that
refer only to earlier nodes. Containers are empty as nodes: their contents follow the table, as fills.
"""

from __future__ import annotations

import inspect
import types
from typing import TYPE_CHECKING, Any, Iterable, Sequence

from .. import errors, standins
from ..mirrors import Mirror
from . import arrays, catalog, containers, values

if TYPE_CHECKING:
    from ..peer import Peer

_LITERALS = frozenset({type(None), bool, float, str})
_BIG = 1 << 63


class TypeOf:
    """A class that crosses only as the type or the parent of something else."""

    def __init__(self, kind: type) -> None:
        self.kind = kind


class _Reference:
    """The identity of a container's subclass, apart from its contents."""

    def __init__(self, value: object) -> None:
        self.value = value


class Encoder:
    def __init__(self, peer: Peer) -> None:
        self.nodes: list[list[Any]] = []
        self.fills: list[list[Any]] = []
        self._peer = peer
        self._tokens: dict[int, list[int] | None] = {}
        # Keeps temporary parts alive, since their ids are keys.
        self._seen: list[object] = []
        self._unfilled: list[Mirror] = []
        self._snapshots: list[tuple[Mirror, list[Any]]] = []
        self._added: list[int] = []
        self._exported = len(peer.exports)

    def tokens(self, items: Iterable[Any]) -> list[Any]:
        return [
            item if type(item) in _LITERALS or (type(item) is int and -_BIG < item < _BIG) else self._token(item)
            for item in items
        ]

    def fill(self, changed: Iterable[Mirror] = ()) -> None:
        self._unfilled += changed
        for mirror in self._unfilled:
            items = mirror.container.read(mirror.value)
            self.fills.append([self._token(mirror.value), self.tokens(items)])
            self._snapshots.append((mirror, items))

    def commit(self) -> None:
        for mirror, items in self._snapshots:
            mirror.snapshot = items

    def roll_back(self) -> None:
        for number in self._added:
            self._peer.mirrors.drop(number)
        self._peer.withdraw(self._exported)

    def _token(self, root: object) -> Any:
        tokens = self._tokens
        stack: list[tuple[Any, str | None, Sequence[Any]]] = [(root, None, ())]
        while stack:
            value, name, parts = stack.pop()
            if name is not None:
                self.nodes.append([name, *self.tokens(parts)])
                tokens[id(value)] = [len(self.nodes) - 1]
            elif id(value) not in tokens:
                # It stays None for an immutable value that contains itself, such as an error that is its own cause.
                tokens[id(value)] = None
                self._seen.append(value)
                name, parts = self._split(value)
                stack.append((value, name, parts))
                for part in reversed(parts):
                    if type(part) not in _LITERALS and not (type(part) is int and -_BIG < part < _BIG):
                        stack.append((part, None, ()))
        return tokens[id(root)]

    def _split(self, value: Any) -> tuple[str, Sequence[Any]]:
        peer, kind = self._peer, type(value)
        if kind is tuple:
            return "tuple", value
        key = id(value)
        if key in peer.remote_numbers:
            return "yours", [peer.remote_numbers[key]]
        mirror = peer.mirrors.by_id.get(key)
        if mirror:
            mirror.used = peer.mirrors.exchange
            return "mirror", [mirror.number]
        container = containers.find(value)
        if container:
            return "container", [container.name, container.form(value), self._mirror(value, container)]
        if kind is TypeOf:
            return self._class(value.kind, peer.as_type(value.kind))
        if kind is _Reference:
            return self._object(value.value, None)
        if arrays.is_scalar(value):
            return "scalar", arrays.split_scalar(value)
        known = values.find(value)
        if known:
            return known.name, known.split(value)
        substitute = peer.substitute(value)
        if substitute:
            return substitute
        if issubclass(kind, type):
            return self._class(value, value)
        base = catalog.base_of(kind)
        if base in containers.BASES:
            return "contents", [_Reference(value), self._mirror(value, containers.BASES[base])]
        return self._object(value, base and values.BASE_VALUE[base](value))

    def _mirror(self, value: object, container: containers.Container) -> int:
        mirror = self._peer.mirrors.add(value, container)
        self._added.append(mirror.number)
        self._unfilled.append(mirror)
        return mirror.number

    def _class(self, kind: type, identity: object) -> tuple[str, Sequence[Any]]:
        peer = self._peer
        name = catalog.name_of(kind)
        if name:
            return "class", [name]
        if id(kind) in peer.remote_numbers:
            return "yours", [peer.remote_numbers[id(kind)]]
        if peer.export_numbers.get(id(identity), self._exported) < self._exported:
            return "mine", [peer.export(identity)]
        parents = tuple(map(TypeOf, kind.__bases__))
        return "new class", [peer.export(identity), parents, *standins.describe(kind)]

    def _object(self, value: Any, base_value: object) -> tuple[str, Sequence[Any]]:
        peer, kind = self._peer, type(value)
        if peer.export_numbers.get(id(value), self._exported) < self._exported:
            return "mine", [peer.export(value)]
        number = peer.export(value)
        if issubclass(kind, Exception):
            return "error", [number, TypeOf(kind), *errors.split(peer.redact(value))]
        if kind is types.CoroutineType:
            return "coroutine", [number]
        if kind in (types.FunctionType, types.MethodType) and inspect.iscoroutinefunction(value):
            return "coroutine function", [number, value.__name__]
        return "object", [number, TypeOf(kind), base_value]
