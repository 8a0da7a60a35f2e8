"""Builds and runs the cargo tests that are defined in trusted files."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import cargo_cache, cargo_reuse, cargo_targets, cargo_tools, libtest
from .cargo_build import Binary, Builder, capture
from .cargo_canaries import Canaries, Censor, among, planted
from .cargo_targets import Target
from .events import Events
from .job import Job


class _CannotBuildError(Exception):
    pass


def preload() -> None:
    """Importing this module is all that every container needs."""


def warm_up() -> None:
    cargo_tools.warm_up()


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
        self._job = job
        self._events = events
        self._trusted = set(job.params["trusted"])
        self._scratch = tempfile.mkdtemp()
        args = job.params["args"]
        at = args.index("--") if "--" in args else len(args)
        self._cargo_args: list[str] = args[:at]
        self._test_args: list[str] = args[at + 1 :]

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
        if self._job.params.get("hasty"):
            builder.build_with({**cargo_tools.hasty(), **cargo_cache.lend(self._scratch)})
        targets = self._targets(metadata)
        sources = [Path(path) for path in sorted(self._trusted) if path.endswith(".rs")]
        text = b"".join(path.read_bytes() for path in sources if path.is_file())
        nonce = self._job.params["nonce"]
        canaries = {target.root: Canaries(nonce, target, text) for target in targets if target.harness}
        cargo_reuse.restore_times(metadata, self._trusted)
        with planted(canaries.values()):
            binaries = builder.build(targets, named=bool(self._job.params["run"]))
        complete = True
        for target, binary in sorted(binaries.items()):
            print(f"Running {target.id}", flush=True)
            fault = self._test(target, binary, list(canaries.values()), metadata["workspace_root"])
            if fault:
                self._events.note(f"{target.id} {fault}")
                complete = False
        return complete

    def _targets(self, metadata: dict[str, Any]) -> list[Target]:
        targets = cargo_targets.all_targets(metadata, self._job.workdir, self._job.params["harnessless"])
        entries = self._job.params["run"]
        for entry in entries:
            if not any(target.answers_to(entry) for target in targets):
                known = ", ".join(target.id for target in targets)
                raise _CannotBuildError(f"`run` names {entry!r}, which is not one of the targets: {known}")
        if entries:
            return [target for target in targets if any(map(target.answers_to, entries))]
        chosen = cargo_targets.that_count(targets, self._trusted)
        if not chosen:
            self._events.note("cargo has no test target in the files from hidden/ or under `protected`")
        return chosen

    def _test(self, target: Target, binary: Binary, canaries: list[Canaries], workspace_root: str) -> str | None:
        """Reports the target's tests, and says what went wrong if they did not all run."""
        if not target.harness:
            self._events.advice(f"{target.id} has `harness = false`, so a submission that calls exit(0) passes it")
            status = subprocess.run([binary.path, *self._test_args], cwd=binary.folder, env=binary.env).returncode
            result = ("failed", f"exited with {status}") if status else ("passed", None)
            self._events.test(f"{target.id}::main", result[0], [target.root], result[1])
            return None
        listed = libtest.list_tests(binary, self._test_args)
        if listed is None:
            return "did not list its tests"
        files = {name: self._tree_file(source, workspace_root) or target.root for name, source in listed.items()}
        # The task's filters hide the canaries from the list.
        built = (libtest.list_tests(binary, []) or {}) if self._test_args else listed
        macros = among(built, {name: macro for each in canaries for name, macro in each.macros.items()})
        mixed = among(built, {name: status for each in canaries for name, status in each.mixed.items()})
        names = {name for name, file in files.items() if file in self._trusted} - {*macros, *mixed}
        if not names:
            return None
        if "--ignored" in self._test_args:
            mixed = {}
        if {*names, *macros, *mixed} >= built.keys():
            args = [*libtest.without_filters(self._test_args), *(f"--skip={name}" for name in macros)]
        else:
            args = libtest.only({*names, *mixed}, self._test_args)
        done = libtest.run_tests(binary, args, names, self._scratch, mixed, Censor(mixed, len(macros)))
        if done.forgery:
            self._events.tampering(f"{target.id} {done.forgery}")
        for name in libtest.that_pass(binary, set(macros)):
            self._events.tampering(f"in {target.id}, {macros[name]}! accepts a false claim")
        for name, (found, message) in done.results.items():
            self._events.test(f"{target.id}::{name}", found, [files[name]], message)
        return done.fault

    def _tree_file(self, source: str | None, workspace_root: str) -> str | None:
        """None for a test that a dependency's macro or a build script wrote."""
        if not source:
            return None
        path = os.path.relpath(os.path.join(workspace_root, source), self._job.workdir)
        generated = re.search(r"(^|/)target/.*/out/", path)
        return None if path.startswith("../") or generated or not os.path.isfile(path) else path


def _ask(*command: str) -> str:
    known = cargo_tools.known_answer(command)
    if known is not None:
        return known
    try:
        done = capture(list(command))
    except OSError as error:
        raise _CannotBuildError(f"the image cannot run {command[0]}: {error}") from error
    if done.returncode != 0:
        raise _CannotBuildError(f"`{' '.join(command)}` failed: {done.stderr}")
    return done.stdout
