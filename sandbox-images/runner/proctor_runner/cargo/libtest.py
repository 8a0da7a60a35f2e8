"""Lists and runs the tests of one binary, through libtest's JSON output."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import subprocess
import sys
import threading
from typing import Any, Iterator, NamedTuple

from .build import Binary, json_lines

# libtest takes its unstable options if this variable is set at all. rustc reads the value as the name of the one crate
# that may use unstable features, so a test that runs the compiler meets the usual one.
_UNSTABLE = {"RUSTC_BOOTSTRAP": "libtest"}
_JSON = ["-Zunstable-options", "--format=json"]
_FAILED_STATUS = 101
STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_TAKE_A_VALUE = ("--test-threads", "--color", "--shuffle-seed")
# These choose how results are printed, and the runner makes that choice.
_OUTPUT_OPTIONS = ("--format", "--logfile", "-Z")
# A test that prints past libtest's capture may leave its line unfinished.
_RECORD = re.compile(rb'\{ "type": "(?:test|suite)", ')
_MAX_LINE_BYTES = 1 << 20
_MESSAGE = re.compile(r"^(?:thread '.*' .*panicked|Error: |note: test did not panic).*(?:\n.+){0,3}", re.MULTILINE)


class Run(NamedTuple):
    # The status and message of each test that has a result.
    results: dict[str, tuple[str, str | None]]
    # Why the results cannot be taken as complete, if so.
    fault: str | None


def without_output_options(args: list[str]) -> list[str]:
    dropped = (*_OUTPUT_OPTIONS, "-q", "--quiet")
    pairs = zip(["", *args], args)
    return [arg for before, arg in pairs if before not in _OUTPUT_OPTIONS and not arg.startswith(dropped)]


def list_tests(binary: Binary, args: list[str]) -> dict[str, str | None] | None:
    """Each test's source file, as rustc names it, or None if the binary does not get to the end of its list."""
    command = [binary.path, *args, "--list"]
    status, text = _output([*command, *_JSON], binary.folder, {**_UNSTABLE, **binary.env})
    lines = list(json_lines(text))
    if status == 0 and any(line.get("event") == "completed" for line in lines):
        return {line["name"]: line.get("source_path") for line in lines if line.get("event") == "discovered"}
    # Before Rust 1.70 the list has no JSON form, and so no source files.
    status, text = _output(command, binary.folder, binary.env)
    if status == 0 and re.search(r"^\d+ tests?, \d+ benchmarks?$", text, re.MULTILINE):
        return dict.fromkeys(re.findall(r"^(\S+): (?:test|bench|benchmark)$", text, re.MULTILINE))
    return None


def only(names: set[str], args: list[str]) -> list[str]:
    """Arguments that run just these listed tests: the names replace the filters that chose the list."""
    kept = []
    for before, arg in zip(["", *args], args):
        is_filter = arg.startswith(("--skip", "--exact")) or not (arg.startswith("-") or before in _TAKE_A_VALUE)
        kept += [] if is_filter else [arg]
    return [*kept, "--exact", *sorted(names)]


def run_tests(binary: Binary, args: list[str], names: set[str]) -> Run:
    """Runs the binary, which `args` must make run exactly `names`."""
    reader, writer = os.pipe()
    env = {**_UNSTABLE, **binary.env}
    process = subprocess.Popen([binary.path, *args, *_JSON], cwd=binary.folder, env=env, stdout=writer)
    results: dict[str, tuple[str, str | None]] = {}
    finished = False
    for record in _records(_lines(process, reader)):
        name, event = record.get("name"), record.get("event")
        if record["type"] == "suite":
            finished = event in STATUSES
        elif name in names and event in STATUSES and results.get(name, ("",))[0] != "failed":
            printed = f"{record.get('stdout', '')}{record.get('message', '')}"
            found = _MESSAGE.search(printed)
            results[name] = STATUSES[event], (found[0] if found else printed.strip()) if event == "failed" else None
            _print(f"test {name} ... {'FAILED' if event == 'failed' else event}\n{printed}".encode(errors="replace"))
    os.close(reader)
    os.close(writer)
    status = process.returncode
    expected = _FAILED_STATUS if any(found == "failed" for found, _ in results.values()) else 0
    if finished and status == expected and len(results) == len(names):
        return Run(results, None)
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    return Run(results, f"{ending} with results for {len(results)} of {len(names)} tests")


def _records(lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    """libtest's own records. All else goes to the log."""
    for line in lines:
        start = _RECORD.search(line)
        _print(line[: start.start()] if start else line + b"\n")
        if not start:
            continue
        text = line[start.start() :].decode(errors="replace")
        try:
            yield json.loads(text)
        except ValueError:
            # The name and the result come before what the test printed, which may have been cut.
            with contextlib.suppress(ValueError):
                yield json.loads(text.partition(', "stdout": ')[0] + "}")


def _lines(process: subprocess.Popen[bytes], reader: int) -> Iterator[bytes]:
    """The process's exit ends the reading, since a child that it leaves behind holds the pipe open."""
    exited_fd, exited_end = os.pipe()

    def announce_exit() -> None:
        process.wait()
        os.close(exited_end)

    threading.Thread(target=announce_exit, daemon=True).start()
    partial, exited = b"", False
    while not exited:
        exited = exited_fd in select.select([reader, exited_fd], [], [])[0]
        chunk = os.read(reader, _MAX_LINE_BYTES) if select.select([reader], [], [], 0)[0] else b""
        *lines, partial = (partial + chunk).split(b"\n")
        yield from lines
        if len(partial) > _MAX_LINE_BYTES:
            # The end is kept, since a record may have just begun there.
            yield partial[:-4096]
            partial = partial[-4096:]
    os.close(exited_fd)
    if partial:
        yield partial


def _output(command: list[str], folder: str, env: dict[str, str]) -> tuple[int, str]:
    done = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, encoding="utf-8", errors="replace")
    return done.returncode, done.stdout


def _print(data: bytes) -> None:
    with contextlib.suppress(OSError):
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
