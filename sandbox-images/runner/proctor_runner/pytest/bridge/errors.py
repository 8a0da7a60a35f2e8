"""Takes exceptions apart, and rebuilds them without running any of the sender's code."""

from __future__ import annotations

import contextlib
from typing import Any

from .standins import StandIn

_ATTRIBUTES = (
    *("__cause__", "filename", "filename2", "name", "path", "msg", "lineno", "offset", "text"),
    *("doc", "pos", "colno", "pattern", "message", "argument_name"),
)


def split(error: Exception) -> list[Any]:
    """Its arguments, and then the names and values of its attributes."""
    args = tuple(error.args)
    if any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__):
        group: Any = error
        args = group.message, tuple(group.exceptions)
    parts: list[Any] = [args]
    for name in _ATTRIBUTES:
        with contextlib.suppress(Exception):
            value = object.__getattribute__(error, name)
            if type(value) in (str, bytes, int) or isinstance(value, Exception):
                parts += name, value
    return parts


def join(kind: type, args: tuple[Any, ...], attributes: list[Any]) -> Exception:
    if not issubclass(kind, Exception) or type(args) is not tuple:
        raise ValueError("an error is not an Exception")
    base: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins" and _is_real(base))
    try:
        error: Exception = base.__new__(kind, *args)
    except TypeError:
        error = Exception.__new__(kind)
    with contextlib.suppress(Exception):
        base.__init__(error, *args)
    object.__setattr__(error, "args", args)
    for name, value in zip(attributes[::2], attributes[1::2]):
        if name not in _ATTRIBUTES:
            raise ValueError("an error has an unlisted attribute")
        with contextlib.suppress(AttributeError):
            object.__setattr__(error, name, value)
    return error


class _Alias(type):
    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.__bases__[0]

    def __hash__(cls) -> int:
        return hash(cls.__bases__[0])


class Aliases:
    """With `Error = Exception` in a submission, `pytest.raises(Error)` must not catch the tests' own errors.

    So such a class arrives as a subclass, which only the errors that come from the subject belong to.
    """

    def __init__(self) -> None:
        self._narrow: dict[type, type] = {}
        self._mixed: dict[tuple[int, ...], type] = {}

    def narrow(self, value: Any) -> Any:
        if type(value) is type and issubclass(value, Exception):
            if value not in self._narrow:
                self._narrow[value] = _Alias(value.__name__, (value,), {})
            return self._narrow[value]
        if type(value) is tuple and value and type(value[0]) is not int and type in map(type, value):
            return tuple(self.narrow(item) if type(item) is type else item for item in value)
        return value

    def widen(self, value: Any) -> Any:
        return value.__bases__[0] if type(value) is _Alias else value

    def class_for(self, kind: type) -> type:
        """The class to give an error from the subject."""
        if not self._narrow or type(kind) is not type:
            return kind
        aliases = [self._narrow[base] for base in kind.__mro__ if base in self._narrow]
        key = (id(kind), *map(id, aliases))
        if aliases and key not in self._mixed:
            own = self._narrow.get(kind) or _Alias(kind.__name__, (kind,), {})
            self._mixed[key] = _Alias(kind.__name__, (own, *(alias for alias in aliases if alias is not own)), {})
        return self._mixed.get(key, kind)


def _is_real(kind: type) -> bool:
    return issubclass(kind, Exception) and not issubclass(kind, StandIn) and type(kind) is type
