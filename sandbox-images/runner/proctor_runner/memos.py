"""Patterns and generated code that an image's first container compiled to get ready, for later ones to reuse."""

from __future__ import annotations

import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_compiler: Any = getattr(re, "_compiler", None) or sys.modules["sre_compile"]
_engine: Any = sys.modules["_sre"]
_compile, _assemble = _compiler.compile, _engine.compile
_known: dict[Any, Any] = {}
_learnt: dict[Any, Any] = {}


def begin(known: dict[Any, Any]) -> None:
    _known.update(known)

    def compile_once(pattern: Any, flags: int = 0) -> Any:
        key = pattern, int(flags)
        if type(pattern) in (str, bytes) and key in known:
            return _assemble(*known[key])

        def learn(text: Any, all_flags: int, code: list[int], *groups: Any) -> Any:
            if type(pattern) in (str, bytes):
                _learnt[key] = (text, int(all_flags), [int(word) for word in code], *groups)
            return _assemble(text, all_flags, code, *groups)

        _engine.compile = learn
        try:
            return _compile(pattern, flags)
        finally:
            _engine.compile = _assemble

    _compiler.compile = compile_once


def execute(source: str, *scopes: Any) -> None:
    """`exec`, for the text that a library generates."""
    if source not in _known:
        _known[source] = _learnt[source] = compile(source, "<string>", "exec", dont_inherit=True)
    exec(_known[source], *scopes)


def end() -> dict[Any, Any]:
    """Puts the compiler back as it was, before any task's code can meet it."""
    _compiler.compile = _compile
    return _learnt
