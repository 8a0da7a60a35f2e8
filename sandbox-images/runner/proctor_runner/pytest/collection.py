"""A pytest plugin that collects only the files whose tests count, so an agent's own tests are never imported."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Iterable

import pytest
from _pytest.pathlib import fnmatch_ex

_NEVER_TESTS = ("conftest.py", "__init__.py")


class Collection:
    def __init__(self, workdir: str, files: Iterable[str], run: list[str], as_configured: bool) -> None:
        """`as_configured` leaves it to the project's `testpaths` where pytest looks for `files`."""
        self._workdir = workdir
        self._has_places = bool(run) or as_configured
        self._files = [os.path.join(workdir, path) for path in files]
        self._wanted: set[str] = set()
        for path in self._files + [os.path.normpath(os.path.join(workdir, entry.partition("::")[0])) for entry in run]:
            while path not in self._wanted:
                self._wanted.add(path)
                path = os.path.dirname(path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        if self._has_places:
            return
        config = session.config
        modules = [path for path in self._files if path.endswith(".py") and os.path.basename(path) not in _NEVER_TESTS]
        patterns = config.getini("python_files")
        named_as_tests = any(fnmatch_ex(pattern, Path(path)) for path in modules for pattern in patterns)
        # The whole tree rather than `testpaths`, since hidden tests may be laid anywhere.
        config.args = [self._workdir] if named_as_tests or not modules else modules
        config.option.pyargs = False

    def _ignores(self, path: str) -> bool | None:
        """None leaves the choice to pytest, which applies `collect_ignore` and `--ignore`."""
        # Before pytest 8, a package's fixtures need its `__init__.py` to be collected.
        package = os.path.dirname(path) if path.endswith("/__init__.py") else None
        return None if path in self._wanted or package in self._wanted else True

    if pytest.__version__.startswith("6."):

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: Any) -> bool | None:
            return self._ignores(str(path))

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:  # type: ignore[misc]
            return self._ignores(str(collection_path))
