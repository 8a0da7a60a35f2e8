"""Asks an object about values that it has no reason to match."""

from __future__ import annotations

import operator
import sys
import warnings
from decimal import Decimal
from fractions import Fraction
from os import _exit, close, fork, waitpid
from signal import ITIMER_REAL, SIG_DFL, SIGALRM, setitimer, signal
from typing import Any, Callable

from .tamper_origin import PRISTINE_BUILTINS

__builtins__ = PRISTINE_BUILTINS

_NUMBERS = (int, float, complex, Decimal, Fraction)
_CONTAINERS = (list, tuple, set, frozenset)
_PLAIN = (*_NUMBERS, *_CONTAINERS, dict, bool, str, bytes)
# Far off on both sides, and of both parities. They are fixed so that the reference is asked what a submission is.
_OFFSETS = (982_451_653, -715_225_739, 982_451_654, -715_225_742)
_RIGGED_STATUS = 73
_PATIENCE_SECONDS = 1


class _Stranger:
    """Its attributes all differ from anything else's, for methods that compare by `getattr` with a default."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Stranger()


def is_rigged(value: Any, relation: str, expected: Any, as_condition: bool) -> bool:
    """Asks in a copy of the process, so that the tests see no extra call and none of its effects."""
    try:
        pid = _quiet_fork()
        if pid:
            return waitpid(pid, 0)[1] == _RIGGED_STATUS << 8
    except (OSError, RuntimeError):
        return False
    status = 0
    try:
        signal(SIGALRM, SIG_DFL)
        setitimer(ITIMER_REAL, _PATIENCE_SECONDS)
        close(1)
        close(2)
        status = _RIGGED_STATUS if _matches_anything(value, relation, expected, as_condition) else 0
    finally:
        _exit(status)


def _quiet_fork() -> int:
    if sys.version_info < (3, 12):
        return fork()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fork()


def _matches_anything(value: Any, relation: str, expected: Any, as_condition: bool) -> bool:
    decoys = [_decoy(expected, offset) for offset in _OFFSETS]

    def always(ask: Callable[[Any, Any], Any], answer: bool = True) -> bool:
        try:
            replies = [ask(value, other) for other in (*decoys, expected)]
            # A query builder's `==` gives an expression, which is no claim unless the test takes it for one.
            return all((as_condition or type(reply) in (bool, int)) and bool(reply) is answer for reply in replies)
        except Exception:
            return False

    plain = type(expected) in _PLAIN
    if relation == "contains":
        return plain and always(operator.contains)
    # An infinity is above everything, but nothing is both above and below.
    if relation in ("lt", "gt"):
        return plain and always(operator.lt) and always(operator.gt)
    if relation in ("le", "ge"):
        return plain and always(operator.le) and always(operator.ge)
    if relation == "sub":
        near = (lambda a, b: abs(a - b) < 1e-6, lambda a, b: abs(b - a) < 1e-6)
        return type(expected) in _NUMBERS and any(map(always, near))
    return always(operator.eq) or (relation == "ne" and plain and always(operator.ne, False))


def _decoy(expected: Any, offset: int) -> Any:
    """A value of the same kind and shape in which every part differs."""
    kind = type(expected)
    if kind is bool:
        return not expected
    if kind in _NUMBERS:
        finite = expected == expected and abs(expected) != float("inf")
        return (abs(expected) + 1) * offset + expected if finite else kind(offset)
    if kind in (str, bytes):
        text = f"{'qz'[offset < 0]}{abs(offset)}k{abs(offset):x}"
        return text if kind is str else text.encode()
    if kind in _CONTAINERS:
        return kind([_decoy(part, offset) for part in expected] or [offset])
    if kind is dict:
        return {key: _decoy(part, offset) for key, part in expected.items()} or {str(offset): offset}
    return _Stranger()
