"""Runs pytest with the submission inside the test process."""

from __future__ import annotations

import contextlib
import functools
import gc
import sys
from typing import TYPE_CHECKING

from .events import Events
from .imports import Imports
from .job import Job
from .pytest_import import OLDEST_PYTEST, check_version, import_pytest

if TYPE_CHECKING:
    from .pytest_session import Session


def preload() -> None:
    import_pytest()
    _session()


def run(job: Job) -> int:
    events = Events(job.events_fd, job.params["nonce"])
    events.tools(python=sys.version.split()[0])
    imports = Imports(job.workdir)
    imports.shut_out_tree()
    try:
        session = _session()
    except Exception as error:
        events.build_failed(f"the image needs pytest {OLDEST_PYTEST} or later for {sys.executable}: {error}")
        events.finish()

    import pytest

    from .pytest_collection import Collection
    from .pytest_reporter import Reporter
    from .pytest_session import open_streams
    from .tamper_checks import TamperChecks
    from .tamper_origin import Origin

    checks = TamperChecks(Origin(job.workdir, job.params["trusted"]), events, job.params["nonce"])

    def finish() -> None:
        checks.conclude()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        events.finish()

    events.tools(pytest=pytest.__version__)
    # Collecting a large suite makes many objects and little garbage.
    gc.set_threshold(20_000)
    sys.dont_write_bytecode = True
    sys.argv = ["pytest"]
    open_streams(anew=True)
    paths = job.params["run"]
    reporter = Reporter(job.workdir, events, finish)
    checks.watch(reporter)
    plugins = [Collection(job.workdir, job.params["trusted"], paths), reporter, checks]
    session.run(imports, job.params["args"], paths, plugins, events)
    events.abandon()


@functools.lru_cache(maxsize=None)
def _session() -> Session:
    check_version()

    # pytest imports this on first use, when a submitted file of that name would be found first.
    import doctest  # noqa: F401

    from . import pytest_collection, pytest_reporter, pytest_session, tamper_checks  # noqa: F401

    session = pytest_session.Session()
    tamper_checks.prepare()
    return session
