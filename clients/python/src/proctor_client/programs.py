"""Putting one program together from a reply's blocks, which also hold drafts, excerpts, examples and tests."""

import ast
import re

_DEFINES = re.compile(
    r"^(?:(?:pub|export|public|async) +)*(?:def|class|fn|func|function|struct|enum|trait) +(\w+)"
    r"|^\w[\w:<>,*& ]*[ *&](\w+)\([^;(){}\n]*\)\s*\{",
    re.MULTILINE,
)
_USES = re.compile(r"\b(\w+)(?:\(|::|\.)")
# With a prompt, `input` is an example's.
_READS_INPUT = re.compile(r"\binput\(\)|\bstdin\b|\bopen\(0\b")
_IMPORTS = re.compile(r"(?:import|from|use|using|extern crate|# *include)\b.*")


def is_python(text: str) -> bool:
    try:
        # A function's body alone is a completion too.
        ast.parse(f"def _():\n{text}" if text.lstrip("\n").startswith((" ", "\t")) else text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def is_code(text: str, language: str | None) -> bool:
    """Whether text with no fence around it is plainly code, and not prose or a lone value."""
    if language in ("python", None):
        return bool(re.search(r"[(=]|\breturn\b", text)) and is_python(text)
    return text.lstrip().startswith(("diff ", "--- ")) if language == "diff" else text.rstrip().endswith(("}", ";"))


def assemble(codes: list[str]) -> str:
    """The last block that defines something or reads the input, after the earlier ones that it needs or that need it.

    So a draft gives way to its correction, and an excerpt, an example of use or a test does not displace the answer.
    """
    imports = [code for code in codes if _is_imports(code)]
    whole = [code for at, code in enumerate(codes) if not _is_imports(code) and not _is_excerpt(code, codes[:at])]
    parts = [code for code in whole if _names(code) or _READS_INPUT.search(code)] or (whole or codes)[-1:]
    program = parts.pop()
    defined, used = _names(program), set(_USES.findall(program))
    for code in reversed(parts):
        names, uses = _names(code), set(_USES.findall(code))
        if names and not names & defined and (names & used or defined & uses):
            program, defined, used = f"{code}\n{program}", defined | names, used | uses
    # A body alone continues a prompt, and nothing can come before it.
    if program.lstrip("\n").startswith((" ", "\t")):
        return program
    words = set(re.findall(r"\w+", program)) - defined
    return "".join(code + "\n" for code in imports if code not in program and _is_needed(code, words)) + program


def _names(code: str) -> set[str]:
    names = {name for found in _DEFINES.findall(code) for name in found if name}
    return {name for name in names if not name.startswith(("test_", "Test"))}


def _is_imports(code: str) -> bool:
    lines = [line for line in code.splitlines() if line.strip()]
    return all(_IMPORTS.fullmatch(line) for line in lines) and not re.search(r"; *\S|\(\)", code)


def _is_needed(imports: str, words: set[str]) -> bool:
    """An example may import the answer from a file that does not exist."""
    if not is_python(imports) or imports.startswith("#"):
        return True
    names = {name for line in imports.splitlines() for name in re.findall(r"\w+|\*", line.rpartition("import ")[2])}
    return "*" in names or bool(names & words)


def _is_excerpt(code: str, earlier: list[str]) -> bool:
    """Part of an earlier block, unless it is all that matters of that block: a draft may only have had more."""

    def is_of(other: str) -> bool:
        does_as_much = _names(code) >= _names(other) and ("print" in code) == ("print" in other)
        reads_as_much = bool(_READS_INPUT.search(code)) == bool(_READS_INPUT.search(other))
        return " ".join(code.split()) in " ".join(other.split()) and not (does_as_much and reads_as_much)

    # A reply that repeats itself is still read in linear time.
    return any(map(is_of, earlier[-20:]))
