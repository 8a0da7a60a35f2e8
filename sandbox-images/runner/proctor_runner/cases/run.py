"""Feeds each case's input to a program or a function, and sends back what came out. It knows no expected value."""

from __future__ import annotations

import sys
from typing import Any, Iterator

from ..job import Job
from ..outputs import Outputs
from ..process import Launcher, Process, Step, close_runner

BUILD_OUTPUT_BYTES = 64 << 20
# A new interpreter runs this, since a fork of this process would hold every case's input.
_CALLER: str = __spec__.loader.get_source(f"{__package__}.caller")  # type: ignore[union-attr]


def preload() -> None:
    """Importing this module is all that is slow."""


def run(job: Job) -> int:
    close_runner()
    params, launcher = job.params, Launcher(job.params["cpus"], job.params["max_excused"])
    events = Outputs(job.events_fd, params["nonce"])
    if params["function"]:
        events.tools(python=sys.version.split()[0])
    if params["build"]:
        _build(params["build"], launcher, events)
    steps = _calls(params, launcher, events) if params["function"] else _runs(params, launcher)
    for index, step in enumerate(steps):
        events.step(index, step)
        if step.end in ("timeout", "disturbed"):
            break
    events.finish()


def _build(argv: list[str], launcher: Launcher, events: Outputs) -> None:
    step = launcher.run(["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *argv], b"", BUILD_OUTPUT_BYTES, None)
    sys.stdout.buffer.write(step.data)
    sys.stdout.flush()
    if step.end != "exited" or step.status:
        how = f"ended with status {step.status}" if step.end == "exited" else "printed too much"
        events.build_failed(f"the build {how}\n{step.data.decode(errors='replace')}")
        events.finish()


def _runs(params: dict[str, Any], launcher: Launcher) -> Iterator[Step]:
    for case in params["cases"]:
        yield launcher.run(case["argv"], case["input"].encode(), params["output_limit"], case["seconds"])


def _calls(params: dict[str, Any], launcher: Launcher, events: Outputs) -> Iterator[Step]:
    caller, limit = None, params["output_limit"]
    for case in params["cases"]:
        caller = caller or _load(params["function"], limit, launcher, events)
        step = caller.exchange(case["input"].encode(), limit, launcher.clock(case["seconds"]))
        yield step
        if step.end != "replied":
            caller.close()
            caller = None


def _load(function: list[str], limit: int, launcher: Launcher, events: Outputs) -> Process:
    """Starts a process that imports the function. Its first line is empty, or says why it could not."""
    caller = Process([sys.executable, "-c", _CALLER, *function], launcher.wakeup)
    step = caller.exchange(b"", limit, None)
    if step.end != "replied":
        events.note(f"the process ended with status {step.status} while importing {function[0]}")
        events.abandon()
    if step.data.strip():
        events.build_failed(step.data.decode(errors="replace").replace("\r", "\n"))
        events.finish()
    return caller
