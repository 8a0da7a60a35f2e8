"""Length-prefixed text on a stream socket."""

from __future__ import annotations

import os

VALUE_CHARACTERS = 128 << 20
# Room for the widest characters, and for files.
MESSAGE_BYTES = 768 << 20
_CHUNK = 1 << 16


class Unsupported(Exception):
    """Something cannot cross. The text names it, and the conversation can go on."""


class Channel:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        # Bound here because tests and submissions mock these.
        self._read = os.read
        self._write = os.write

    def frame(self, text: str) -> bytes:
        data = text.encode("utf-8", "surrogatepass")
        return len(data).to_bytes(4, "big") + data

    def send(self, frame: bytes) -> None:
        rest = memoryview(frame)
        while rest:
            rest = rest[self._write(self._fd, rest) :]

    def receive(self) -> str:
        data = bytearray()
        while len(data) < 4:
            data += self._some()
        size = int.from_bytes(data[:4], "big")
        if size > MESSAGE_BYTES:
            raise ValueError("the message is too long")
        while len(data) < size + 4:
            data += self._some()
        if len(data) > size + 4:
            raise ValueError("a message came out of turn")
        return data[4:].decode("utf-8", "surrogatepass")

    def _some(self) -> bytes:
        data = self._read(self._fd, _CHUNK)
        if not data:
            raise EOFError
        return data
