"""A trial's supervisor: takes runs one after another, each on a new tree and in new processes."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow.
import errno
import gc
import json
import os
import sys
import time

from . import child, files, reuse, users, wire
from .cleanup import Cleanup
from .clock import Clock
from .console import Console
from .kept import Kept
from .memory import Memory, watch_memory
from .watch import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# A container that holds a run's files does not wait long for a silent service, which can start another.
BETWEEN_RUNS_SECONDS = 10
MAX_SPARED_BYTES = 1 << 20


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
    runner = f"proctor_runner.{spec['runner']}"
    team = users.team(spec["workdir"], spec["two_users"])
    # Each trial of a reused container has new users to give the disks to.
    if not spec["reusable"]:
        if os.geteuid() == 0:
            users.hand_over(users.disks(spec["workdir"], spec["two_users"]))
            child.give_up_chown()
        team.prepare_home()
    child.find_editable_folders(spec["workdir"])
    _preload(runner)
    if spec["pooled"] and not spec["reusable"] and hasattr(sys.modules.get(runner), "warm_up"):
        sys.modules[runner].warm_up()
    service.send_in_parts(wire.BYTECODE, end_preloading())
    memory = watch_memory(spec["memory_mb"] << 20, team.disks)
    if not (memory.is_capped() or spec["pod"]):
        service.send(wire.UNCONFINED, b"the engine ignored its memory limit; give the engine a cgroup of its own")
        os._exit(0)
    if spec["reusable"]:
        reuse.fork_supervisors(spec["workdir"], spec["two_users"], memory)
        team = users.team(spec["workdir"], spec["two_users"])
    cleanup = Cleanup(list(team.writers))
    kept, is_first = Kept(), True
    while True:
        team.prepare_home()
        team.prepare(is_first)
        service.deadline = time.monotonic() + spec["wait_seconds"]
        newest_seed = _copy_seed(service, team)
        service.send(wire.READY, wire.KEPT if kept.digests else b"")
        _take_run(service, spec, team, memory, _lay_trees(service, team, newest_seed, kept))
        service.deadline = time.monotonic() + BETWEEN_RUNS_SECONDS
        order = service.receive()[0]
        if order != wire.AGAIN:
            kept.digests.clear()
        if order == wire.DONE or not _empty(team, cleanup, kept):
            os._exit(0)
        if order == wire.NEXT_TRIAL:
            os._exit(reuse.EMPTIED)
        is_first = False


def _copy_seed(service: wire.Wire, team: users.OneUser) -> float:
    team.act_as(users.SUBJECT)
    try:
        return files.copy_seed(os.fsencode(team.workdir))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        why = f"what the image holds at {team.workdir} does not fit the disk; raise disk_mb"
        service.send(wire.REFUSED, why.encode())
        os._exit(0)


def _lay_trees(service: wire.Wire, team: users.OneUser, newest_seed: float, kept: Kept) -> dict[str, Any]:
    """Writes a run's files. Returns the order that follows them, whose `unfit` is why they did not fit."""
    subject, judge = files.Layer(newest_seed, kept), files.Layer(0, Kept())
    places = {wire.SUBJECT: (users.SUBJECT, team.workdir, subject), wire.JUDGE: (users.JUDGE, users.JUDGE_TREE, judge)}
    kind = wire.SUBJECT
    while kind != wire.GO:
        user, folder, layer = places[kind]
        team.act_as(user)
        with files.inside(folder):
            kind, payload = service.receive()
            while kind != wire.GO and kind not in places:
                layer.take(kind, payload)
                kind, payload = service.receive()
        layer.close()
    team.act_as(0)
    kept.settle()
    return {**json.loads(payload), "unfit": subject.unfit or judge.unfit}


def _take_run(
    service: wire.Wire, spec: dict[str, Any], team: users.OneUser, memory: Memory, order: dict[str, Any]
) -> None:
    order["runner"] = f"proctor_runner.{order['runner']}"
    order["params"].update(cpus=spec["cpus"], max_excused=spec["max_excused"])
    clock = Clock(order["timeout_seconds"], spec["cpus"], spec["max_excused"])
    run = Run(service, memory, Console(service, order["log_limit"]), team.consoles, clock)
    if order["unfit"]:
        run.console.note(f"the files do not fit the sandbox's disk: {order['unfit']}")
        run.report("too_large", 1)
    else:
        run.supervise(team.start(order, run.events_writer))


def _empty(team: users.OneUser, cleanup: Cleanup, kept: Kept) -> bool:
    """False if anything of the last run is left, so that the next needs another container."""
    if not cleanup.is_complete():
        return False
    # Only a first run has a judge, and no other user can enter its disk. Its placeholders take long to remove.
    spares_judge = bool(kept.digests) and users.JUDGE_HOME in team.writers and _is_nearly_empty(users.JUDGE_HOME)
    for folder, user in team.writers.items():
        if spares_judge and folder == users.JUDGE_HOME:
            continue
        team.act_as(user)
        if kept.digests and folder == team.disks[0]:
            if cleanup.empty_around(folder, kept):
                continue
            # Keeping only the rest would let one run write to the next, by its choice of files.
            kept.digests.clear()
        if not cleanup.empty(folder):
            return False
    return True


def _is_nearly_empty(path: str) -> bool:
    """Files count towards the kernel's limit on the container's memory."""
    disk = os.statvfs(path)
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize <= MAX_SPARED_BYTES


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
