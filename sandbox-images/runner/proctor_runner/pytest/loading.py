"""Imports pytest once for each container, and says so if the image has none that will do."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING

from ..events import Events

if TYPE_CHECKING:
    from .session import Session

OLDEST_PYTEST = 6


@functools.lru_cache(maxsize=None)
def session() -> Session:
    """The one that every run of this container starts from."""
    import pytest

    if int(pytest.__version__.partition(".")[0]) < OLDEST_PYTEST:
        raise ImportError(f"it has pytest {pytest.__version__}")
    from .session import Session

    return Session()


def session_or_finish(events: Events) -> Session:
    events.tools(python=sys.version.split()[0])
    try:
        return session()
    except Exception as error:
        events.build_failed(f"the image needs pytest {OLDEST_PYTEST} or later for {sys.executable}: {error}")
        events.finish()
