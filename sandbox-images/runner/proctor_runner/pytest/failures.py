"""Short, cheap descriptions of failures. pytest's own parse every file in a traceback, at tens of milliseconds each."""

from __future__ import annotations

import os
import traceback
from types import TracebackType
from typing import Any

import pluggy
import pytest

_FRAMES = 8
_LENGTH = 2000
_RUNNER_FOLDERS = (
    os.path.join(os.path.dirname(os.path.dirname(pytest.__file__)), "_pytest", ""),
    os.path.join(os.path.dirname(pluggy.__file__), ""),
    os.path.join(os.path.dirname(__file__), "bridge", ""),
    "<frozen importlib",
)


def describe(error: BaseException, trace: TracebackType | None) -> str:
    """The exception, and then the innermost places that it passed through."""
    places = [
        f"\n  at {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(trace)
        if not frame.f_code.co_filename.startswith(_RUNNER_FOLDERS) and "__unittest" not in frame.f_globals
    ]
    return _summary(error)[:_LENGTH] + "".join(reversed(places[-_FRAMES:]))


def repr_failure(_node: Any, excinfo: Any, style: object = None) -> str:
    """Stands in for `Node._repr_failure_py`."""
    return describe(excinfo.value, excinfo.tb)


def _summary(error: BaseException) -> str:
    kind = type(error).__name__
    if isinstance(error, pytest.FixtureLookupError):
        return error.msg or f"fixture {error.argname!r} not found"
    try:
        return f"{kind}: {error}"
    except Exception:
        return kind
