"""Builds test binaries, and learns from cargo how it would run each."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import time
from typing import Any, Iterator, NamedTuple

from ..events import Events
from . import cache
from .targets import Target, kind_of
from .tools import fast_linker

# Given to cargo as its runner. It notes the environment and folder beside the binary, and does not run it.
_RECORDER = 'cat /proc/$$/environ > "$1.environment" && pwd > "$1.folder"\n'
_NEEDS_FEATURES = re.compile(r"target `(.+?)` in package `(.+?)` requires the features: (.*)")
_FORMAT = "--message-format"
# `cargo build` and `cargo test --doc` refuse these.
_TEST_ONLY = ("--no-fail-fast", "--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets")
_CHOOSES_PACKAGES = re.compile(r"-p.*|--package(=.*)?|--workspace|--all")


class Binary(NamedTuple):
    path: str
    folder: str
    env: dict[str, str]


class _Attempt(NamedTuple):
    binaries: dict[Target, Binary]
    # Empty if the build succeeded.
    errors: str
    # The packages whose own code does not compile, as opposed to one of their tests.
    broken: set[str]


class Builder:
    def __init__(self, metadata: dict[str, Any], args: list[str], host: str, scratch: str, events: Events) -> None:
        self._default_members = set(metadata.get("workspace_default_members") or ())
        self._libraries = [
            each["src_path"] for one in metadata["packages"] for each in one["targets"] if kind_of(each) == "lib"
        ]
        self._has_examples = any(kind_of(each) == "example" for one in metadata["packages"] for each in one["targets"])
        pairs = zip(["", *args], args)
        self._args = [arg for before, arg in pairs if before != _FORMAT and not arg.startswith(_FORMAT)]
        self._events = events
        recorder = os.path.join(scratch, "recorder")
        with open(recorder, "w") as file:
            file.write(_RECORDER)
        chosen = re.findall(r"--target[= ](\S+)", " ".join(args))
        triples = [host, os.environ.get("CARGO_BUILD_TARGET", host), *chosen]
        self._build_env = {
            f"CARGO_TARGET_{re.sub('[-.]', '_', triple).upper()}_RUNNER": f"/bin/sh {recorder}" for triple in triples
        }
        self._build_env.update(fast_linker(scratch))

    def build_with(self, env: dict[str, str]) -> None:
        """Adds variables that the build sees and the tests do not."""
        self._build_env.update(env)

    def build(self, targets: list[Target], named: bool) -> dict[Target, Binary]:
        """Builds as many as compile, and reports the rest. `named` says that the task asked for each by name."""
        while targets:
            # Packages are chosen as a plain `cargo test` does, so features unify the same and `setup`'s work is reused.
            usual = all(target.package_id in self._default_members for target in targets)
            together = self._attempt(targets, [] if usual else ["--workspace"])
            lacking = None if named else _NEEDS_FEATURES.search(together.errors)
            rest = [target for target in targets if not lacking or (target.name, target.package) != lacking.group(1, 2)]
            if not lacking or rest == targets:
                if together.errors and self._drop_cache():
                    continue
                return self._one_by_one(targets, together) if together.errors else together.binaries
            self._events.note(f"{lacking[2]}::{lacking[1]} is not run unless `args` turns on {lacking[3]}")
            targets = rest
        return {}

    def build_examples(self) -> str:
        """Builds them as `cargo test` does, for the tests that run them, and gives any errors."""
        if not self._has_examples:
            return ""
        done = capture(["cargo", "build", "--examples", "--keep-going", *self._common_args()], self._build_env)
        errors = done.stderr if done.returncode else ""
        print(errors, end="", flush=True)
        return errors

    def run_doctests(self, target: Target, test_args: list[str]) -> subprocess.CompletedProcess[str]:
        # Cargo gives its runner to rustdoc too, and the recorder runs nothing.
        env = {name: value for name, value in self._build_env.items() if not name.endswith("_RUNNER")}
        chosen = any(_CHOOSES_PACKAGES.fullmatch(arg) for arg in self._args)
        packages = [] if chosen else [f"--package={target.package_id}"]
        return capture(["cargo", "test", "--doc", *packages, *self._common_args(), "--", *test_args], env)

    def _common_args(self) -> list[str]:
        return [arg for arg in self._args if arg not in (*_TEST_ONLY, "-q", "--quiet")]

    def _drop_cache(self) -> bool:
        """A compiler's fault or a full disk that only the cache caused must not fail a submission."""
        lent = self._build_env.pop(cache.VARIABLE, None)
        if lent:
            shutil.rmtree(lent, ignore_errors=True)
            for path in filter(os.path.isfile, self._libraries):
                os.utime(path, (time.time(), max(time.time(), os.path.getmtime(path))))
        return bool(lent)

    def _one_by_one(self, targets: list[Target], together: _Attempt) -> dict[Target, Binary]:
        """Cargo stops at the first error, which may be in a target that no other needs."""
        broken = together.broken
        errors = {target.package: together.errors for target in targets if target.package_id in broken}
        binaries = {}
        for target in targets:
            if target.package_id not in broken:
                alone = self._attempt([target], [f"--package={target.package_id}"])
                binaries.update(alone.binaries)
                broken |= alone.broken
                if alone.errors:
                    errors[target.package if alone.broken else target.id] = alone.errors
        for unit, text in errors.items():
            self._events.build_failed(text, unit)
        print(*dict.fromkeys(errors.values()), sep="\n", flush=True)
        return binaries

    def _attempt(self, targets: list[Target], packages: list[str]) -> _Attempt:
        if any(_CHOOSES_PACKAGES.fullmatch(arg) for arg in self._args):
            packages = []
        flags = dict.fromkeys(target.flag for target in targets)
        done = capture(["cargo", "test", "--message-format=json", *packages, *flags, *self._args], self._build_env)
        wanted = {(target.package_id, target.kind, target.name): target for target in targets}
        executables, errors, broken = {}, [], set()
        for message in json_lines(done.stdout):
            if not isinstance(message.get("target"), dict):
                continue
            package, kind = message["package_id"], kind_of(message["target"])
            target = wanted.get((package, kind, message["target"]["name"]))
            if target and message.get("executable") and message["profile"]["test"]:
                executables[target] = message["executable"]
            elif message.get("message", {}).get("level") == "error":
                errors.append(message["message"]["rendered"])
                if kind == "lib" and "--lib" not in flags:
                    broken.add(package)
        if done.returncode != 0:
            return _Attempt({}, "".join(errors) or done.stderr or f"cargo exited with {done.returncode}", broken)
        try:
            return _Attempt({target: self._binary(path) for target, path in executables.items()}, "", broken)
        except OSError as error:
            return _Attempt({}, f"cargo did not say how to run a test binary: {error}", broken)

    def _binary(self, path: str) -> Binary:
        with open(f"{path}.environment", "rb") as environment, open(f"{path}.folder", "rb") as folder:
            pairs = [entry.partition("=") for entry in os.fsdecode(environment.read()).split("\0") if entry]
            env = {name: value for name, _, value in pairs if name not in self._build_env}
            return Binary(path, os.fsdecode(folder.read()[:-1]), env)


def capture(command: list[str], env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    merged = {**os.environ, **(env or {})}
    return subprocess.run(command, env=merged, capture_output=True, encoding="utf-8", errors="replace")


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """Macros and start-up code may print among a tool's own lines."""
    for line in text.split("\n"):
        try:
            yield json.loads(line[line.index("{") :])
        except ValueError:
            continue
