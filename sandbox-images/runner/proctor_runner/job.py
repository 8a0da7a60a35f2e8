"""What the supervisor hands to a runner.

A runner is a module of this package with two functions. `preload()` is called in the supervisor before any
task material exists, to import what is slow. `run(job)` is called in a forked child, as the sandbox user, in
the working directory, with the tree laid, the environment set, no standard input, and standard output and
error going to the log. It returns the child's exit status. A runner may also have `warm_up()`, which is called
after `preload()` in a container that will wait in the pool.
"""

from __future__ import annotations

from typing import Any


class Job:
    def __init__(self, workdir: str, params: Any, events_fd: int, subject_fd: int = -1) -> None:
        self.workdir = workdir
        # The `Params` of the runner's verifier in the service, as JSON has them, with the clock's settings added.
        self.params = params
        # A pipe that is not inherited across exec. The service gets exactly the bytes written to it.
        self.events_fd = events_fd
        # In a separate run, the judge's end of a socket to the process that runs the submission.
        self.subject_fd = subject_fd
