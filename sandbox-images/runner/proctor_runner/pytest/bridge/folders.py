"""Keeps copies of the tests' temporary folders on both sides, since the two users have no folder in common.

Only folders and regular files are copied. A link is never followed, and never made.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
import time
from typing import Any, Iterator, NamedTuple

from .channel import Unsupported

_MAX_BYTES = 32 << 20
_MAX_ENTRIES = 5000
_MAX_SHARED = 32
# A file can change again within one tick of its clock, so a fresh one is compared by content.
_FRESH_NS = 50_000_000
_now = time.time_ns


class _Seen(NamedTuple):
    stamp: tuple[int, ...]
    fresh: bool
    mode: int
    digest: int


class Folders:
    def __init__(self, root: str, is_judge: bool) -> None:
        self.root = root
        self._is_judge = is_judge
        # A `tmp_path`, or else an entry of the root.
        self._unit = re.compile(re.escape(root) + r"/((?:pytest-of-[^/\"]+/pytest-\d+/)?[\w.+@=-]+)")
        self.shared: list[str] = []
        self._announced: list[str] = []
        self._seen: dict[str, _Seen] = {}
        # Every file that the other side has written.
        self.received: set[str] = set()
        # Every file that this side has written for the other.
        self.sent: set[str] = set()

    def notice(self, text: str) -> None:
        """Shares each folder that an outgoing message names."""
        if self.root in text:
            named = [unit for unit in self._unit.findall(text) if unit.strip(".") and not _holds_others(unit)]
            self.shared = list(dict.fromkeys(named + self.shared))[:_MAX_SHARED]

    def forget(self, path: str) -> None:
        self.shared = [unit for unit in self.shared if f"{self.root}/{unit}" != path]

    def changes(self) -> list[Any] | None:
        """The shared folders, the paths that are gone, and the new state of those that changed."""
        if not self.shared and not self._announced:
            return None
        seen: dict[str, _Seen] = {}
        changed = []
        size = 0
        for path, status in self._walk():
            size += status.st_size if stat.S_ISREG(status.st_mode) else 0
            if size > _MAX_BYTES or len(seen) >= _MAX_ENTRIES:
                raise Unsupported(f"temporary folders with over {_MAX_BYTES >> 20} MB or {_MAX_ENTRIES} files")
            old = self._seen.get(path)
            if old and not old.fresh and old.stamp == _stamp(status):
                seen[path] = old
                continue
            content = None if stat.S_ISDIR(status.st_mode) else self._read(path)
            new = seen[path] = _note(status, content)
            if not old or (old.mode, old.digest) != (new.mode, new.digest):
                changed.append([path, stat.S_IMODE(status.st_mode), content])
                self.sent.add(f"{self.root}/{path}")
        gone = [path for path in self._seen if path not in seen and self._is_shared(path)]
        same = not gone and not changed and self.shared == self._announced
        self._seen, self._announced = seen, self.shared
        return None if same else [self.shared, gone, changed]

    def apply(self, changes: list[Any]) -> None:
        shared, gone, changed = changes
        if not self._is_judge:
            self.shared = self._announced = shared
            for unit in shared:
                os.makedirs(os.path.dirname(f"{self.root}/{unit}"), exist_ok=True)
        if len(self._seen) + len(changed) > 2 * _MAX_ENTRIES or sum(len(c[2] or "") for c in changed) > _MAX_BYTES:
            raise ValueError("there are too many files")
        for path in sorted(gone, reverse=True):
            self._remove(self._locate(path))
            self._seen.pop(path, None)
        for path, _, content in changed:
            self._write(self._locate(path), content)
        for path, mode, content in reversed(changed):
            full = self._locate(path)
            # Nothing that the subject wrote is executable for the judge.
            os.chmod(full, mode & (0o666 if self._is_judge and content is not None else 0o777))
            self._seen[path] = _note(os.lstat(full), content)
            self.received.add(full)

    def _is_shared(self, path: str) -> bool:
        return any(path == unit or path.startswith(f"{unit}/") for unit in self.shared)

    def _locate(self, path: str) -> str:
        full = f"{self.root}/{path}"
        if not self._is_shared(path) or os.path.normpath(full) != full:
            raise ValueError("a file is outside the shared folders")
        if os.path.realpath(os.path.dirname(full)) != os.path.dirname(full):
            raise ValueError("a file is behind a link")
        return full

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        pending = list(self.shared)
        while pending:
            path = pending.pop()
            try:
                status = os.lstat(f"{self.root}/{path}")
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode):
                with contextlib.suppress(OSError):
                    pending += [f"{path}/{name}" for name in os.listdir(f"{self.root}/{path}")]
            elif not stat.S_ISREG(status.st_mode):
                if self._is_judge:
                    raise Unsupported("a link or special file in a temporary folder")
                continue
            yield path, status

    def _read(self, path: str) -> str:
        try:
            fd = os.open(f"{self.root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return ""
        with os.fdopen(fd, "rb") as file:
            return file.read(_MAX_BYTES).decode("latin-1")

    def _write(self, full: str, content: str | None) -> None:
        with contextlib.suppress(FileNotFoundError):
            mode = os.lstat(full).st_mode
            if stat.S_IFMT(mode) != (stat.S_IFDIR if content is None else stat.S_IFREG):
                self._remove(full)
            else:
                os.chmod(full, stat.S_IMODE(mode) | 0o600)
        if content is None:
            os.makedirs(full, exist_ok=True)
            return
        # In place, so that a file that is already open shows the change.
        with os.fdopen(os.open(full, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
            file.write(content.encode("latin-1"))

    def _remove(self, full: str) -> None:
        with contextlib.suppress(OSError):
            (os.rmdir if stat.S_ISDIR(os.lstat(full).st_mode) else os.unlink)(full)


def _holds_others(unit: str) -> bool:
    return unit.startswith("pytest-of-") and "/" not in unit


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mode


def _note(status: os.stat_result, content: str | None) -> _Seen:
    return _Seen(_stamp(status), _now() - status.st_ctime_ns < _FRESH_NS, status.st_mode, hash(content))
