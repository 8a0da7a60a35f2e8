"""The process that runs the submission for a judge in another process. Nothing here is trusted."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from typing import Any, NoReturn

from .bridge.channel import Channel, Unsupported
from .bridge.folders import Folders
from .bridge.peer import Peer
from .bridge.served import SubjectOperations
from .bridge.surroundings import SubjectSurroundings
from .imports import Imports

# How deep pytest calls a test, less the bridge's own frames. It leaves the submission the usual room to recurse.
_STACK_DEPTH = 30


def serve(fd: int, workdir: str) -> None:
    """Answers the judge until it hangs up."""
    imports = Imports(workdir)
    subject = _Subject(Channel(fd), imports)
    sys.dont_write_bytecode = True
    sys.argv = ["pytest"]
    for name, number in (("stdout", 1), ("stderr", 2)):
        stream = open(number, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    imports.shut_out_tree()
    imports.admit_tree()
    frame: Any = sys._getframe()
    depth = 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    with contextlib.suppress(EOFError, ConnectionError):
        subject.serve(_STACK_DEPTH - depth)


class _Subject(Peer):
    def __init__(self, channel: Channel, imports: Imports) -> None:
        scratch = os.path.realpath(os.environ.get("TMPDIR") or "/tmp")
        folders = Folders(f"{scratch}/tests-{os.urandom(6).hex()}", is_judge=False)
        super().__init__(channel, SubjectOperations(imports), folders, is_judge=False)
        self._surroundings = SubjectSurroundings(imports.workdir, self.operations.tasks)
        self._judges_root = ""
        self._getpid = os.getpid
        self._pid = os.getpid()
        # Held by whichever thread is talking to the judge, and by the main one between calls.
        self._turn = threading.RLock()
        self._private: dict[tuple[int, str], object] = {}

    def serve(self, padding: int) -> None:
        if padding > 0:
            return self.serve(padding - 1)
        self._turn.acquire()
        self._judges_root = self.channel.receive()
        self.channel.send(self.channel.frame(""))
        while True:
            self.mirrors.exchange += 1
            verb, args = self.receive()
            self._turn.release()
            outcome = self.perform(verb, args)
            del args
            if self._getpid() != self._pid:
                os._exit(0)
            self._turn.acquire()
            self._flush()
            self.answer(*outcome)
            del outcome

    def _flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            try:  # noqa: SIM105
                stream.flush()
            except Exception:
                pass

    def lacks(self, what: str) -> NoReturn:
        raise TypeError(f'isolation = "separate" does not support {what}')

    def request(self, verb: str, *args: Any) -> Any:
        if self._getpid() != self._pid:
            self.lacks("using the tests' objects from another process")
        with self._turn:
            self.depth += 1
            try:
                self.channel.send(self.pack(verb, args))
                answer, value = self.converse()
            except Unsupported as lack:
                self.lacks(str(lack))
            finally:
                self.depth -= 1
        if answer == "return":
            return value
        if answer == "refuse":
            self.lacks(value)
        raise value

    def failure(self, error: BaseException) -> tuple[str, Any]:
        if isinstance(error, Exception):
            return "raise", error
        return "refuse", f"{type(error).__name__} raised by the submission"

    def notes(self) -> tuple[Any, ...] | None:
        return self._surroundings.notes()

    def take_notes(self, notes: Any) -> None:
        self._surroundings.apply(notes)

    def library(self, module: str, name: str) -> object:
        return getattr(importlib.import_module(module), name)

    def incoming(self, text: str) -> str:
        return text.replace(f"{self._judges_root}/", f"{self.folders.root}/")

    def outgoing(self, text: str) -> str:
        return text.replace(self.folders.root, self._judges_root)

    def attribute(self, target: object, name: str) -> Any:
        key = id(target), name
        return self._private[key] if key in self._private else super().attribute(target, name)

    def assign(self, target: object, name: str, value: object) -> None:
        """The tests' objects take no private attributes, so the submission's are kept here."""
        if name.startswith("_"):
            self._private[id(target), name] = value
        else:
            super().assign(target, name, value)
