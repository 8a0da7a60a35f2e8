"""The time that counts against a limit: wall time, less the waits for a CPU that other work was using."""

from __future__ import annotations

import os
import time

from .memory import ROOT, unified_folder

# Waiting stretches a limit by at most this many times itself. The service has the same figure.
MOST_STRETCH = 4
POLL_SECONDS = 0.05


class Clock:
    """It never runs slower than the container uses up its own CPUs, so a job gains nothing by crowding itself."""

    def __init__(self, limit: float, cpus: float) -> None:
        self.limit, self._cpus = limit, min(cpus, os.cpu_count() or 1)
        self._waits = _waits()
        self._waited = 0.0
        self._used_before = _cpu_seconds()
        self._began = self._polled = time.monotonic()
        self.excused = 0.0

    def elapsed(self) -> float:
        """Call it at least every POLL_SECONDS: the kernel forgets a process's waits when it ends."""
        now = time.monotonic()
        wall = now - self._began
        if now - self._polled >= POLL_SECONDS or wall - self.excused >= self.limit:
            self._polled = now
            self._poll(wall)
        return wall - self.excused

    def _poll(self, wall: float) -> None:
        before, self._waits = self._waits, _waits()
        self._waited += sum(max(wait - before.get(thread, 0), 0) for thread, wait in self._waits.items()) / 1e9
        unused = wall - (_cpu_seconds() - self._used_before) / self._cpus
        self.excused = max(min(self._waited, unused, MOST_STRETCH * self.limit), 0.0)


def _waits() -> dict[str, int]:
    """The nanoseconds that each thread of the job has spent ready to run but not running.

    Those who only watch the clock are left out, or their waits would excuse a job that sleeps.
    """
    waits = {}
    for process in set(filter(str.isdigit, os.listdir("/proc"))) - {"1", str(os.getpid())}:
        try:
            for thread in os.listdir(f"/proc/{process}/task"):
                waits[thread] = int(_read(f"/proc/{process}/task/{thread}/schedstat").split()[1])
        except (OSError, IndexError):
            continue
    return waits


def _cpu_seconds() -> float:
    try:
        return int(_read(ROOT + "/cpuacct/cpuacct.usage")) / 1e9
    except OSError:
        pass
    try:
        return int(_read(unified_folder() + "/cpu.stat").split()[1]) / 1e6
    except OSError:
        # With no account of its own use, a job is taken to be busy all the time, and so is excused nothing.
        return time.monotonic() * (os.cpu_count() or 1)


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 4096)
    finally:
        os.close(fd)
