"""Runs pytest with the submission inside the test process."""

from __future__ import annotations

from ..events import Events
from ..job import Job
from . import loading
from .imports import Imports


def preload() -> None:
    loading.session()


def run(job: Job) -> int:
    events = Events(job.events_fd, job.params["nonce"])
    for path in job.params.get("must_compile", ()):
        _compile(path, events)
    imports = Imports(job.workdir)
    imports.shut_out_tree()
    loading.session_or_finish(events).run(imports, job.params, events)
    events.abandon()


def _compile(path: str, events: Events) -> None:
    try:
        with open(path, "rb") as source:
            compile(source.read(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        events.build_failed(f"cannot compile {path}: {error}", path)
