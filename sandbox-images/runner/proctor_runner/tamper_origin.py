"""Tells the submission's code from the task's and the image's."""

from __future__ import annotations

import builtins
import functools
import os
import sys
from types import CodeType, FunctionType, MethodType
from typing import Any, Iterable

# The checks run while tests mock built-ins and while a submission may have rigged them, so they keep their own.
PRISTINE_BUILTINS: Any = dict(vars(builtins))
__builtins__ = PRISTINE_BUILTINS

_HEAP_TYPE = 1 << 9


class Origin:
    def __init__(self, workdir: str, trusted: Iterable[str]) -> None:
        """Call it while the tree is off the path."""
        self._tree = os.path.join(workdir, "")
        self.image_path = [entry for entry in sys.path if os.path.isabs(entry)]
        self._image = tuple(os.path.join(entry, "") for entry in self.image_path)
        # From each trusted file's full path to its path in the tree.
        self.trusted = {self._tree + path: path for path in trusted}

    def is_submitted_file(self, path: object) -> bool:
        if type(path) is not str or path in self.trusted:
            return False
        return path.startswith(self._tree) and not path.startswith(self._tree_installs())

    def is_submitted_code(self, code: CodeType, namespace: dict[str, Any]) -> bool:
        """Code that was compiled from a string belongs to the module that it runs in, or else to the submission."""
        for path in (code.co_filename, namespace.get("__file__")):
            if self.is_submitted_file(path):
                return True
            if type(path) is str and (path in self.trusted or path.startswith(("/", "<frozen "))):
                return False
        return True

    def is_submitted_class(self, kind: type) -> bool:
        if not kind.__flags__ & _HEAP_TYPE:
            return False
        module = sys.modules.get(kind.__module__)
        return self.is_submitted_file(getattr(module, "__dict__", {}).get("__file__"))

    def is_submitted(self, value: Any) -> bool:
        """Whether using this function, class or object runs the submission's code."""
        value = unwrapped(value)
        if type(value) is FunctionType:
            return self.is_submitted_code(value.__code__, value.__globals__)
        return self.is_submitted_class(value if issubclass(type(value), type) else type(value))

    def _tree_installs(self) -> tuple[str, ...]:
        return tuple(folder for folder in self._image if folder.startswith(self._tree))


def unwrapped(value: Any) -> Any:
    """The function inside a method, property or partial application."""
    while True:
        kind = type(value)
        if kind in (MethodType, staticmethod, classmethod):
            value = value.__func__
        elif kind in (functools.partial, functools.partialmethod):
            value = value.func
        elif kind is property:
            value = value.fget
        else:
            return value
