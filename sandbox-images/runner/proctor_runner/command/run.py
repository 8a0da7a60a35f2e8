"""Runs the task's command, and sends back its status and the result files that it wrote."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
from fnmatch import fnmatchcase
from typing import Iterator

from ..job import Job
from ..outputs import Outputs
from ..process import CANNOT_RUN, Step, close_runner, end_all_others

MAX_RESULT_BYTES = 16 << 20
MAX_RESULT_FILES = 10_000


def preload() -> None:
    """Importing this module is all that is slow."""


def run(job: Job) -> int:
    close_runner()
    events, pattern = Outputs(job.events_fd, job.params["nonce"]), job.params["file"]
    if pattern:
        _clear(pattern)
    try:
        status = subprocess.call(job.params["argv"], start_new_session=True)
    except OSError as error:
        events.note(f"the command cannot be run: {error}")
        status = CANNOT_RUN
    # Nothing may be left to rewrite a result between the command's end and its reading.
    end_all_others()
    events.step(0, Step("exited", status))
    if pattern:
        try:
            for path, data in _collect(pattern):
                events.file(path, data)
        except (OSError, ValueError) as error:
            events.note(f"the result cannot be read: {error}")
    events.finish()


def _clear(pattern: str) -> None:
    """Removes whatever the tree has at a result's place, and makes the folder that the result goes in."""
    folder = "/"
    for part in pattern.split("/")[1:-1]:
        if _is_glob(part):
            break
        folder = os.path.join(folder, part)
        if os.path.islink(folder) or os.path.isfile(folder):
            os.unlink(folder)
        os.makedirs(folder, exist_ok=True)
    for path in _find(pattern):
        if _is_folder(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)


def _collect(pattern: str) -> list[tuple[str, bytes]]:
    """Every result file, or an error: the part of a result that is missing could be its failures."""
    paths, room, found = [path for path in _find(pattern) if not _is_folder(path)], MAX_RESULT_BYTES, []
    if len(paths) > MAX_RESULT_FILES:
        raise ValueError(f"there are over {MAX_RESULT_FILES} files")
    for path in paths:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise ValueError(f"{path} is not a regular file")
        with open(path, "rb") as file:
            data = file.read(min(os.path.getsize(path), room) + 1)
        room -= len(data)
        if room < 0:
            raise ValueError(f"it is over {MAX_RESULT_BYTES >> 20} MiB")
        found.append((path, data))
    return found


def _find(pattern: str) -> list[str]:
    return sorted(set(_walk("/", pattern.split("/")[1:])))


def _walk(folder: str, parts: list[str]) -> Iterator[str]:
    """The paths that match, never by way of a link. `glob` follows links."""
    part, rest = parts[0], parts[1:]
    if part == "**":
        for below, _, _ in os.walk(folder):
            yield from _walk(below, rest or ["*"])
        return
    names = (
        [name for name in os.listdir(folder) if name == part or fnmatchcase(name, part)] if _is_glob(part) else [part]
    )
    for path in (os.path.join(folder, name) for name in names):
        if rest and _is_folder(path):
            yield from _walk(path, rest)
        elif not rest and os.path.lexists(path):
            yield path


def _is_glob(part: str) -> bool:
    return any(mark in part for mark in "*?[")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
