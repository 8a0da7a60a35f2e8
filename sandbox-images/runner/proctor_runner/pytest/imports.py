"""Makes the tree's code win over installed and already imported copies, without letting it replace the runner."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import PathFinder

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_RUNNER = frozenset({"pytest", "_pytest", "pluggy", "py", "unittest", "doctest", __name__.partition(".")[0]})
# The interpreter imports these before any script runs, so no project file ever takes their place.
_INTERPRETER = frozenset(
    {"__main__", "abc", "codecs", "encodings", "genericpath", "importlib", "io", "os", "posixpath", "site", "stat"}
).union(sys.builtin_module_names)


class Imports:
    def __init__(self, workdir: str) -> None:
        self.workdir = workdir
        self._pinned = set(_RUNNER | _INTERPRETER)
        self._editable: list[str] = []
        self._searched: set[str] = set()

    def shut_out_tree(self) -> None:
        """Takes the tree off the path, where an editable install may have put it, while pytest starts."""
        self._editable = [entry for entry in sys.path if entry and self._in_tree(entry)]
        sys.path[:] = [entry for entry in sys.path if not self._in_tree(entry)]
        importlib.invalidate_caches()

    def is_installed(self, module: str) -> bool:
        """Whether the image has a copy of its own, rather than a way into the tree. Ask while the tree is shut out."""
        spec = importlib.util.find_spec(module.partition(".")[0])
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return spec is not None and not any(place and self._in_tree(os.path.realpath(place)) for place in places)

    def load_pinned(self, module: str) -> None:
        """Imports a module that the tree may not replace."""
        importlib.import_module(module)
        self._pinned.add(module.partition(".")[0])

    def admit_tree(self) -> None:
        """Sets the path as `python -m pytest` has it, with a `src` layout's folder where an install would be."""
        given = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        src = os.path.join(self.workdir, "src")
        sources = [src] if os.path.isdir(src) and not os.path.exists(os.path.join(src, "__init__.py")) else []
        at = max((at + 1 for at, entry in enumerate(sys.path) if _is_standard(entry)), default=0)
        sys.path[at:at] = sources + self._editable
        sys.path[:] = dict.fromkeys([self.workdir, *given, *sys.path])
        # PYTHONPATH precedes the standard library, so a `src/types.py` on it would break every subprocess.
        shared = [folder for folder in sources if not _shadows_standard_library(folder)]
        if given or shared:
            os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(given + shared))
        self.forget_shadowed()

    def forget_shadowed(self) -> None:
        """Drops imported modules that a fresh interpreter would take from the tree. Their users keep the old copy."""
        folders = [entry for entry in sys.path if entry not in self._searched and self._in_tree(entry)]
        self._searched.update(folders)
        names = {name for folder in folders for name in _names_in(folder) if name in sys.modules} - self._pinned
        stale = {name for name in names if self._is_shadowed(name)}
        if stale:
            for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
                del sys.modules[name]

    def _is_shadowed(self, name: str) -> bool:
        spec = PathFinder.find_spec(name)
        if spec is None or spec.origin is None or not self._in_tree(spec.origin):
            return False
        loaded = getattr(sys.modules[name], "__file__", None)
        return not loaded or os.path.realpath(loaded) != os.path.realpath(spec.origin)

    def _in_tree(self, path: str) -> bool:
        inside = f"{os.path.abspath(path)}/".startswith(os.path.join(self.workdir, ""))
        return inside and "/site-packages" not in path


def _defines(folder: str, module: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, module + ending)) for ending in (".py", "/__init__.py"))


def _is_standard(entry: str) -> bool:
    return entry == _STANDARD_LIBRARY or entry.endswith("/lib-dynload")


def _shadows_standard_library(folder: str) -> bool:
    return any(_defines(folder, name) and _defines(_STANDARD_LIBRARY, name) for name in _names_in(folder))


def _names_in(folder: str) -> set[str]:
    try:
        return {entry.partition(".")[0] for entry in os.listdir(folder)}
    except OSError:
        return set()
