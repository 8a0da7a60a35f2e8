"""One end of the conversation. The sides take strict turns, and a request may be answered with a request."""

from __future__ import annotations

import json
import math
import sys
from typing import Any, NoReturn, Sequence

from . import standins
from .channel import VALUE_CHARACTERS, Channel, Unsupported
from .encoding.decoder import Decoder
from .encoding.encoder import Encoder
from .errors import Aliases
from .folders import Folders
from .mirrors import Mirrors
from .operations import Operations

_ANSWERS = ("return", "raise", "refuse")
_NESTING = 1000
# The frames that the bridge adds for each call that comes back, which must not count against the recursion limit.
_FRAMES = 8


def _no_object(_: object) -> NoReturn:
    raise ValueError("a message holds a JSON object")


_CONSTANTS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_parse = json.JSONDecoder(object_hook=_no_object, parse_constant=_CONSTANTS.__getitem__).raw_decode
_format = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Peer:
    """The methods from `lacks` on are where the judge and the subject differ."""

    def __init__(self, channel: Channel, operations: Operations, folders: Folders, is_judge: bool) -> None:
        self.channel = channel
        self.operations = operations
        self.folders = folders
        self.is_judge = is_judge
        # Neither table ever forgets an object, so an id or a number is never reused.
        self.exports: list[object] = []
        self.export_numbers: dict[int, int] = {}
        self.stand_ins: dict[int, object] = {}
        self.remote_numbers: dict[int, int] = {}
        self.mirrors = Mirrors(1 if is_judge else -1)
        self.aliases = Aliases()
        # Subclasses of containers that the other side has just used, and whose contents it needs again.
        self.touched: list[object] = []
        self.depth = 0
        self._decoding = 0
        self._bare: type | None = None

    def export(self, value: object) -> int:
        number = self.export_numbers.setdefault(id(value), len(self.exports))
        if number == len(self.exports):
            self.exports.append(value)
        return number

    def withdraw(self, first: int) -> None:
        while len(self.exports) > first:
            del self.export_numbers[id(self.exports.pop())]

    def is_lent(self, value: object) -> bool:
        return id(value) in self.export_numbers

    def adopt(self, number: int, stand_in: object) -> Any:
        if type(number) is not int or number in self.stand_ins:
            raise ValueError("an object's number is taken")
        self.stand_ins[number] = stand_in
        self.remote_numbers[id(stand_in)] = number
        return stand_in

    def bare_class(self) -> type:
        """The class for a stand-in of a plain `object()`."""
        self._bare = self._bare or standins.make_class(self, standins.describe(object), [])
        return self._bare

    def call(self, target: object, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self.request("call", target, len(args), *args, *(part for pair in kwargs.items() for part in pair))

    def converse(self) -> tuple[str, Any]:
        """Serves the other side's requests until it answers ours."""
        while True:
            verb, args = self.receive()
            if verb in _ANSWERS:
                (value,) = args
                return verb, value
            if self.depth >= _NESTING:
                self.answer("raise", RecursionError("maximum recursion depth exceeded"))
                continue
            self.depth += 1
            sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
            try:
                outcome = self.perform(verb, args)
            finally:
                self.depth -= 1
                sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES)
            self.answer(*outcome)

    def perform(self, verb: str, args: list[Any]) -> tuple[str, Any]:
        operation = self.operations.table[verb]
        try:
            return "return", operation(*args)
        except BaseException as error:
            return self.failure(error)

    def answer(self, verb: str, value: object) -> None:
        try:
            frame = self.pack(verb, [value])
        except Unsupported as lack:
            frame = self.pack("refuse", [self.refusal(str(lack))], bare=True)
        self.channel.send(frame)

    def pack(self, verb: str, args: Sequence[Any], bare: bool = False) -> bytes:
        """If it raises Unsupported, both sides still agree on what has crossed."""
        encoder = Encoder(self)
        # While a message is half decoded, its containers only look changed.
        settled = not bare and not self._decoding
        try:
            changed = [mirror for mirror in self.mirrors.by_number.values() if mirror.is_changed()] if settled else ()
            roots = encoder.tokens([None if bare else self.notes(), *args])
            if self.touched and settled:
                encoder.tokens(self.touched)
                self.touched.clear()
            encoder.fill(changed)
            body = self.outgoing(_format([verb, roots, encoder.nodes, encoder.fills]))
            if len(body) > VALUE_CHARACTERS:
                raise Unsupported(f"values of more than {VALUE_CHARACTERS >> 20} MB in one call")
            files = None if bare else self.folders.changes()
        except Exception as error:
            encoder.roll_back()
            raise Unsupported(str(error) if type(error) is Unsupported else f"a value that raised {error!r}") from None
        encoder.commit()
        del encoder, changed
        released = self.mirrors.release(trim=not self.is_judge and not self.depth) if settled else []
        return self.channel.frame(f"[{body},{released},{self.outgoing(_format(files)) if files else 'null'}]")

    def receive(self) -> tuple[str, list[Any]]:
        (verb, roots, nodes, fills), released, files = _parse(self.incoming(self.channel.receive()))[0]
        if files is not None:
            self.folders.apply(files)
        decoder = Decoder(self)
        if nodes or fills:
            self._decoding += 1
            try:
                decoder.load(nodes, fills)
            finally:
                self._decoding -= 1
        notes, *args = decoder.resolve(roots)
        for number in released:
            self.mirrors.drop(number)
        if notes is not None:
            self.take_notes(notes)
        return verb, args

    def lacks(self, what: str) -> NoReturn:
        raise NotImplementedError

    def request(self, verb: str, *args: Any) -> Any:
        raise NotImplementedError

    def failure(self, error: BaseException) -> tuple[str, Any]:
        """The answer to a request that raised."""
        raise NotImplementedError

    def notes(self) -> tuple[Any, ...] | None:
        """What has happened around the calls since the last message."""
        raise NotImplementedError

    def take_notes(self, notes: Any) -> None:
        raise NotImplementedError

    def library(self, module: str, name: str) -> object:
        raise ValueError("only the judge may name the standard library's objects")

    def refusal(self, what: str) -> str:
        return what

    def outgoing(self, text: str) -> str:
        return text

    def incoming(self, text: str) -> str:
        return text

    def substitute(self, value: object) -> tuple[str, Sequence[Any]] | None:
        """A node to send in place of a reference to `value`. It raises Unsupported if there may be neither."""
        return None

    def as_type(self, kind: type) -> object:
        """What the other side gets a reference to when it learns an object's class."""
        return kind

    def redact(self, error: Exception) -> Exception:
        return error

    def attribute(self, target: object, name: str) -> Any:
        return self.request("getattr", target, name)

    def assign(self, target: object, name: str, value: object) -> None:
        self.request("setattr", target, name, value)

    def special(self, target: object, name: str, args: Sequence[Any]) -> Any:
        return self.request("special", target, name, *args)

    def leave(self, target: object, error: BaseException | None) -> Any:
        return self.swallows(error, self.request("leave", target, "__exit__", _ordinary(error)))

    async def leave_later(self, target: object, error: BaseException | None) -> Any:
        return self.swallows(error, await self.request("leave", target, "__aexit__", _ordinary(error)))

    def swallows(self, error: BaseException | None, verdict: object) -> bool:
        return error is not None and bool(verdict)


def _ordinary(error: BaseException | None) -> Exception | None:
    return error if error is None or isinstance(error, Exception) else RuntimeError(type(error).__name__)
