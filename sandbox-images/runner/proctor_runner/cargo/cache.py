"""Lends a build the compiler's incremental state from setup, so that only edited functions are compiled again.

The compiler keys that state by content, so file times and undeclared inputs cannot make it stale.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

KEPT = Path("/.proctor/rustc-cache")
VARIABLE = "PROCTOR_RUSTC_CACHE"


def lend(scratch: str) -> dict[str, str]:
    """Variables that make the image's compiler wrapper use a writable view of the state."""
    view = os.path.join(scratch, KEPT.name)
    try:
        shutil.copytree(KEPT, view, copy_function=_link)
    except OSError:
        return {}
    return {VARIABLE: view}


def _link(source: str, target: str) -> None:
    """The compiler replaces its files, and opens only the locks for writing."""
    if source.endswith(".lock"):
        Path(target).touch()
    else:
        os.symlink(source, target)
