"""Starts pytest in two steps: all that needs no task material, then the run itself."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.metadata
import sys
from pathlib import Path
from typing import Any, Callable, Generator, Sequence, TypedDict

import _pytest.assertion.rewrite
import _pytest.config
import _pytest.nodes
import _pytest.terminal
import pytest

from ..events import Events
from . import failures, options, tuning
from .collection import Collection
from .imports import Imports
from .reporter import Reporter

_CACHE_WRITERS = ("lfplugin", "nfplugin")


class Params(TypedDict):
    """`service/verifier/pytest` is the other end."""

    run: list[str]
    args: list[str]
    files: list[str]
    as_configured: bool


class Session:
    def __init__(self) -> None:
        # Read before any task material exists, so that no entry point can be planted.
        self._installed = [(dist, _plugin_modules(dist)) for dist in importlib.metadata.distributions()]
        self._config: Any = _pytest.config.get_config()
        # Their options stay known, so a project that sets them still runs.
        for name in ("stepwise", "pastebin", "debugging"):
            self._config.pluginmanager.set_blocked(name)
        tuning.apply()
        # The first parse compiles patterns and loads translations, which later ones reuse.
        self._config._parser.parse_known_args(options.ours("/"))

    def run(
        self,
        imports: Imports,
        params: Params,
        events: Events,
        more_plugins: Sequence[object] = (),
        conclude: Callable[[], None] = lambda: None,
    ) -> None:
        """Runs pytest, and returns only if it is cut short. `conclude` is called after the last test."""

        def finish() -> None:
            conclude()
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            events.finish()

        events.tools(pytest=pytest.__version__)
        # Collecting a large suite makes many objects and little garbage.
        gc.set_threshold(20_000)
        sys.dont_write_bytecode = True
        sys.argv = ["pytest"]
        open_streams(anew=True)
        workdir = imports.workdir
        collection = Collection(workdir, params["files"], params["run"], params["as_configured"])
        plugins = [collection, Reporter(workdir, events, finish), *more_plugins]
        config = self._config
        args = [*params["args"], *options.ours(workdir), *params["run"]]
        guard = _Guard(imports)
        try:
            for plugin in (guard, *plugins):
                config.pluginmanager.register(plugin)
            config.invocation_params = type(config.invocation_params)(args=tuple(args), plugins=None, dir=Path(workdir))
            self._parse(args, imports, self._load_plugins(imports, events))
            options.override(config.option)
            config.hook.pytest_cmdline_main(config=config)
            error = guard.usage_error
        except _pytest.config.ConftestImportFailure as failure:
            error = failure.__cause__ or failure
        except Exception as failure:
            error = failure
        if error is None:
            return
        cause = f"pytest could not start: {failures.describe(error, error.__traceback__)}"
        events.build_failed(cause)
        print(cause, file=sys.stderr)
        events.finish()

    def _load_plugins(self, imports: Imports, events: Events) -> list[Any]:
        """Imports the image's plugins while the tree is off the path, and gives their distributions."""
        offered = []
        for dist, modules in self._installed:
            if not all(map(imports.is_installed, modules)):
                events.note(f"the project's own pytest plugin is loaded only if `args` has -p {' -p '.join(modules)}")
            elif modules:
                offered.append(dist)
                for module in modules:
                    # pytest meets the same error and reports it, unless the project turns this plugin off.
                    with contextlib.suppress(Exception):
                        imports.load_pinned(module)
        return offered

    def _parse(self, args: list[str], imports: Imports, distributions: list[Any]) -> None:
        manager = self._config.pluginmanager
        consider_preparse = manager.consider_preparse
        load_entry_points = manager.load_setuptools_entrypoints
        real_distributions = importlib.metadata.distributions

        def show_only_the_image() -> None:
            importlib.metadata.distributions = lambda **_: distributions

        # The one point where the project's `addopts` are known and no plugin has acted on them yet.
        def before_plugins(all_args: list[str], **named: Any) -> None:
            importlib.metadata.distributions = real_distributions
            all_args[:] = options.without_disruptive(all_args)
            imports.admit_tree()
            consider_preparse(all_args, **named)

        def load_from_the_image(*group: Any, **name: Any) -> Any:
            show_only_the_image()
            try:
                return load_entry_points(*group, **name)
            finally:
                importlib.metadata.distributions = real_distributions

        manager.consider_preparse = before_plugins
        manager.load_setuptools_entrypoints = load_from_the_image
        # Saves pytest a search of every distribution for plugins to rewrite.
        show_only_the_image()
        manager.hook.pytest_cmdline_parse(pluginmanager=manager, args=args)


class _Guard:
    def __init__(self, imports: Imports) -> None:
        self._imports = imports
        self.usage_error: BaseException | None = None

    def pytest_load_initial_conftests(self) -> None:
        # The `pythonpath` setting has been applied by now.
        self._imports.forget_shadowed()

    def pytest_sessionstart(self, session: Any) -> None:
        for name in _CACHE_WRITERS:
            session.config.pluginmanager.set_blocked(name)

    def pytest_runtest_logstart(self) -> None:
        open_streams()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo and isinstance(outcome.excinfo[1], pytest.UsageError):
            self.usage_error = outcome.excinfo[1]


def open_streams(anew: bool = False) -> None:
    """Gives standard streams that accept any character, in place of ones that an earlier test closed."""
    for name, fd in (("stdout", 1), ("stderr", 2)):
        with contextlib.suppress(OSError):
            if anew or _is_closed(getattr(sys, name)):
                stream = open(fd, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
                setattr(sys, name, stream)


def _is_closed(stream: object) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except ValueError:
        return True


def _plugin_modules(dist: importlib.metadata.Distribution) -> list[str]:
    return [point.value.partition(":")[0].strip() for point in dist.entry_points if point.group == "pytest11"]
