"""What a call depends on or causes besides its arguments: the environment, seeds, streams and warnings."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import io
import os
import random
import sys
import time
import warnings
from operator import is_
from typing import Any, Callable

from .awaiting import Tasks, running_loop

# What tests commonly replace. A replacement reaches the subject as a reference.
_WATCHED = [
    (vars(module), name)
    for module, names in (
        (builtins, "input print"),
        (sys, "stdin"),
        (time, "time sleep monotonic perf_counter"),
        (random, "random randint randrange choice uniform shuffle"),
    )
    for name in names.split()
]
_STREAMS = ("stdout", "stderr")
# It names the test and its parameters, which may include the expected value.
_PRIVATE_VARIABLE = b"PYTEST_CURRENT_TEST"
_MAX_WARNINGS = 1000


def _watched() -> list[Any]:
    return [space.get(name) for space, name in _WATCHED]


def _is_captured(stream: Any) -> bool:
    return type(stream) is not io.TextIOWrapper or getattr(stream, "name", None) not in (1, 2)


class TestSurroundings:
    """The judge's half: it reports what the tests changed, and replays the subject's output and warnings."""

    def __init__(self, workdir: str) -> None:
        self._workdir = workdir
        self._getcwd = os.getcwd
        self._variables: dict[bytes, bytes] = vars(os.environ)["_data"]
        self._sent_variables = dict(self._variables)
        self._originals = self._sent_watched = _watched()
        self._limit = sys.getrecursionlimit()
        self._state: tuple[Any, ...] = (workdir, ["pytest"], False, False, False)
        self._pending: list[tuple[Any, ...]] = []
        self.follow_seed(random)

    def follow_seed(self, module: Any) -> None:
        seed = module.seed

        @functools.wraps(seed)
        def seed_both(*args: Any, **kwargs: Any) -> None:
            seed(*args, **kwargs)
            self._pending = [note for note in self._pending if note[:2] != ("seed", module.__name__)]
            self._pending.append(("seed", module.__name__, args, tuple(kwargs.items())))

        module.seed = seed_both

    def notes(self, outermost: bool) -> tuple[Any, ...] | None:
        notes, self._pending = self._pending, []
        now, sent = self._variables, self._sent_variables
        if now != sent:
            names = [name for name in {*now, *sent} - {_PRIVATE_VARIABLE} if now.get(name) != sent.get(name)]
            notes += [("variable", os.fsdecode(n), os.fsdecode(now[n]) if n in now else None) for n in names]
            self._sent_variables = dict(now)
        watched = _watched()
        if not all(map(is_, watched, self._sent_watched)):
            for at, value in enumerate(watched):
                if value is not self._sent_watched[at]:
                    notes.append(("restore", at) if value is self._originals[at] else ("replace", at, value))
            self._sent_watched = watched
        if outermost:
            if sys.getrecursionlimit() != self._limit:
                self._limit = sys.getrecursionlimit()
                notes.append(("limit", self._limit))
            state = (
                self._cwd(),
                list(sys.argv),
                _is_captured(sys.stdout),
                _is_captured(sys.stderr),
                bool(running_loop()),
            )
            if state != self._state:
                cwd = (
                    os.path.relpath(state[0], self._workdir) if f"{state[0]}/".startswith(f"{self._workdir}/") else None
                )
                argv = None if state[1] == self._state[1] else tuple(state[1])
                notes.append(("state", None if state[0] == self._state[0] else cwd or state[0], argv, *state[2:]))
                self._state = state
        return tuple(notes) or None

    def _cwd(self) -> str:
        try:
            return self._getcwd()
        except OSError:
            return self._workdir

    @staticmethod
    def effects(notes: Any) -> list[Callable[[], object]]:
        """Checks the subject's notes. What they ask for is done later, since a warning may be raised as an error."""
        effects: list[Callable[[], object]] = []
        for what, text in tuple.__iter__(notes):
            if type(text) is not str:
                raise ValueError("a note has no text")
            if type(what) is str and what in _STREAMS:
                effects.append(functools.partial(getattr(sys, what).write, text))
            elif issubclass(what, Warning) and not issubclass(what, StopIteration):
                warning = Warning.__new__(what, text) if type(what) is type else _bare_warning(what, text)
                effects.append(functools.partial(warnings.warn_explicit, warning, what, "<submission>", 0))
            else:
                raise ValueError("a note is of no known kind")
        return effects


def _bare_warning(kind: type, text: str) -> Warning:
    """An instance of the subject's class of warning that exists only here."""
    local = {"__shape__": kind.__shape__, "__str__": Warning.__str__, "__repr__": Warning.__repr__}  # type: ignore[attr-defined]
    local.update(__getattribute__=object.__getattribute__, __setattr__=object.__setattr__)
    warning: Warning = Warning.__new__(type(kind)(kind.__name__, (kind,), local), text)
    return warning


class SubjectSurroundings:
    """The subject's half."""

    def __init__(self, workdir: str, tasks: Tasks) -> None:
        self._workdir = workdir
        self._tasks = tasks
        self._originals = _watched()
        self._uncaptured: dict[str, Any] = {}
        self._captured: dict[str, io.TextIOWrapper] = {}
        self._warnings: list[tuple[type, str]] = []
        self._in_loop = False
        # The tests' filters decide.
        warnings.simplefilter("always")
        warnings.showwarning = self._keep_warning

    def notes(self) -> tuple[Any, ...] | None:
        notes: list[Any] = self._warnings
        self._warnings = []
        for name, stream in self._captured.items():
            with contextlib.suppress(ValueError):
                buffer: Any = stream.buffer
                if buffer.tell():
                    notes.append((name, buffer.getvalue().decode(errors="replace")))
                    buffer.seek(0)
                    buffer.truncate()
        return tuple(notes) or None

    def apply(self, notes: Any) -> None:
        for what, *details in notes:
            getattr(self, f"_set_{what}")(*details)

    def _keep_warning(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append((category, str(message)))

    def _set_seed(self, module: str, args: tuple[Any, ...], kwargs: Any) -> None:
        seed = getattr(importlib.import_module(module) if module != "random" else random, "seed", None)
        if seed:
            seed(*args, **dict(kwargs))

    def _set_variable(self, name: str, value: str | None) -> None:
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
        if name == "TZ":
            time.tzset()

    def _set_replace(self, at: int, value: object) -> None:
        space, name = _WATCHED[at]
        space[name] = value

    def _set_restore(self, at: int) -> None:
        self._set_replace(at, self._originals[at])

    def _set_limit(self, limit: int) -> None:
        sys.setrecursionlimit(limit)

    def _set_state(self, cwd: str | None, argv: Any, stdout: bool, stderr: bool, in_loop: bool) -> None:
        if cwd is not None:
            with contextlib.suppress(OSError):
                os.chdir(os.path.join(self._workdir, cwd))
        if argv is not None:
            sys.argv = list(argv)
        for name, captured in zip(_STREAMS, (stdout, stderr)):
            if captured and name not in self._uncaptured:
                self._uncaptured[name] = getattr(sys, name)
                self._captured[name] = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", "", write_through=True)
                setattr(sys, name, self._captured[name])
            elif not captured and name in self._uncaptured:
                setattr(sys, name, self._uncaptured.pop(name))
                del self._captured[name]
        if in_loop != self._in_loop:
            # Plain functions that an async test calls expect a running loop, to make tasks and futures.
            self._in_loop = in_loop
            loop = self._tasks.own_loop()
            sys.modules["asyncio"]._set_running_loop(loop if in_loop else None)
