"""What one side may ask the other to do with an object."""

from __future__ import annotations

import copy
import inspect
import types
from typing import Any, Callable

from .awaiting import Tasks
from .encoding.catalog import SPECIALS, is_special


class Operations:
    def __init__(self) -> None:
        self.tasks = Tasks()
        self._methods: dict[object, object] = {}
        self.table: dict[str, Callable[..., Any]] = {
            "call": self.call,
            "special": self.special,
            "getattr": self.read,
            "setattr": self.write,
            "delattr": self.delete,
            "vars": self.variables,
            "dir": lambda target: tuple(name for name in dir(target) if self.shows(target, name)),
            "copy": lambda target, deep: copy.deepcopy(target) if deep else copy.copy(target),
            "members": tuple,
            "item": lambda target, key: target[key],
            "is_a": isinstance,
            "signature": self.signature,
            "leave": self.leave,
            "start": self.tasks.start,
            "poll": self.tasks.poll,
            "cancel": self.tasks.cancel,
        }

    def shows(self, target: object, name: str) -> bool:
        return True

    def call(self, target: Any, count: int, *rest: Any) -> Any:
        if len(rest) == count:
            return target(*rest)
        return target(*rest[:count], **dict(zip(rest[count::2], rest[count + 1 :: 2])))

    def special(self, target: object, name: str, *args: Any) -> Any:
        if name not in SPECIALS or name == "__get__":
            raise TypeError(f"{name} is not forwarded")
        kind = type(target)
        method = next((vars(holder)[name] for holder in kind.__mro__ if name in vars(holder)), None)
        if method is None:
            raise TypeError(f"{kind.__name__!r} object has no {name}")
        bind = getattr(type(method), "__get__", None)
        return (bind(method, target, kind) if bind else method)(*args)

    def leave(self, target: object, name: str, error: Exception | None) -> Any:
        return self.special(target, name, None if error is None else type(error), error, None)

    def read(self, target: object, name: str) -> Any:
        value = getattr(target, name)
        # Whatever crosses by reference is kept for good, so each method is bound only once.
        if type(value) is types.MethodType:
            return self._methods.setdefault((id(value.__self__), id(value.__func__)), value)
        if type(value) is types.BuiltinMethodType and value.__self__ is target:
            return self._methods.setdefault((id(target), value.__name__), value)
        return value

    def write(self, target: object, name: str, value: object) -> None:
        setattr(target, name, value)

    def delete(self, target: object, name: str) -> None:
        delattr(target, name)

    def variables(self, target: Any) -> dict[str, Any]:
        return {name: v for name, v in target.__dict__.items() if not is_special(name) and self.shows(target, name)}

    def signature(self, target: Any) -> tuple[Any, ...]:
        return tuple(
            (each.name, int(each.kind), *([] if each.default is each.empty else [self.default(each.default)]))
            for each in inspect.signature(target).parameters.values()
        )

    def default(self, value: object) -> object:
        return value
