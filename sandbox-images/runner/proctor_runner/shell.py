"""Runs `params["command"]` with /bin/sh. Descriptor 3 is the event channel."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow.
import os

from .job import Job


def preload() -> None:
    """Nothing here is slow to import."""


def run(job: Job) -> int:
    os.dup2(job.events_fd, 3)
    os.set_inheritable(3, True)
    # Python ignores these, and programs would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", job.params["command"]])
