"""Imports pytest without the libraries that it loads at once and a graded run does not use."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .. import memos
from ..events import Events

if TYPE_CHECKING:
    from .session import Session

OLDEST_PYTEST = 6
# Only coloured output needs pygments, and only a distribution's description needs the e-mail parser.
_DEFERRED = {
    "pygments": ("", ".formatters.terminal", ".lexer", ".lexers.diff", ".lexers.python"),
    "importlib.metadata": ("._adapters",),
}


class _Deferred(ModuleType):
    """Stands in for a module while pytest is imported. Whatever is taken from it imports the real one when called."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def real() -> Any:
            return getattr(importlib.import_module(self.__name__), name)

        return (lambda *args, **named: real()(*args, **named)) if sys.modules.get(self.__name__) is self else real()


def import_pytest() -> None:
    """Leaves `sys.modules` free of stand-ins, so a task's own imports get the real modules."""
    names = [top + part for top, parts in _DEFERRED.items() if top not in sys.modules for part in parts]
    stand_ins: dict[str, Any] = {name: _Deferred(name) for name in names}
    # Loading OpenSSL is slow, and the interpreter's own hashes serve for test ids.
    lean_hashes = "hashlib" not in sys.modules and not {"_sha256", "_sha2"}.isdisjoint(sys.builtin_module_names)
    if lean_hashes:
        stand_ins["_hashlib"] = None
    sys.modules.update(stand_ins)
    vars(dataclasses)["exec"] = memos.execute
    try:
        importlib.import_module("pytest")
    finally:
        del vars(dataclasses)["exec"]
        for name in (*stand_ins, *["hashlib"] * lean_hashes):
            sys.modules.pop(name, None)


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
