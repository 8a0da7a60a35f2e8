"""What a cargo trial may reuse, and its linker."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from proctor_runner.cargo import reuse, tools
from proctor_runner.cargo.sample import SAMPLE

A, B = {"a/Cargo.toml", "a/src/lib.rs"}, {"b/Cargo.toml", "b/src/lib.rs", "b/src/more.rs"}
SCRIPT = {"c/build.rs"}
FILES = {*A, *B, *SCRIPT, "c/Cargo.toml", "c/src/lib.rs", "data.txt"}
RUN = Path("target/debug/.fingerprint/c-0123456789abcdef/run-build-script-build-script-build")


def write(path, text="same"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize(
    ("edits", "old"),
    [
        ({}, A | B | SCRIPT),
        ({"b/src/more.rs": "else"}, A | SCRIPT),
        ({"b/src/more.rs": None}, A | SCRIPT),
        ({"b/src/new.rs": ""}, A | SCRIPT),
        ({"b/tests/hidden.json": ""}, A | SCRIPT),
        ({"c/build.rs": "else"}, A | B),
        ({str(RUN): None}, A | B),
        ({"data.txt": "else"}, set()),
        ({"data.txt": None}, set()),
        ({"b/tests/submitted.json": ""}, set()),
    ],
)
def test_only_files_that_no_edit_can_concern_get_their_time_back(tmp_path, monkeypatch, edits, old):
    sources = tmp_path / "sources.json"
    sources.write_text(json.dumps(dict.fromkeys(FILES, (hashlib.sha256(b"same").hexdigest(), 5))))
    monkeypatch.setattr(reuse, "SOURCES", sources)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for path in (*FILES, RUN):
        write(path)
    for path, text in edits.items():
        os.unlink(path) if text is None else write(path, text)
    packages = [{"name": name, "manifest_path": f"{name}/Cargo.toml", "targets": []} for name in "abc"]
    packages[2]["targets"] = [{"kind": ["custom-build"], "src_path": "c/build.rs"}]
    metadata = {"target_directory": os.path.abspath("target"), "packages": packages}
    reuse.restore_times(metadata, {"b/tests/hidden.json"})
    assert {path for path in FILES if os.path.exists(path) and os.stat(path).st_mtime_ns == 5} == old
    assert not RUN.exists() or not old


@pytest.mark.parametrize(("status", "used"), [(0, "mold\n"), (1, "mold\nld\n")])
def test_the_usual_linker_takes_over_when_mold_fails(tmp_path, monkeypatch, status, used):
    for name, code in (("mold", status), ("ld", 0)):
        write(tmp_path / name, f"#!/bin/sh\necho {name}; exit {code}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("COMPILER_PATH", raising=False)
    folder = tools.fast_linker(str(tmp_path))["COMPILER_PATH"]
    assert subprocess.check_output([f"{folder}/ld"], text=True) == used
    monkeypatch.setenv("COMPILER_PATH", "/usr/bin")
    assert tools.fast_linker(str(tmp_path)) == {}


def test_the_warm_up_sample_builds_and_passes(tmp_path):
    for name, text in SAMPLE.items():
        write(tmp_path / name, text)
    assert "2 passed" in subprocess.check_output(["cargo", "test", "--test=sample"], cwd=tmp_path, text=True)
