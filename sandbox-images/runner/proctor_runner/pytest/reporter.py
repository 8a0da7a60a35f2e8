"""A pytest plugin that turns reports into events: one per test, with the worst of its phases and subtests."""

from __future__ import annotations

import contextlib
import inspect
import os
from typing import Any, Callable, Generator

import pytest

from ..events import Events

_WORST_FIRST = ("failed", "skipped", "xfailed", "xpassed", "passed")
_FAILURES_LOGGED = 50


class Reporter:
    def __init__(self, workdir: str, events: Events, on_complete: Callable[[], None]) -> None:
        """`on_complete` is called once every collected test has run, and never if the run is cut short."""
        self._prefix = os.path.join(workdir, "")
        self._events = events
        self._on_complete = on_complete
        self._write = os.write
        self._log_fd = os.dup(1)
        self._tree_paths: dict[str, str | None] = {}
        self._files: dict[str, list[str]] = {}
        self._pending: set[str] = set()
        # The tests whose latest attempt is to be repeated, and all that ever were.
        self._rerunning: set[str] = set()
        self._rerun: set[str] = set()
        self._worst: dict[str, tuple[str, str | None]] = {}
        self._counts = dict.fromkeys(_WORST_FIRST, 0)
        self._collection_failed = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._collection_failed = True
            text = f"cannot collect {report.nodeid or 'the tests'}: {report.longrepr}"
            self._events.build_failed(text, report.nodeid)
            self._log(text)
        elif report.skipped:
            self._events.note(f"{report.nodeid} was skipped as a whole: {_reason(report)}")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        for item in session.items:
            known = self._files.setdefault(item.nodeid, [])
            known += [path for path in self._defining_files(item) if path not in known]
        self._pending = set(self._files)
        if not session.items and not self._collection_failed:
            self._events.note("pytest found no tests in the files from hidden/ or under `protected`")
        outcome = yield
        if outcome.excinfo is None and not self._pending:
            self._log(", ".join(f"{count} {status}" for status, count in self._counts.items() if count) or "no tests")
            self._on_complete()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        self._events.leave_if_forked(1 if report.failed else 0)
        if report.outcome == "rerun":
            self._worst.pop(report.nodeid, None)
            self._rerunning.add(report.nodeid)
            self._rerun.add(report.nodeid)
            return
        if report.when == "setup":
            self._rerunning.discard(report.nodeid)
        status = _status(report)
        earlier = self._worst.get(report.nodeid)
        if status and (earlier is None or _WORST_FIRST.index(status) < _WORST_FIRST.index(earlier[0])):
            self._worst[report.nodeid] = status, None if status == "passed" else _reason(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        # pytest-rerunfailures ends each attempt this way, and only the last one counts.
        if nodeid in self._rerunning:
            self._worst.pop(nodeid, None)
            return
        status, reason = self._worst.pop(nodeid, ("failed", "the test's body never ran"))
        message = reason and "\n".join(reason.splitlines()[:3])
        if status == "passed" and nodeid in self._rerun:
            message = "it passed on a rerun"
        self._events.test(nodeid, status, self._files.get(nodeid, ()), message)
        self._pending.discard(nodeid)
        self._counts[status] += 1
        if status == "failed" and self._counts[status] <= _FAILURES_LOGGED:
            self._log(f"FAILED {nodeid}\n{reason}")

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._events.note(f"the run was interrupted by {excinfo.exconly()}")

    def pytest_internalerror(self, excrepr: object) -> bool:
        self._events.note(f"pytest stopped with an internal error: {excrepr}")
        self._log(str(excrepr))
        return True

    def _defining_files(self, item: Any) -> list[str]:
        """The file that the test was collected from, and the one that defines its function if the tree has it."""
        collected_from = str(getattr(item, "path", None) or item.fspath)
        files = [self._tree_path(collected_from) or collected_from]
        if isinstance(item, pytest.Function):
            with contextlib.suppress(AttributeError, ValueError):
                defined_in = self._tree_path(inspect.unwrap(item.function).__code__.co_filename)
                files += [defined_in] if defined_in and defined_in != files[0] else []
        return files

    def _tree_path(self, path: str) -> str | None:
        """Follows links, since what counts is who can edit the text."""
        if path not in self._tree_paths:
            full = os.path.realpath(os.path.join(self._prefix, path))
            inside = full.startswith(self._prefix) and "/site-packages/" not in full and os.path.isfile(full)
            self._tree_paths[path] = full[len(self._prefix) :] if inside else None
        return self._tree_paths[path]

    def _log(self, text: str) -> None:
        self._events.leave_if_forked()
        with contextlib.suppress(OSError):
            self._write(self._log_fd, f"\n{text}\n".encode(errors="backslashreplace"))


def _status(report: Any) -> str | None:
    """None for a report that proves nothing: a clean setup or teardown, or one subtest that passed."""
    expected_to_fail = hasattr(report, "wasxfail")
    if report.outcome == "skipped":
        return "xfailed" if expected_to_fail else "skipped"
    if report.outcome != "passed":
        return "failed"
    if report.when != "call" or type(report).__name__.lower() == "subtestreport":
        return None
    return "xpassed" if expected_to_fail else "passed"


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return str(report.wasxfail)
    return str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr)
