"""Process 1 of a trial's container: takes one job, runs it in a child under its limits, and says how it ended."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow.
import errno
import gc
import json
import os
import select
import sys
import time

from . import child, files, users, wire
from .clock import Clock
from .console import Console
from .memory import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

POLL_SECONDS = 0.02
# A look at memory costs the run a millisecond of its CPU, so a long run gets only as many as the clock needs.
SLOWEST_POLL_SECONDS = 0.05
MAX_EVENT_BYTES = 256 << 20
CHUNK = 1 << 16
KILLED = 128 + 9


def main(end_preloading: Callable[[], bytes]) -> None:
    """`end_preloading` gives the bytecode for the service to keep, so that later containers start sooner."""
    # Process 1 gets a signal from inside its container only if it has a handler for it.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    child.set_dumpable(False)
    os.umask(0o022)
    service = wire.Wire()
    spec = json.loads(service.receive()[1])
    service.deadline = time.monotonic() + spec["wait_seconds"]
    if spec["pod"]:
        from . import pod

        pod.confine(service, spec)
    runner, workdir = "proctor_runner." + spec["runner"], spec["workdir"]
    team = users.TwoUsers(workdir) if spec["two_users"] else users.OneUser(workdir)
    _preload(runner)
    if spec["pooled"] and hasattr(sys.modules.get(runner), "warm_up"):
        sys.modules[runner].warm_up()
    service.send_in_parts(wire.BYTECODE, end_preloading())
    team.assemble()
    memory = Memory(spec["memory_mb"] << 20, team.disks)
    team.act_as(users.SUBJECT)
    try:
        newest_seed = files.copy_seed(os.fsencode(workdir))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        service.send(wire.REFUSED, f"what the image holds at {workdir} does not fit the disk; raise disk_mb".encode())
        os._exit(0)
    service.send(wire.READY)

    unfit, kind, payload = _lay(service, files.Layer(os.fsencode(workdir), newest_seed))
    if kind == wire.JUDGE:
        team.act_as(users.JUDGE)
        judge_unfit, kind, payload = _lay(service, files.Layer(os.fsencode(users.JUDGE_TREE), 0))
        unfit = unfit or judge_unfit
    team.act_as(0)
    order = json.loads(payload)

    clock = Clock(spec["timeout_seconds"], spec["cpus"])
    run = Run(service, memory, Console(order["log_limit"]), team.consoles, clock)
    if unfit:
        run.console.note(f"the files do not fit the sandbox's disk: {unfit}")
        run.report("exited", 1)
    else:
        params = {**order["params"], "cpus": spec["cpus"]}
        run.supervise(team.start(runner, params, order["env"], run.events_writer), spec["timeout_seconds"])
    if spec["pod"]:
        pod.linger()
    os._exit(0)


def _lay(service: wire.Wire, layer: files.Layer) -> tuple[str | None, bytes, bytes]:
    """Writes one tree. Returns why it did not fit, if it did not, and the frame that follows it."""
    kind, payload = service.receive()
    while kind not in (wire.JUDGE, wire.GO):
        layer.take(kind, payload)
        kind, payload = service.receive()
    layer.close()
    return layer.unfit, kind, payload


def _preload(runner: str) -> None:
    before = set(sys.modules)
    try:
        __import__(runner)
        sys.modules[runner].preload()
    except (Exception, SystemExit):
        # It may need the job's files. Half-imported packages would spoil the child's second try.
        for name in set(sys.modules) - before:
            if not (getattr(sys.modules[name], "__file__", None) or "").endswith(".so"):
                del sys.modules[name]
    # Frozen objects are not copied when the child collects its own.
    gc.freeze()
    gc.enable()


class Run:
    """One child's life, from the moment that the clock starts."""

    def __init__(self, service: wire.Wire, memory: Memory, console: Console, consoles: list[int], clock: Clock) -> None:
        self.console = console
        self._service = service
        self._memory = memory
        self._clock = clock
        self._announced = 0
        self._events, self.events_writer = os.pipe()
        self._pipes = [self._events, *consoles]
        self._event_bytes = 0
        self._peak_resident = 0
        self._wakeup, wakeup_writer = os.pipe()
        # The child can open its own pipes for reading, and take what `select` has just promised.
        for fd in (*self._pipes, wakeup_writer):
            os.set_blocking(fd, False)
        _signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        service.send(wire.STARTED)

    def supervise(self, pid: int, timeout: float) -> None:
        # The writing ends stay open here, so the pipes never read as closed and only an exit ends the run.
        ending, status = self._watch(pid, timeout)
        elapsed = self._elapsed()
        try:  # noqa: SIM105
            os.kill(-1, _signal.SIGKILL)
        except ProcessLookupError:
            pass
        for pipe in self._pipes:
            while select.select([pipe], [], [], 0)[0]:
                self._relay(pipe)
        if self._event_bytes > MAX_EVENT_BYTES:
            self.console.note(f"stopped after {MAX_EVENT_BYTES >> 20} MiB of results")
            ending, status = "exited", KILLED
        elif self._memory.exceeded() or self._memory.was_exceeded(self._peak_resident):
            ending = "out_of_memory"
        self.report(ending, status, elapsed)

    def report(self, ending: str, status: int, elapsed: float = 0.0) -> None:
        self._service.send_in_parts(wire.LOG, self.console.kept())
        self._service.send(wire.ENDING, json.dumps({"ending": ending, "status": status, "seconds": elapsed}).encode())

    def _elapsed(self) -> float:
        elapsed = self._clock.elapsed()
        while self._announced + 1 < self._clock.excused:
            self._announced += 1
            self._service.send(wire.WAITED)
        return max(elapsed - self._service.stalled, 0.0)

    def _watch(self, pid: int, timeout: float) -> tuple[str, int]:
        next_poll = POLL_SECONDS
        while self._event_bytes <= MAX_EVENT_BYTES:
            wait = max(min(next_poll, timeout) - self._elapsed(), 0)
            for fd in select.select([0, self._wakeup, *self._pipes], [], [], wait)[0]:
                if fd in self._pipes:
                    self._relay(fd)
                elif not os.read(fd, CHUNK):
                    os._exit(wire.CUT_OFF)
            status = self._reap(pid)
            if status is not None:
                return "exited", status
            if self._elapsed() >= timeout:
                return "timeout", KILLED
            if self._elapsed() >= next_poll:
                if self._memory.exceeded():
                    return "out_of_memory", KILLED
                next_poll = self._elapsed() + min(max(POLL_SECONDS, next_poll / 8), SLOWEST_POLL_SECONDS)
        return "exited", KILLED

    def _reap(self, wanted: int) -> int | None:
        """Collects ended processes, orphans too, and returns the status of `wanted` once it is among them."""
        # Bounded, so that a stream of short-lived orphans cannot keep the clock from being read.
        for _ in range(64):
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if not pid:
                break
            self._peak_resident = max(self._peak_resident, usage.ru_maxrss << 10)
            if pid == wanted:
                return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        return None

    def _relay(self, pipe: int) -> None:
        try:
            chunk = os.read(pipe, CHUNK)
        except BlockingIOError:
            return
        if pipe != self._events:
            self.console.add(chunk)
            return
        self._event_bytes += len(chunk)
        if self._event_bytes <= MAX_EVENT_BYTES:
            self._service.send(wire.EVENTS, chunk)
