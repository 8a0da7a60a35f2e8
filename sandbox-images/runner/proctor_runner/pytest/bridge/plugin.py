"""A pytest plugin that makes the bridge's faults stick, and keeps the submission from supplying tests."""

from __future__ import annotations

import os
from typing import Any, Generator

import pytest

from .judge import Judge
from .modules import Finder, StandInModule
from .standins import is_stand_in


class BridgePlugin:
    def __init__(self, judge: Judge, finder: Finder) -> None:
        self._judge = judge
        self._finder = finder

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        # pytest has just put its own import hook first.
        self._finder.put_first()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, obj: object) -> list[Any] | None:
        theirs = is_stand_in(obj) or isinstance(obj, StandInModule) or id(obj) in self._judge.remote_numbers
        return [] if theirs else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None:
            self._apply_faults(outcome.get_result())

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._judge.findings.test = nodeid
        self._judge.named.clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        self._apply_faults(outcome.get_result())
        folder = (getattr(item, "funcargs", None) or {}).get("tmp_path")
        if call.when == "teardown" and isinstance(folder, os.PathLike):
            self._judge.folders.forget(os.fspath(folder))

    def _apply_faults(self, report: Any) -> None:
        faults = self._judge.faults
        if faults:
            if not report.failed or faults[0] not in str(report.longrepr):
                report.longrepr = faults[0]
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
            faults.clear()
