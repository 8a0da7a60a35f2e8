"""Makes the toolchain quick, by means that cargo does not count as a reason to build again."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .sample import SAMPLE

# One thread, since mold counts the host's cores and not the container's. What it cannot link goes to the usual linker.
_LINKER = '#!/bin/sh\nmold --no-fork --threads=1 "$@" 2>/dev/null || exec ld "$@"\n'
# One heap that grows in large steps. A compiler otherwise spends a tenth of its time asking the kernel for memory.
_ALLOCATOR = ":".join(
    f"glibc.malloc.{key}" for key in ("arena_max=1", "top_pad=16777216", "tcache_count=2000", "hugetlb=1")
)
_WARM_UP_SECONDS = 5
_VERSIONS = (("rustc", "-vV"), ("cargo", "-V"))
_answers: dict[tuple[str, ...], tuple[str | None, str]] = {}


def fast_linker(scratch: str) -> dict[str, str]:
    """Variables that make the C compiler take mold for `ld`. A project that names another linker still gets it."""
    if "COMPILER_PATH" in os.environ or not shutil.which("mold"):
        return {}
    linker = Path(scratch, "linker", "ld")
    linker.parent.mkdir()
    linker.write_text(_LINKER)
    linker.chmod(0o755)
    return {"COMPILER_PATH": str(linker.parent)}


def parallel_build() -> dict[str, str]:
    """Variables that trade memory for time on one CPU. One compiler works while another waits for a file."""
    wanted = {"GLIBC_TUNABLES": _ALLOCATOR, "CARGO_BUILD_JOBS": "2"}
    return {name: value for name, value in wanted.items() if name not in os.environ}


def warm_up() -> None:
    """Builds a sample, so that a waiting container has the toolchain in memory when its job comes."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired), tempfile.TemporaryDirectory() as scratch:
        for name, text in SAMPLE.items():
            Path(scratch, name).write_text(text)
        env = {**os.environ, **fast_linker(scratch), "RUSTUP_AUTO_INSTALL": "0", "CARGO_TARGET_DIR": scratch}
        for command in (*_VERSIONS, ("cargo", "test", "--offline", "--message-format=json", "--test=sample")):
            done = subprocess.run(command, cwd=scratch, env=env, capture_output=True, timeout=_WARM_UP_SECONDS)
            # Under rustup or another wrapper, the version depends on the task's own files.
            if command in _VERSIONS and done.returncode == 0 and _is_debians(command[0]):
                _answers[command] = shutil.which(command[0]), done.stdout.decode(errors="replace")


def known_answer(command: tuple[str, ...]) -> str | None:
    """What this very program said while the container waited."""
    program, answer = _answers.get(command, (None, None))
    return answer if program == shutil.which(command[0]) else None


def _is_debians(program: str) -> bool:
    return os.path.realpath(shutil.which(program) or "") == f"/usr/bin/{program}"
