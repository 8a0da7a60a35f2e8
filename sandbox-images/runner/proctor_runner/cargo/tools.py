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
_WARM_UP_SECONDS = 5


def fast_linker(scratch: str) -> dict[str, str]:
    """Variables that make the C compiler take mold for `ld`. A project that names another linker still gets it."""
    if "COMPILER_PATH" in os.environ or not shutil.which("mold"):
        return {}
    linker = Path(scratch, "linker", "ld")
    linker.parent.mkdir()
    linker.write_text(_LINKER)
    linker.chmod(0o755)
    return {"COMPILER_PATH": str(linker.parent)}


def warm_up() -> None:
    """Builds a sample, so that a waiting container has the toolchain in memory when its job comes."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired), tempfile.TemporaryDirectory() as scratch:
        for name, text in SAMPLE.items():
            Path(scratch, name).write_text(text)
        env = {**os.environ, **fast_linker(scratch), "RUSTUP_AUTO_INSTALL": "0", "CARGO_TARGET_DIR": scratch}
        command = ["cargo", "test", "--offline", "--message-format=json", "--test=sample"]
        subprocess.run(command, cwd=scratch, env=env, capture_output=True, timeout=_WARM_UP_SECONDS)
