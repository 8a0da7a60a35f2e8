"""Lets cargo reuse what setup built from the workspace's own code, where the tree shows that nothing changed.

Cargo goes by file times, and a tree's files are all new. Those that get their old time back are not built again.
"""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any, Iterator

# The digest and time of each workspace file that setup saw. One that setup touched has no digest.
SOURCES = Path("/.proctor/sources.json")
SEED = Path("/.proctor/seed")


def restore_times(metadata: dict[str, Any], trusted: set[str]) -> None:
    """Cargo does not know every file that a macro or build script reads, so this errs towards building again."""
    if not SOURCES.is_file():
        return
    sources = {Path(path): entry for path, entry in json.loads(SOURCES.read_bytes()).items()}
    built = Path(metadata["target_directory"])
    changed = {path for path, (digest, _) in sources.items() if digest is None or digest != _digest(path)}
    changed.update(path for path in _files(built) if path not in sources and not _is_from_seed(path))
    if not all(_concerns_only_its_package(path, trusted) for path in changed):
        return
    folders = {path.parent for path in sources if path.name == "Cargo.toml"}

    def owner(path: Path) -> Path | None:
        return next((folder for folder in path.parents if folder in folders), None)

    edited = set(map(owner, changed))
    unedited, kept = set(), set()
    for package in metadata["packages"]:
        folder = _relative(package["manifest_path"]).parent
        scripts = {_relative(each["src_path"]) for each in package["targets"] if each["kind"] == ["custom-build"]}
        if scripts and _forget_script_runs(built, package["name"]):
            kept |= scripts
        elif not scripts and folder not in edited:
            unedited.add(folder)
    for path, (_, mtime) in sources.items():
        if path not in changed and (path in kept or owner(path) in unedited):
            os.utime(path, ns=(mtime, mtime))


def _concerns_only_its_package(path: Path, trusted: set[str]) -> bool:
    """Cargo follows Rust sources and the lock file by itself. Any other file may be read by any package."""
    return path.suffix == ".rs" or path.name == "Cargo.lock" or (str(path) in trusted and "tests" in path.parts)


def _forget_script_runs(built: Path, package: str) -> bool:
    """Makes cargo run the package's build script again without compiling it again. False if that cannot be done."""
    pattern = f".fingerprint/{package}-{'?' * 16}/run-build-script-*"
    records = [*built.glob(f"*/{pattern}"), *built.glob(f"*/*/{pattern}")]
    try:
        for record in records:
            record.unlink()
    except OSError:
        return False
    return bool(records)


def _files(built: Path) -> Iterator[Path]:
    for root, folders, files in os.walk("."):
        folders[:] = [name for name in folders if Path(root, name).absolute() != built]
        links = [name for name in folders if Path(root, name).is_symlink()]
        yield from (Path(root, name) for name in files + links)


def _is_from_seed(path: Path) -> bool:
    return os.path.lexists(SEED / path) and (SEED / path).lstat().st_mtime_ns == path.lstat().st_mtime_ns


def _digest(path: Path) -> str | None:
    try:
        return None if path.is_symlink() else hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _relative(path: str) -> Path:
    return Path(os.path.relpath(path))
