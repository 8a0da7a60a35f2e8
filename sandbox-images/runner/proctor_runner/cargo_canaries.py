"""Tests with known results and unguessable names, added to each target for as long as it takes to build."""

from __future__ import annotations

import contextlib
import os
import random
import re
from pathlib import Path
from typing import Iterable, Iterator

from .cargo_targets import Target

_TEST_NAME = re.compile(rb"#\[test\]\s*fn ([a-z][a-z0-9]*)")
# By its full path, since a file may import another attribute named `test`. The 2015 edition has no such path.
_TEST = "#[::core::prelude::v1::test]"
_FALSE_CLAIMS = {"assert": "1 == 2", "assert_eq": "1, 2", "assert_ne": "1, 1"}
_COUNTS = re.compile(rb"test result: \w+\. (\d+) passed; (\d+) failed;(.*; )(\d+) filtered out")


class Canaries:
    def __init__(self, nonce: str, target: Target, trusted_text: bytes) -> None:
        chance = random.Random(f"{nonce} {target.root}")
        stems = [stem.decode() for stem in _TEST_NAME.findall(trusted_text)] or ["test"]

        def name() -> str:
            return f"{chance.choice(stems)}_{chance.getrandbits(40):010x}"

        self.root = target.root
        # These run among the real tests. None panics, which would call a panic hook that a real test has set.
        self.mixed = {name(): status for status in ("passed", "failed") for _ in range(chance.randint(2, 4))}
        # These run in a process of their own, and each fails unless its macro has been replaced.
        has_macros = os.path.isfile(self.root) and b"#![no_implicit_prelude]" not in Path(self.root).read_bytes()
        used = [macro for macro in _FALSE_CLAIMS if has_macros and f"{macro}!".encode() in trusted_text]
        self.macros = {name(): macro for macro in used}
        tests = [f"{'#[should_panic] ' * (status == 'failed')}fn {name}() {{}}" for name, status in self.mixed.items()]
        tests += [f"fn {name}() {{ {macro}!({_FALSE_CLAIMS[macro]}); }}" for name, macro in self.macros.items()]
        chance.shuffle(tests)
        attribute = "#[test]" if target.edition == "2015" else _TEST
        self.source = "".join(f"\n{attribute} {test}" for test in tests).encode() + b"\n"


def among(names: Iterable[str], known: dict[str, str]) -> dict[str, str]:
    """The canaries under their listed names. One target's root file can be a module of another."""
    return {name: known[name.rpartition("::")[2]] for name in names if name.rpartition("::")[2] in known}


@contextlib.contextmanager
def planted(all_canaries: Iterable[Canaries]) -> Iterator[None]:
    """They go after the last line, so no line moves, and are gone before any test can read the file."""
    originals = []
    for canaries in all_canaries:
        path = Path(canaries.root)
        with contextlib.suppress(OSError):
            text, status = path.read_bytes(), path.stat()
            path.write_bytes(text + canaries.source)
            originals.append((path, text, status))
            # The tree's times may be ahead of the clock, to be later than what setup built.
            os.utime(path, ns=(status.st_atime_ns, max(status.st_mtime_ns, path.stat().st_mtime_ns)))
    try:
        yield
    finally:
        for path, text, status in originals:
            path.write_bytes(text)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


class Censor:
    """Takes the canaries out of libtest's console output."""

    def __init__(self, mixed: dict[str, str], skipped: int) -> None:
        self._names = [name.encode() for name in mixed]
        self._failing = list(mixed.values()).count("failed")
        self._skipped = skipped
        self._partial = b""
        self._hiding = False
        self._heading = b""

    def feed(self, printed: bytes, last: bool) -> bytes:
        if not self._names:
            return printed
        *lines, self._partial = (self._partial + printed).split(b"\n")
        shown = b"".join(self._line(line + b"\n") for line in lines)
        if last or len(self._partial) > 1 << 16:
            shown, self._partial = shown + self._line(self._partial), b""
        return shown

    def _line(self, line: bytes) -> bytes:
        ours = any(name in line for name in self._names)
        if line.startswith((b"---- ", b"failures:", b"test result: ")):
            self._hiding = ours
        if line == b"failures:\n":
            self._heading = line
            return b""
        if ours or self._hiding or (self._heading and not line.strip()):
            return b""
        heading, self._heading = self._heading, b""
        if line.startswith(b"test result: "):
            return _COUNTS.sub(self._summary, line)
        return heading + re.sub(rb"^running (\d+)", lambda n: b"running %d" % (int(n[1]) - len(self._names)), line)

    def _summary(self, counts: re.Match[bytes]) -> bytes:
        passed, failed = int(counts[1]) - len(self._names) + self._failing, int(counts[2]) - self._failing
        if min(passed, failed) < 0:
            return counts[0]
        figures = b"FAILED" if failed else b"ok", passed, failed, counts[3], int(counts[4]) - self._skipped
        return b"test result: %s. %d passed; %d failed;%s%d filtered out" % figures
