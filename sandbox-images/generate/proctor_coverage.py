"""A pytest plugin that writes `path:line` to descriptor 3 for each line of the project that a test ran."""

from __future__ import annotations

import collections
import os
import sys
import threading
from types import FrameType
from typing import Any, Generator

import pytest

# More cases of one function seldom reach another line, and tracing them is slow.
_CASES = 200
_TOP = os.path.join(os.getcwd(), "")
_paths: dict[str, str | None] = {}
_seen: set[tuple[str, int]] = set()


def _on_call(frame: FrameType, _event: str, _argument: object) -> Any:
    name = frame.f_code.co_filename
    if name not in _paths:
        real = os.path.realpath(name)
        _paths[name] = real[len(_TOP) :] if real.startswith(_TOP) else None
    return _on_line if _paths[name] else None


def _on_line(frame: FrameType, _event: str, _argument: object) -> Any:
    _seen.add((frame.f_code.co_filename, frame.f_lineno))
    return _on_line


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    cases = collections.defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    items[:] = [item for group in cases.values() for item in group[:: -(-len(group) // _CASES)]]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Generator[None, None, None]:
    threading.settrace(_on_call)
    sys.settrace(_on_call)
    yield
    sys.settrace(None)


def pytest_sessionfinish() -> None:
    with open(3, "w", encoding="utf-8", errors="replace", closefd=False) as report:
        report.writelines(f"{_paths[name]}:{line}\n" for name, line in list(_seen))
