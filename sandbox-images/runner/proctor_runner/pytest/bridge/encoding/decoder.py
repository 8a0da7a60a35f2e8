"""Rebuilds what `encoder` flattened. It makes only listed types, and any exception means that the input is garbage."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from .. import awaiting, errors, standins
from ..mirrors import Mirror
from . import arrays, catalog, containers, values

if TYPE_CHECKING:
    from ..peer import Peer

# Hashing a tuple recurses without a guard, and visits a shared part once for each path to it.
_KEY_DEPTH = 5000
_KEY_PARTS = 10_000_000


class Decoder:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._built: list[Any] = []
        self._costs: dict[int, tuple[int, int]] = {}

    def load(self, nodes: list[Any], fills: list[Any]) -> None:
        for name, *tokens in nodes:
            parts = self.resolve(tokens)
            builder = _BUILDERS.get(name)
            self._built.append(builder(self._peer, *parts) if builder else self._value(name, parts))
        for token, tokens in fills:
            (target,) = self.resolve([token])
            mirror = self._peer.mirrors.by_id[id(target)]
            items = self.resolve(tokens)
            self._check_keys(items[mirror.container.keys])
            mirror.container.write(target, items)
            mirror.snapshot = mirror.container.read(target)

    def resolve(self, tokens: list[Any]) -> list[Any]:
        if type(tokens) is not list:
            raise ValueError("tokens are not in a list")
        built = self._built
        return [built[token[0]] if type(token) is list else token for token in tokens]

    def _value(self, name: str, parts: list[Any]) -> Any:
        if name in values.KEYS:
            self._check_keys(parts[values.KEYS[name]])
        value = values.BY_NAME[name].build(parts)
        if name in ("tuple", "slice"):
            depth, count = 1, len(parts)
            for part in parts:
                if isinstance(part, (tuple, slice)):
                    inner = self._cost(part)
                    depth, count = max(depth, inner[0] + 1), min(count + inner[1], _KEY_PARTS + 1)
            self._costs[id(value)] = depth, count
        return value

    def _cost(self, value: Any) -> tuple[int, int]:
        """A tuple's subclass was built from a plain tuple, perhaps for an earlier message, and so is measured anew."""
        if id(value) not in self._costs:
            depth, count, level = 0, 0, [value]
            while level and depth <= _KEY_DEPTH and count <= _KEY_PARTS:
                level = [item for item in level if issubclass(type(item), tuple)]
                depth, count = depth + 1, count + sum(map(tuple.__len__, level))
                level = [part for item in level for part in tuple.__iter__(item)] if count <= _KEY_PARTS else []
            self._costs[id(value)] = depth, count
        return self._costs[id(value)]

    def _check_keys(self, keys: list[Any]) -> None:
        costs = [self._cost(key) for key in keys if issubclass(type(key), (tuple, slice))]
        if any(depth > _KEY_DEPTH for depth, _ in costs) or sum(count for _, count in costs) > _KEY_PARTS:
            raise ValueError("a key is too deep or too large")


def _yours(peer: Peer, number: int) -> Any:
    if type(number) is not int or number < 0:
        raise ValueError("a reference is not a number")
    value = peer.exports[number]
    if isinstance(value, (list, dict, set, *containers.BASES)):
        peer.touched.append(value)
    return value


def _track(peer: Peer, value: object, container: containers.Container, number: int) -> Any:
    if type(number) is not int or number in peer.mirrors.by_number or (number > 0) == peer.is_judge:
        raise ValueError("a container's number is taken")
    stale = peer.mirrors.by_id.get(id(value))
    if stale:
        peer.mirrors.drop(stale.number)
    peer.mirrors.add(value, container, number).snapshot = container.read(value)
    return value


def _container(peer: Peer, name: str, form: object, number: int) -> Any:
    container = containers.BY_NAME[name]
    return _track(peer, container.make(form), container, number)


def _contents(peer: Peer, value: object, number: int) -> Any:
    return _track(peer, value, containers.BASES[standins.shape_of(value).base], number)


def _mirror(peer: Peer, number: int) -> Any:
    mirror: Mirror = peer.mirrors.by_number[number]
    mirror.used = peer.mirrors.exchange
    return mirror.value


def _new_class(peer: Peer, number: int, parents: Any, *description: Any) -> Any:
    if number in peer.stand_ins:
        return peer.stand_ins[number]
    return peer.adopt(number, standins.make_class(peer, list(description), list(tuple.__iter__(parents))))


def _object(peer: Peer, number: int, kind: Any, base_value: object) -> Any:
    if kind is object:
        kind = peer.bare_class()
    if type(kind) is not standins.StandInClass:
        raise ValueError("an object's class is not the sender's")
    base: Any = kind.__shape__.base or object
    if base not in values.BASE_VALUE:
        return peer.adopt(number, base.__new__(kind))
    if type(base_value) is not base:
        raise ValueError("an object's value does not match its class")
    make: Any = base.__new__
    return peer.adopt(number, make(kind, base_value))


def _error(peer: Peer, number: int, kind: type, args: Any, *attributes: Any) -> Any:
    if type(kind) is not standins.StandInClass and not catalog.name_of(kind) and not peer.is_lent(kind):
        raise ValueError("an error's class is not listed")
    return peer.adopt(number, errors.join(peer.aliases.class_for(kind), args, list(attributes)))


def _coroutine(peer: Peer, number: int) -> Any:
    return awaiting.wait_for(peer, peer.adopt(number, object()))


_BUILDERS: dict[str, Callable[..., Any]] = {
    "yours": _yours,
    "mine": lambda peer, number: peer.stand_ins[number],
    "mirror": _mirror,
    "container": _container,
    "contents": _contents,
    "scalar": lambda _, form, data: arrays.join_scalar(form, data),
    "class": lambda _, name: catalog.named(name),
    "library": lambda peer, module, name: peer.library(module, name),
    "new class": _new_class,
    "object": _object,
    "error": _error,
    "coroutine": _coroutine,
    "coroutine function": lambda peer, number, name: peer.adopt(number, awaiting.coroutine_function(peer, name)),
}
