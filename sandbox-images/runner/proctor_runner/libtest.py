"""Lists and runs the tests of one binary. Results come from libtest's log file, where no test prints."""

from __future__ import annotations

import contextlib
import os
import re
import select
import subprocess
import sys
import threading
from typing import NamedTuple

from .cargo_build import Binary, json_lines

_FAILED_STATUS = 101
_RECORDS = (("ok", "passed"), ("failed", "failed"), ("ignored", "skipped"))
_TAKE_A_VALUE = ("--test-threads", "--color", "--shuffle-seed", "-Z")
_CONSOLE_KEPT = 1 << 18
_FAILURE_SECTION = re.compile(r"^---- (\S+) stdout ----\n\s*(.*(?:\n.+){0,3})", re.MULTILINE)


class Run(NamedTuple):
    # The status and message of each test that has a result.
    results: dict[str, tuple[str, str | None]]
    # Why the results cannot be taken as complete, if so.
    fault: str | None


def list_tests(binary: Binary, args: list[str]) -> dict[str, str | None] | None:
    """Each test's source file, as rustc names it, or None if the binary does not get to the end of its list."""
    command = [binary.path, *args, "--list"]
    unstable = {**binary.env, "RUSTC_BOOTSTRAP": "1"}
    status, text = _output([*command, "-Zunstable-options", "--format=json"], binary.folder, unstable)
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


def run_tests(binary: Binary, args: list[str], names: set[str], scratch: str) -> Run:
    """Runs the binary, which `args` must make run exactly `names`."""
    # A FIFO, because a file could be rewritten once a failure is in it, and needs room on the disk.
    fifo = os.path.join(scratch, os.path.basename(binary.path))
    os.mkfifo(fifo)
    ignored = [] if {"--ignored", "--include-ignored"} & set(args) else ["--include-ignored"]
    status, log, console = _watch([binary.path, *ignored, "--logfile", fifo, *args], binary, fifo)
    statuses = read_log(log, names)
    messages = dict(_FAILURE_SECTION.findall(console))
    results = {name: (found, messages.get(name) if found == "failed" else None) for name, found in statuses.items()}
    expected = _FAILED_STATUS if "failed" in statuses.values() else 0
    if status == expected and len(statuses) == len(names):
        return Run(results, None)
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    return Run(results, f"{ending} with results for {len(statuses)} of {len(names)} tests")


def read_log(log: str, names: set[str]) -> dict[str, str]:
    """A record is a result and then a name. A failure's message comes between them, and may span lines."""
    statuses: dict[str, str] = {}
    unfinished = None
    for line in log.split("\n"):
        name = line.rpartition(" ")[2]
        status = unfinished or next((to for word, to in _RECORDS if line.startswith(word)), None)
        if status and name in names:
            statuses[name] = "failed" if name in statuses else status
            unfinished = None
        elif status != "passed":
            unfinished = status
    return statuses


def _output(command: list[str], folder: str, env: dict[str, str]) -> tuple[int, str]:
    done = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, encoding="utf-8", errors="replace")
    return done.returncode, done.stdout


def _watch(command: list[str], binary: Binary, fifo: str) -> tuple[int, str, str]:
    """The exit status, the log, and the end of the console output, which is also passed on."""
    log_fd = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    console_fd, console_end = os.pipe()
    exited_fd, exited_end = os.pipe()
    process = subprocess.Popen(command, cwd=binary.folder, env=binary.env, stdout=console_end)

    # The process's exit ends the reading, since a child that it leaves behind holds the pipes open.
    def announce_exit() -> None:
        process.wait()
        os.close(exited_end)

    threading.Thread(target=announce_exit, daemon=True).start()
    log, console = bytearray(), bytearray()
    exited = False
    while not exited:
        exited = exited_fd in select.select([log_fd, console_fd, exited_fd], [], [])[0]
        log += _take(log_fd)
        printed = _take(console_fd)
        console += printed
        del console[:-_CONSOLE_KEPT]
        with contextlib.suppress(OSError):
            sys.stdout.buffer.write(printed)
            sys.stdout.flush()
    for fd in (log_fd, console_fd, console_end, exited_fd):
        os.close(fd)
    return process.returncode, log.decode(errors="replace"), console.decode(errors="replace")


def _take(fd: int) -> bytes:
    """All that a pipe holds now."""
    return os.read(fd, 1 << 20) if select.select([fd], [], [], 0)[0] else b""
