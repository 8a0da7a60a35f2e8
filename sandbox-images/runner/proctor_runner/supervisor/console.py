"""The head and tail of a run's console output."""

from __future__ import annotations


class Console:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def add(self, chunk: bytes) -> None:
        self._total += len(chunk)
        room = self._limit // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: max(len(self._head) + len(self._tail) - self._limit, 0)]

    def note(self, text: str) -> None:
        self.add(f"\n[proctor: {text}]\n".encode())

    def kept(self) -> bytes:
        """At most the limit, counting the mark at the cut."""
        if self._total <= self._limit:
            return bytes(self._head + self._tail)
        mark = b"\n[proctor: output cut here; %d bytes in all]\n" % self._total
        return bytes(self._head + mark + self._tail[len(mark) :])[: self._limit]
