"""Chooses the cargo targets to test. `service/verifier/cargo` says how they are named."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

_KINDS = ("test", "bin", "example", "bench")


class Target(NamedTuple):
    package: str
    package_id: str
    kind: str
    name: str
    # The root source file, relative to the working directory.
    root: str
    tested_by_default: bool
    harness: bool

    @property
    def label(self) -> str:
        return self.name if self.kind == "test" else f"{self.kind}/{self.name}"

    @property
    def id(self) -> str:
        return f"{self.package}::{self.label}"

    @property
    def flag(self) -> str:
        return "--lib" if self.kind == "lib" else f"--{self.kind}={self.name}"

    def answers_to(self, entry: str) -> bool:
        labels = [self.label, self.kind if self.kind in ("lib", "doc") else f"{self.kind}/{self.name}"]
        paths = [] if self.kind == "doc" else [self.root]
        return os.path.normpath(entry) in (*paths, *labels, *(f"{self.package}::{label}" for label in labels))


def kind_of(target: dict[str, Any]) -> str:
    """Cargo gives a library's crate types as its kind."""
    kind = str(target["kind"][0])
    return kind if kind in (*_KINDS, "custom-build") else "lib"


def all_targets(metadata: dict[str, Any], workdir: str, harnessless: list[list[str]]) -> list[Target]:
    found = []
    for package in metadata["packages"]:
        manifest = os.path.relpath(package["manifest_path"], workdir)
        for target in package["targets"]:
            kind, name, root = kind_of(target), target["name"], os.path.relpath(target["src_path"], workdir)
            harness = [manifest, kind, "" if kind == "lib" else name] not in harnessless
            if kind != "custom-build":
                found.append(Target(package["name"], package["id"], kind, name, root, target["test"], harness))
            if kind == "lib" and target.get("doctest"):
                found.append(Target(package["name"], package["id"], "doc", name, root, True, True))
    return found


def that_count(targets: list[Target], trusted: set[str]) -> list[Target]:
    """The targets that `cargo test` would run and that may hold a test defined in a trusted file."""
    roots = {target.root for target in targets}
    modules = [path for path in trusted - roots if path.endswith(".rs")]
    test_folders = {os.path.join(os.path.dirname(target.root), "") for target in targets if target.kind == "test"}

    def may_count(target: Target) -> bool:
        if target.root in trusted:
            return True
        folder, file = os.path.split(target.root)
        folder = os.path.join(folder, "")
        # A lone file such as `tests/mine.rs` does not own the folder that it is in.
        if not target.harness or (target.kind != "lib" and file != "main.rs"):
            return False
        # A library at the top of its package has the integration tests' helpers below it.
        others = tuple(other for other in test_folders if not folder.startswith(other))
        return any(path.startswith(folder) and not path.startswith(others) for path in modules)

    return [target for target in targets if target.tested_by_default and may_count(target)]
