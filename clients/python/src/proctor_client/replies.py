"""Turning a chat reply into a submission. Whatever a model writes is graded: no reply can get itself refused."""

import ast
import json
import re
from pathlib import PurePosixPath
from typing import Any

from .fences import DIFFS, Block, split
from .models import Submission, Task

_ALIASES = [
    ("python", "py", "python3", "py3"),
    ("rust", "rs"),
    ("javascript", "js", "mjs", "node"),
    ("typescript", "ts"),
    ("cpp", "c++", "cc", "cxx"),
    ("csharp", "cs", "c#"),
    ("go", "golang"),
    ("ruby", "rb"),
    ("kotlin", "kt"),
    ("haskell", "hs"),
    ("sh", "bash", "shell"),
    ("markdown", "md"),
    ("yaml", "yml"),
    DIFFS,
]
_LANGUAGES = {alias: names[0] for names in _ALIASES for alias in names}
_DEFINES = re.compile(
    r"^(?:(?:pub|export|public|async) +)*(?:def|class|fn|func|function|struct|enum|trait) +(\w+)", re.MULTILINE
)
_USES = re.compile(r"\b(\w+)(?:\(|::|\.)")
_PATCHES = re.compile(r"^(?:---|\+\+\+) (?:[ab]/)?(?!/dev/null)(\S+)", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST_ANSWER = 64


def extract_code(reply: str, language: str | None = None) -> str:
    """The code that a reply gives as its answer. `language` is a fence's label or a file's ending."""
    language = language and _LANGUAGES.get(language.lower(), language.lower())
    reply = _SURROGATE.sub("\ufffd", reply).removeprefix("\ufeff")
    if language != "diff":
        reply = reply.replace("\r\n", "\n")
    if not reply.strip():
        return ""
    if _is_bare(reply, language):
        return reply
    blocks, prose = split(reply)
    if language != "markdown":
        blocks = [inner for block in blocks for inner in _unwrapped(block)]
    if not blocks:
        return re.sub(r"\A\s*\n", "", prose)
    labelled = [block for block in blocks if _LANGUAGES.get(block.label, block.label) == language]
    bare = [block for block in blocks if not block.label and language]
    codes = [block.code for block in labelled or bare or blocks]
    if language == "diff":
        return _patches(codes)
    return codes[-1] if language == "json" else _program(codes)


def from_reply(task: Task, reply: str, *, file: str | None = None, **fields: Any) -> Submission:
    """The submission that a reply makes to a task. `fields` are others of `Submission`, such as `labels`.

    The code is the content of `file` if that is given, or else the task's answer, its completion, or a patch.
    """
    if file is not None:
        return Submission(task.id, files={file: extract_code(reply, _ending(file))}, **fields)
    if task.verifier == "answer":
        return Submission(task.id, answer=_answer(extract_code(reply, "json")), **fields)
    if task.completion_file is not None:
        return Submission(task.id, completion=extract_code(reply, _ending(task.completion_file)), **fields)
    return Submission(task.id, patch=extract_code(reply, "diff"), **fields)


def _ending(path: str) -> str | None:
    return PurePosixPath(path).suffix[1:] or None


def _is_bare(reply: str, language: str | None) -> bool:
    """Whether the reply is nothing but code, so that any fence or tag in it is part of that code."""
    if language == "diff":
        return reply.startswith(("diff --git ", "--- a/", "--- /dev/null")) and "\n```" not in reply
    if language not in ("python", None) or not any(mark in reply for mark in ("```", "~~~", "</")):
        return False
    try:
        # A function's body alone is a completion too.
        ast.parse(f"def _():\n{reply}" if reply.lstrip("\n").startswith((" ", "\t")) else reply)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _unwrapped(block: Block) -> list[Block]:
    is_wrapper = block.label in ("markdown", "md") or block.code.startswith(("```", "~~~"))
    return (split(block.code)[0] if is_wrapper else []) or [block]


def _program(codes: list[str]) -> str:
    """The last block that defines something, after the earlier ones that it needs or that need it.

    So a draft gives way to its correction, and an example of use or a test does not displace the answer.
    """
    named = [(code, {name for name in _DEFINES.findall(code) if not _is_test(name)}) for code in codes]
    named = [(code, names) for code, names in named if names]
    if not named:
        return codes[-1]
    program, defined = named.pop()
    used = set(_USES.findall(program))
    for code, names in reversed(named):
        uses = set(_USES.findall(code))
        if not names & defined and (names & used or defined & uses):
            program, defined, used = f"{code}\n{program}", defined | names, used | uses
    return program


def _is_test(name: str) -> bool:
    return name.startswith(("test_", "Test"))


def _patches(codes: list[str]) -> str:
    """The last patch, after the earlier ones that change other files."""
    patch, changed = "", set[str]()
    for code in reversed(codes):
        paths = set(_PATCHES.findall(code))
        if paths and not paths & changed:
            patch, changed = code + patch, changed | paths
    return patch or codes[-1]


def _answer(text: str) -> Any:
    """The object that `text` holds. Anything else goes as text, which the service fails."""
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return answer if isinstance(answer, dict) and _is_sendable(answer, _DEEPEST_ANSWER) else text


def _is_sendable(value: Any, depth: int) -> bool:
    """Python reads more than JSON allows, and the service would refuse the request instead of grading it."""
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return depth > 0 and all(_is_sendable(part, depth - 1) for part in parts)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    return value is None or abs(value) < 1.79e308
