"""Containers that exist on both sides. Every message carries their changes, so aliases behave as in one process."""

from __future__ import annotations

from operator import is_
from sys import getrefcount
from typing import Any

from .encoding.containers import Container

# Each message compares every mirror with its snapshot. These bound that work for the ones not in current use.
_IDLE_CONTAINERS = 100
_IDLE_ITEMS = 5000


class Mirror:
    __slots__ = ("container", "number", "snapshot", "used", "value")

    def __init__(self, number: int, value: Any, container: Container, used: int) -> None:
        self.number = number
        self.value = value
        self.container = container
        self.used = used
        self.snapshot: list[Any] = []

    def is_changed(self) -> bool:
        now = self.container.read(self.value)
        if self.container.raw:
            return now != self.snapshot
        return len(now) != len(self.snapshot) or not all(map(is_, now, self.snapshot))

    def holders(self) -> int:
        return getrefcount(self.value)


_ONLY_THE_MIRROR = Mirror(0, [], None, 0).holders()  # type: ignore[arg-type]


class Mirrors:
    def __init__(self, step: int) -> None:
        """One side numbers its containers upwards and the other downwards."""
        self.by_number: dict[int, Mirror] = {}
        self.by_id: dict[int, Mirror] = {}
        self.exchange = 0
        self._step = step
        self._last = 0

    def add(self, value: object, container: Container, number: int | None = None) -> Mirror:
        if number is None:
            number = self._last = self._last + self._step
        mirror = self.by_number[number] = self.by_id[id(value)] = Mirror(number, value, container, self.exchange)
        return mirror

    def drop(self, number: int) -> None:
        mirror = self.by_number.pop(number, None)
        if mirror:
            self.by_id.pop(id(mirror.value), None)

    def release(self, trim: bool) -> list[int]:
        """Drops what this side no longer holds and, with `trim`, the idle ones beyond the bounds."""
        released = []
        for number in list(self.by_number):
            if self.by_number[number].holders() <= _ONLY_THE_MIRROR:
                released.append(number)
                self.drop(number)
        if trim and self.by_number:
            idle = [mirror for mirror in self.by_number.values() if mirror.used < self.exchange]
            containers, items = _IDLE_CONTAINERS, _IDLE_ITEMS
            for mirror in sorted(idle, key=lambda mirror: -mirror.used):
                size = len(mirror.snapshot[0]) // 64 if mirror.container.raw else len(mirror.snapshot)
                if containers and size <= items:
                    containers, items = containers - 1, items - size
                else:
                    released.append(mirror.number)
                    self.drop(mirror.number)
        return released
