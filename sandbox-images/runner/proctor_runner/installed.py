"""What the image has installed, read before any task material exists so that none of it can be planted."""

from __future__ import annotations

import importlib.metadata
import json
import os
from typing import NamedTuple
from urllib.parse import unquote


class Distribution(NamedTuple):
    metadata: importlib.metadata.Distribution
    # The modules that it offers as pytest plugins, by entry point name.
    plugins: dict[str, str]
    # The local folder that it was installed from, if any, and then the top-level modules that it installed.
    source: str | None
    modules: frozenset[str]

    def comes_from(self, workdir: str) -> bool:
        return self.source is not None and is_inside(self.source, workdir)


def is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def survey() -> list[Distribution]:
    """The distributions that bear on a run: those with pytest plugins, and those installed from a local folder."""
    found = []
    for dist in importlib.metadata.distributions():
        points = [point for point in dist.entry_points if point.group == "pytest11"]
        plugins = {point.name: point.value.partition(":")[0].strip() for point in points}
        source = _source(dist)
        if plugins or source:
            found.append(Distribution(dist, plugins, source, _modules(dist) if source else frozenset()))
    return found


def _source(dist: importlib.metadata.Distribution) -> str | None:
    try:
        origin = json.loads(dist.read_text("direct_url.json") or "{}")
    except ValueError:
        return None
    url = str(origin.get("url", ""))
    local = url.startswith("file://") and "dir_info" in origin
    return os.path.normpath(unquote(url[len("file://") :])) if local else None


def _modules(dist: importlib.metadata.Distribution) -> frozenset[str]:
    paths = [line.partition(",")[0] for line in (dist.read_text("RECORD") or "").splitlines()]
    tops = [path.partition("/")[0] for path in paths if path.endswith(".py")]
    return frozenset(name for name in (top[:-3] if top.endswith(".py") else top for top in tops) if name.isidentifier())
