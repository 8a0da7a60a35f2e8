"""Between two runs in one container: removes what the first left behind, and checks that nothing else remains."""

from __future__ import annotations

import contextlib
import os
import resource
import stat
import time

from . import files

# Writable for a job, whether or not the container mounts a disk of its own there.
SHARED_FOLDERS = ("/dev/shm", "/dev/mqueue")
# Each has a header and a line for each object that outlives its process, such as a port in TIME_WAIT.
_KERNEL_TABLES = ("sysvipc/shm", "sysvipc/sem", "sysvipc/msg", "net/tcp", "net/tcp6")
_REAPING_SECONDS = 5


class Cleanup:
    def __init__(self, folders: list[str]) -> None:
        """Call it before the first run."""
        self._modes = {folder: stat.S_IMODE(os.stat(folder).st_mode) for folder in folders if os.path.isdir(folder)}
        self._settings = _inherited_settings()

    def empty(self, folder: str) -> bool:
        """Call it as the user whose files they are."""
        if folder not in self._modes:
            return True
        try:
            # A job can change these only on a folder that it owns.
            with contextlib.suppress(PermissionError):
                os.chmod(folder, self._modes[folder])
            for name in os.listdir(os.fsencode(folder)):
                files.remove(os.fsencode(folder) + b"/" + name)
            os.utime(folder)
            return not _has_attributes(folder)
        except (OSError, RecursionError):
            return False

    def is_complete(self) -> bool:
        """Call it once every other process has been killed."""
        return _reap_all() and not any(map(_has_entries, _KERNEL_TABLES)) and _inherited_settings() == self._settings


def _reap_all() -> bool:
    deadline = time.monotonic() + _REAPING_SECONDS
    while time.monotonic() < deadline:
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.001)
        except ChildProcessError:
            return True
    return False


def _has_attributes(folder: str) -> bool:
    try:
        return any(not name.startswith("security.") for name in os.listxattr(folder))
    except OSError:
        return False


def _has_entries(table: str) -> bool:
    try:
        with open(f"/proc/{table}", "rb") as lines:
            return bool(lines.readline() and lines.readline())
    except FileNotFoundError:
        return False


def _inherited_settings() -> tuple[object, ...]:
    """A job of the supervisor's own user can change these from outside, and the next would start with them."""
    limits = [resource.getrlimit(getattr(resource, name)) for name in dir(resource) if name.startswith("RLIMIT_")]
    return limits, os.getpriority(os.PRIO_PROCESS, 0), os.sched_getaffinity(0), os.sched_getscheduler(0)
