"""Builds and runs the cargo tests that the given files define."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from typing import Any, TypedDict

from ..events import Events
from ..job import Job
from . import cache, doctests, libtest, reuse, tools
from .build import Binary, Builder, capture
from .targets import Target, all_targets, that_count

# Tells the probes in a checked change whose tests are running.
_TARGET_VARIABLE = "PROCTOR_TEST_TARGET"


class Params(TypedDict):
    """`service/verifier/cargo` is the other end."""

    run: list[str]
    args: list[str]
    # The files whose tests are wanted, and those that no agent can edit.
    files: list[str]
    trusted: list[str]
    # If given, no other test is run.
    ids: list[str] | None
    harnessless: list[list[str]]
    include_ignored: bool
    doctests: bool
    examples: bool
    examples_must_build: bool
    # Whether there is memory to spare for the compiler's incremental state.
    incremental: bool


class _CannotBuildError(Exception):
    pass


def preload() -> None:
    """Importing this module is all that every container needs."""


def warm_up() -> None:
    tools.warm_up()


def run(job: Job) -> int:
    events = Events(job.events_fd, job.params["nonce"])
    try:
        complete = _Run(job, events).test_all()
    except _CannotBuildError as error:
        events.build_failed(str(error))
        print(error, file=sys.stderr, flush=True)
        complete = True
    if complete:
        events.finish()
    return 1


class _Run:
    def __init__(self, job: Job, events: Events) -> None:
        self._workdir = job.workdir
        self._params: Params = job.params
        self._events = events
        self._files = set(self._params["files"])
        self._scratch = tempfile.mkdtemp()
        args = self._params["args"]
        at = args.index("--") if "--" in args else len(args)
        self._cargo_args = args[:at]
        self._test_args = libtest.without_output_options(args[at + 1 :])

    def test_all(self) -> bool:
        """Whether every test that was built ran to its end."""
        os.environ.update(CARGO_NET_OFFLINE="true", CARGO_INCREMENTAL="0", CARGO_TERM_COLOR="never")
        rustc = _ask(os.environ.get("RUSTC", "rustc"), "-vV")
        self._events.tools(rustc=rustc.split()[1], cargo=_ask("cargo", "-V").split()[1])
        metadata = json.loads(_ask("cargo", "metadata", "--no-deps", "--format-version=1"))
        # What `setup` built is of use only under the settings that it was built with.
        if not os.path.isdir(metadata["target_directory"]):
            os.environ.setdefault("CARGO_PROFILE_DEV_DEBUG", "0")
            os.environ.setdefault("CARGO_PROFILE_TEST_DEBUG", "0")
        host = re.findall(r"^host: (.*)", rustc, re.MULTILINE)[0]
        builder = Builder(metadata, self._cargo_args, host, self._scratch, self._events)
        if self._params["incremental"]:
            builder.build_with(cache.lend(self._scratch))
        targets = self._targets(metadata)
        reuse.restore_times(metadata, set(self._params["trusted"]))
        binaries = builder.build([each for each in targets if each.kind != "doc"], named=bool(self._params["run"]))
        if binaries and self._params["examples"]:
            errors = builder.build_examples()
            if errors and self._params["examples_must_build"]:
                self._events.build_failed(errors, "examples")
        complete = True
        for target, binary in sorted(binaries.items()):
            print(f"Running {target.id}", flush=True)
            binary.env[_TARGET_VARIABLE] = target.id
            fault = self._test(target, binary, metadata["workspace_root"])
            if fault:
                self._events.note(f"{target.id} {fault}")
                complete = False
        for target in (each for each in targets if each.kind == "doc"):
            self._test_documentation(target, builder, metadata["workspace_root"])
        return complete

    def _targets(self, metadata: dict[str, Any]) -> list[Target]:
        targets = all_targets(metadata, self._workdir, self._params["harnessless"])
        entries = self._params["run"]
        for entry in entries:
            if not any(target.answers_to(entry) for target in targets):
                known = ", ".join(target.id for target in targets)
                raise _CannotBuildError(f"`run` names {entry!r}, which is not one of the targets: {known}")
        if entries:
            return [target for target in targets if any(map(target.answers_to, entries))]
        chosen = that_count([target for target in targets if target.kind != "doc"], self._files)
        chosen += [target for target in targets if target.kind == "doc" and self._params["doctests"]]
        if not chosen:
            self._events.note("cargo has no test target in the files from hidden/ or under `protected`")
        return [target for target in chosen if self._wanted(target) != []]

    def _wanted(self, target: Target) -> list[str] | None:
        """The names of the target's tests that are to run, or None for all."""
        ids, prefix = self._params["ids"], f"{target.id}::"
        return None if ids is None else [each[len(prefix) :] for each in ids if each.startswith(prefix)]

    def _test(self, target: Target, binary: Binary, workspace_root: str) -> str | None:
        """Reports the target's tests, and says what went wrong if they did not all run."""
        if not target.harness:
            status = subprocess.run([binary.path, *self._test_args], cwd=binary.folder, env=binary.env).returncode
            result = ("failed", f"exited with {status}") if status else ("passed", None)
            self._events.test(f"{target.id}::main", result[0], [target.root], result[1])
            return None
        listed = libtest.list_tests(binary, self._test_args)
        if listed is None:
            return "did not list its tests"
        files = {name: self._tree_file(source, workspace_root) or target.root for name, source in listed.items()}
        names = {name for name, file in files.items() if file in self._files}.intersection(
            self._wanted(target) or listed
        )
        if not names:
            return None
        args = self._test_args if len(names) == len(listed) else libtest.only(names, self._test_args)
        if self._params["include_ignored"] and not {"--ignored", "--include-ignored"} & set(args):
            args = ["--include-ignored", *args]
        done = libtest.run_tests(binary, args, names)
        for name, (found, message) in done.results.items():
            self._events.test(f"{target.id}::{name}", found, [files[name]], message)
        return done.fault

    def _test_documentation(self, target: Target, builder: Builder, workspace_root: str) -> None:
        wanted = self._wanted(target)
        builder.build_with({_TARGET_VARIABLE: target.id})
        done = builder.run_doctests(target, self._test_args if wanted is None else doctests.filters(wanted))
        print(f"Running {target.id}\n{done.stdout}", flush=True)
        if "test result: " not in done.stdout:
            self._events.build_failed(done.stderr, target.id)
        for test in doctests.read(done.stdout):
            file = self._tree_file(test.file, workspace_root) or target.root
            if file in self._files:
                self._events.test(f"{target.id}::{test.name}", test.status, [file], test.message)

    def _tree_file(self, source: str | None, workspace_root: str) -> str | None:
        """None for a test that a dependency's macro or a build script wrote."""
        if not source:
            return None
        path = os.path.relpath(os.path.join(workspace_root, source), self._workdir)
        generated = re.search(r"(^|/)target/.*/out/", path)
        return None if path.startswith("../") or generated or not os.path.isfile(path) else path


def _ask(*command: str) -> str:
    try:
        done = capture(list(command))
    except OSError as error:
        raise _CannotBuildError(f"the image cannot run {command[0]}: {error}") from error
    if done.returncode != 0:
        raise _CannotBuildError(f"`{' '.join(command)}` failed: {done.stderr}")
    return done.stdout
