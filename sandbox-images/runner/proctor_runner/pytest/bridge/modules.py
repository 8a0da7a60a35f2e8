"""Stand-ins for the submission's modules, and the import hook that supplies them."""

from __future__ import annotations

import builtins
import dis
import importlib.util
import os
import stat
import sys
import types
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Iterable, Iterator, Mapping, Sequence

from .encoding.catalog import DESCRIPTIVE, is_special
from .guard import Guard
from .judge import Judge
from .standins import is_stand_in

# What pytest and unittest look for in a module.
_RUNNER_NAMES = frozenset(
    f"{step}{scope}" for step in ("setup_", "teardown_") for scope in ("module", "function")
).union({"setUpModule", "tearDownModule", "load_tests", "collect_ignore", "collect_ignore_glob"})
_NOSE_NAMES = ("setup", "teardown")
_NEVER_STARRED = frozenset({"unittest", "mock", *_NOSE_NAMES, *vars(builtins)})
_STAR = {dis.opmap[name] for name in ("IMPORT_STAR", "CALL_INTRINSIC_1") if name in dis.opmap}


def _is_reserved(name: str) -> bool:
    return name in _RUNNER_NAMES or name.startswith(("pytest", "_pytest")) or is_special(name)


def _is_placeholder(path: str) -> bool:
    try:
        return stat.S_IMODE(os.lstat(path).st_mode) == 0
    except OSError:
        return False


class StandInModule(types.ModuleType):
    __slots__ = ("__finder__", "__remote__")

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        """`mock.patch` and `monkeypatch` look here for what to put back."""
        return _Variables(self)

    def __getattr__(self, name: str) -> Any:
        caller = sys._getframe(1)
        if name == "__all__" and caller.f_code.co_code[caller.f_lasti] in _STAR:
            return _starred(self, caller.f_globals)
        by_pytest = name in _NOSE_NAMES and caller.f_globals.get("__name__", "").startswith("_pytest")
        if by_pytest or (_is_reserved(name) and name not in DESCRIPTIVE):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        finder: Finder = self.__finder__
        if finder.leads_to_trusted(name, _local(self).get("__path__", ())):
            return importlib.import_module(f"{self.__name__}.{name}")
        if caller.f_code.co_code[caller.f_lasti] in _STAR and _is_library_module(self, name):
            return sys.modules[name]
        value = finder.judge.member(self.__remote__, name)
        return finder.by_remote.get(id(value), value)

    def __setattr__(self, name: str, value: object) -> None:
        if is_special(name):
            super().__setattr__(name, value)
        elif isinstance(value, types.ModuleType) and value.__name__ == f"{self.__name__}.{name}":
            # The import system binds a submodule to its package. The subject has bound its own.
            if not isinstance(value, StandInModule):
                super().__setattr__(name, value)
        else:
            self.__finder__.judge.request("setattr", self.__remote__, name, value)

    def __delattr__(self, name: str) -> None:
        self.__finder__.judge.request("delattr", self.__remote__, name)

    def __dir__(self) -> list[str]:
        return _names(self.__finder__.judge.request("dir", self.__remote__))


class _Variables(Mapping[str, Any]):
    def __init__(self, module: StandInModule) -> None:
        self._module = module

    def __getitem__(self, name: str) -> Any:
        try:
            return _local(self._module)[name] if is_special(name) else getattr(self._module, name)
        except AttributeError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*_local(self._module), *dir(self._module)]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _local(module: types.ModuleType) -> dict[str, Any]:
    variables: dict[str, Any] = vars(types.ModuleType)["__dict__"].__get__(module)
    return variables


def _names(offered: Iterable[object]) -> list[str]:
    return [name for name in offered if type(name) is str and not _is_reserved(name)]


def _starred(module: StandInModule, importer: dict[str, Any]) -> list[str]:
    """A star import adds names. It replaces none that the tests or Python defined."""
    offered = _names(module.__finder__.judge.request("public", module.__remote__))
    taken = {name for name, value in importer.items() if not is_stand_in(value)}
    return [name for name in offered if name not in _NEVER_STARRED and name not in taken]


def _is_library_module(module: StandInModule, name: str) -> bool:
    """Tests that rely on the submission's `import math` get this process's."""
    known = sys.modules.get(name)
    if known is None or isinstance(known, StandInModule):
        return False
    return type(module.__finder__.judge.request("getattr", module.__remote__, name)).__name__ == "module"


class Finder:
    def __init__(
        self, judge: Judge, guard: Guard, workdir: str, own_names: Iterable[str], trusted: Iterable[str]
    ) -> None:
        self.judge = judge
        self.by_remote: dict[int, StandInModule] = {}
        self._imported: dict[str, StandInModule] = {}
        self._guard = guard
        self._tree = os.path.join(workdir, "")
        self._own_names = frozenset(own_names)
        self._trusted: set[str] = set()
        for path in (self._tree + path[:-3] for path in trusted if path.endswith(".py")):
            while path not in self._trusted and path.startswith(self._tree):
                self._trusted.add(path)
                path = os.path.dirname(path)

    def put_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def leads_to_trusted(self, name: str, folders: Iterable[str]) -> bool:
        return any(f"{folder}/{name}" in self._trusted for folder in folders)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        folders = list(sys.path if path is None else path)
        in_tree = [folder for folder in folders if self._in_tree(folder)]
        own = name.partition(".")[0] in self._own_names
        # A file of the tests' own wins over whatever the submission puts before it.
        for folder in in_tree:
            for file in (f"{folder}/{last}/__init__.py", f"{folder}/{last}.py"):
                if os.path.isfile(file) and not _is_placeholder(file):
                    found = self._search(name, path, target)
                    if found and not _is_placeholder(found.origin or "") and not self._is_foreign(found):
                        return found
                    return importlib.util.spec_from_file_location(name, file)
        try:
            found = self._search(name, path, target)
        except PermissionError:
            # An editable install's finder, which looked in the subject's folder.
            return self._stand_in(name, None) if own else None
        if found is None:
            return self._stand_in(name, None) if isinstance(sys.modules.get(parent), StandInModule) else None
        if _is_placeholder(found.origin or "") or self._is_foreign(found):
            if own or (parent and last in self._own_names):
                return self._stand_in(name, found)
            outside = [folder for folder in folders if not self._in_tree(folder) and not self._guard.is_foreign(folder)]
            found = PathFinder.find_spec(name, outside)
            if found is None or self._is_foreign(found):
                raise ModuleNotFoundError(f"No module named {name!r} among the task's own", name=name)
        if name == "numpy.random":
            self._follow_seed(found)
        return found

    def create_module(self, spec: ModuleSpec) -> StandInModule:
        module = StandInModule(spec.name)
        module.__finder__ = self
        del _local(module)["__doc__"]
        return module

    def exec_module(self, module: Any) -> None:
        folders = tuple(os.path.relpath(folder, self._tree) for folder in sys.path if self._in_tree(folder))
        again = any(known is module for known in self.by_remote.values())
        self._forget_removed()
        remote, is_package, errors = self.judge.request("import", module.__name__, folders, again)
        if not is_stand_in(remote):
            self.judge.fail("the submission's module is not an object of its own")
        module.__remote__ = remote
        if is_package is True and "__path__" not in _local(module):
            module.__path__ = []
        self.by_remote[id(remote)] = self._imported[module.__name__] = module
        self.judge.remote_numbers[id(module)] = self.judge.remote_numbers[id(remote)]
        self.judge.kept.append(module)
        self.judge.aliases.narrow(errors)

    def _forget_removed(self) -> None:
        """Tests take a module out of `sys.modules` to start it afresh, so its state must go in the subject too."""
        removed = tuple(name for name, module in self._imported.items() if sys.modules.get(name) is not module)
        for name in removed:
            del self._imported[name]
        if removed:
            self.judge.request("forget", removed, tuple(self._imported))

    def _search(self, name: str, path: Sequence[str] | None, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                found = finder.find_spec(name, path, target)
                if found:
                    return found
        return None

    def _stand_in(self, name: str, found: ModuleSpec | None) -> ModuleSpec:
        local = found if found and self._in_tree(found.origin or "/") else None
        spec = ModuleSpec(name, self, origin=local and local.origin)  # type: ignore[arg-type]
        if local:
            spec.has_location = True
            spec.submodule_search_locations = local.submodule_search_locations
        return spec

    def _is_foreign(self, spec: ModuleSpec) -> bool:
        return bool(spec.has_location and spec.origin and self._guard.is_the_subjects(spec.origin))

    def _in_tree(self, path: str) -> bool:
        return isinstance(path, str) and f"{os.path.abspath(path)}/".startswith(self._tree)

    def _follow_seed(self, spec: ModuleSpec) -> None:
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_follow(module: types.ModuleType) -> None:
            execute(module)
            self.judge.surroundings.follow_seed(module)

        loader.exec_module = execute_and_follow
