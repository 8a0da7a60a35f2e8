"""Reads the results of doctests. Each runs in a process of its own, so nothing else prints among rustdoc's lines."""

from __future__ import annotations

import collections
import os
import re
from typing import Iterator, NamedTuple

from .libtest import STATUSES

_RESULT = re.compile(r"^test (.+?) - (.*?) ?\(line (\d+)\)(?: - [\w ]+)? \.\.\. (ok|FAILED|ignored)", re.MULTILINE)


class Doctest(NamedTuple):
    # The file, the item, and which of the item's examples it is. A line number would change with every edit above it.
    name: str
    file: str
    status: str
    message: str | None


def read(printed: str) -> Iterator[Doctest]:
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for path, item, line, result in sorted(set(_RESULT.findall(printed)), key=lambda found: int(found[2])):
        file = os.path.normpath(path)
        counts[file, item] += 1
        heading = re.escape(f"---- {path} - {item}{' ' * bool(item)}(line {line}) stdout ----")
        failure = re.search(heading + r"\n((?:.*\n){1,8})", printed)
        name = f"{file} - {item or 'crate'}[{counts[file, item]}]"
        yield Doctest(name, file, STATUSES[result.lower()], failure[1].strip() if failure else None)


def filters(names: list[str]) -> list[str]:
    """Arguments that leave out the examples of other items. rustdoc splits its arguments at spaces."""
    places = (name.rpartition("[")[0].partition(" - ") for name in names)
    return sorted({(os.path.basename(file) if item == "crate" else item).split()[0] for file, _, item in places})
