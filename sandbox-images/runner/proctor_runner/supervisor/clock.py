"""The time that counts against a limit: wall time, less the waits for a CPU that other work was using."""

from __future__ import annotations

import os
import time

from .scheduler import Snapshot, Thread, is_niced, offered_cpus, snapshot

POLL_SECONDS = 0.05
# The kernel forgets a process's waits when it ends, but not its CPU time. It waited at most this many times that.
MAX_WAIT_PER_CPU_SECOND = 20
# A host is overloaded if it has this many other threads runnable for each CPU, or offers less than this share of one.
OVERLOADED_QUEUE = 3
OVERLOADED_SHARE = 0.3
PROBE_SECONDS = 0.3

_UNSTARTED = Thread(0.0, 0.0)


class Clock:
    """It never runs slower than the container uses up its own CPUs, so a job gains nothing by crowding itself.

    Waits are estimated in two ways, each of which can only be too high, and the lower is excused. The kernel's counts
    overlap when several threads wait at once. Looks at which threads are runnable miss the sleeps between two looks.
    """

    def __init__(self, limit: float, cpus: float, max_excused: float) -> None:
        self._max_excused = max_excused
        self.limit, self._cpus = limit, min(cpus, os.cpu_count() or 1)
        self.excused = 0.0
        self._first = self._last = snapshot()
        self._began = self._polled = time.monotonic()
        self._counted = self._sampled = 0.0
        # The part of the waits that no thread of the container can have caused.
        self._proven = 0.0
        self._queue_seconds = 0.0
        self._niced = False

    def elapsed(self) -> float:
        """Call it at least every POLL_SECONDS, since short processes are known only from what each call sees."""
        now = time.monotonic()
        wall = now - self._began
        if now - self._polled >= POLL_SECONDS or wall - self.excused >= self.limit:
            self._account(now - self._polled, snapshot())
            self._polled = now
            self.excused = min(self._waited(), self._max_excused)
        return wall - self.excused

    def is_doubtful(self) -> bool:
        """Whether the limit was reached only because waits may stretch it no further.

        A job could use that to escape its time-out, so estimates count only on a host that is overloaded, and
        nothing counts for a job that has asked to be run last.
        """
        wall, waited = self._polled - self._began, self._waited()
        if waited <= self.excused or wall - waited >= self.limit or self._niced or is_niced():
            return False
        return (
            wall - self._proven < self.limit
            or self._queue_seconds >= OVERLOADED_QUEUE * wall
            or offered_cpus(PROBE_SECONDS) < OVERLOADED_SHARE * min(self._cpus, 1)
        )

    def _waited(self) -> float:
        unused = self._polled - self._began - (self._last.used - self._first.used) / self._cpus
        return max(min(self._counted, self._sampled, unused), 0.0)

    def _account(self, interval: float, now: Snapshot) -> None:
        before, self._last = self._last, now
        pairs = [(thread, before.threads.get(name, _UNSTARTED)) for name, thread in now.threads.items()]
        runs = [max(thread.ran - earlier.ran, 0.0) for thread, earlier in pairs]
        waits = [max(thread.waited - earlier.waited, 0.0) for thread, earlier in pairs]
        used = max(now.used - before.used - (now.watching - before.watching), 0.0)
        stolen = now.stolen - before.stolen

        used_by_ended = max(used - sum(runs), 0.0)
        self._counted += sum(waits) + stolen + MAX_WAIT_PER_CPU_SECOND * used_by_ended

        runnable = sum(thread.runnable for thread in now.threads.values())
        if runnable:
            self._sampled += interval - used / min(runnable, max(self._cpus, 1))
        else:
            self._sampled += min(max(waits, default=0.0), interval)

        longest = max((run + wait for run, wait in zip(runs, waits)), default=0.0)
        self._proven += longest - used + stolen
        self._queue_seconds += now.queue * interval
        self._niced |= any(thread.niced for thread in now.threads.values())
