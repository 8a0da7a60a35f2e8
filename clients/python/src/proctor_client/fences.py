"""Finding the fenced blocks of a chat reply, outside its reasoning.

Models break CommonMark in ways that have one sensible reading: they open a fence after prose, nest fences of one
length, forget to close one, and end their reasoning inside one. A Markdown parser would lose the code in each case.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass

DIFFS = ("diff", "patch", "udiff")

_TAG = "(?:think|thinking|thought|reasoning)"
_THINKS = re.compile(rf"\s*<({_TAG})>")
# A chat template may have written the opening tag, so that the reply has only this one.
_THOUGHT = re.compile(rf"^\s*</{_TAG}>|</{_TAG}>(?=\s*$|\s*```|\s*~~~)")
_OPENS = re.compile(r"([ \t]*)(`{3,}(?!`)|~{3,}(?!~))([^`]*)")
_OPENS_AFTER_PROSE = re.compile(r"([^`]*(?:`[^`]+`[^`]*)*)(`{3,})([\w+#-]*)\s*")
_LIST_MARK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_WORD = re.compile(r"[\w+#]+")
# How far a block is searched for its end, in fences, so that a reply that repeats itself is still read in linear time.
_MOST_INNER_FENCES = 32


@dataclass(frozen=True)
class Block:
    label: str
    code: str


@dataclass(frozen=True)
class _Fence:
    indent: int
    mark: str
    label: str

    @classmethod
    def opened_by(cls, line: str) -> "_Fence | None":
        found = _OPENS.fullmatch(line) or ("```" in line and _OPENS_AFTER_PROSE.fullmatch(line))
        if not found:
            return None
        before, word = found[1], _WORD.search(found[3])
        indent = len(before) if not before.strip() or _LIST_MARK.fullmatch(before) else 0
        return cls(indent, found[2], word[0].lower() if word else "")

    def inner(self, line: str) -> str | None:
        """The label of a fence that could close or nest in this one, which is empty for a bare one."""
        found = _OPENS.fullmatch(_THOUGHT.sub("", line))
        # A deeper fence belongs to a docstring or, in a diff, to a line of context.
        deepest = self.indent + (0 if self.label in DIFFS else 3)
        fits = found and found[2].startswith(self.mark) and len(found[1].expandtabs(4)) <= deepest
        return found[3].strip() if found and fits else None

    def block(self, lines: list[str]) -> Block:
        margin = re.compile(rf"[ \t]{{0,{self.indent}}}")
        return Block(self.label, "".join(margin.sub("", line, count=1) + "\n" for line in lines))


def split(reply: str) -> tuple[list[Block], str]:
    """The blocks that are not empty, and the text outside them. Reasoning is in neither."""
    lines = reply.removesuffix("\n").split("\n")
    fences = [at for at, line in enumerate(lines) if _OPENS.fullmatch(_THOUGHT.sub("", line))]
    blocks: list[Block] = []
    prose: list[str] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        if thinks := _THINKS.match(line):
            end = f"</{thinks[1]}>"
            at = next((later for later in range(at, len(lines)) if end in lines[later]), len(lines))
            lines[at : at + 1] = [last.partition(end)[2] for last in lines[at : at + 1]]
        elif thought := _THOUGHT.search(line):
            blocks, prose, lines[at] = [], [], line[thought.end() :]
        elif fence := _Fence.opened_by(line):
            first = bisect_left(fences, at + 1)
            inside, at = _inside(fence, lines, at + 1, fences[first : first + _MOST_INNER_FENCES])
            if any(each.strip() for each in inside):
                blocks.append(fence.block(inside))
        else:
            prose.append(line)
            at += 1
    return blocks, "".join(line + "\n" for line in prose)


def _inside(fence: _Fence, lines: list[str], start: int, fences: list[int]) -> tuple[list[str], int]:
    """The lines of the block that begins at `start`, and the place of the line after it."""
    depth = 1
    for at in fences:
        if (label := fence.inner(lines[at])) is not None:
            depth += 1 if label else -1
            if depth == 0:
                return lines[start:at], at + 1
    # It was never closed, so it ends where something else plainly begins.
    for at in range(start, len(lines)):
        line = lines[at].rstrip()
        if fence.inner(line) is not None or _THOUGHT.search(line):
            return lines[start:at], at
        if line.endswith(fence.mark) and line.count(fence.mark) == 1 and fence.label not in DIFFS:
            return [*lines[start:at], line.removesuffix(fence.mark)], at + 1
    return lines[start:], len(lines)
