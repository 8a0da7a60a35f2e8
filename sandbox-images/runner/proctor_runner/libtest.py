"""Lists and runs the tests of one binary. Results come from libtest's log file, where no test prints."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import select
import subprocess
import sys
import threading
from typing import NamedTuple

from .cargo_build import Binary, json_lines
from .cargo_canaries import Censor

_FAILED_STATUS = 101
_RECORDS = (("ok", "passed"), ("failed", "failed"), ("ignored", "skipped"))
_TAKE_A_VALUE = ("--test-threads", "--color", "--shuffle-seed", "-Z")
_GET_PIPE_SIZE = 1032
_START_SECONDS = 1
_CONSOLE_KEPT = 1 << 18
_FAILURE_SECTION = re.compile(r"^---- (\S+) stdout ----\n\s*(.*(?:\n.+){0,3})", re.MULTILINE)


class Run(NamedTuple):
    # The status and message of each test that has a result.
    results: dict[str, tuple[str, str | None]]
    # Why the results cannot be taken as complete, if so.
    fault: str | None
    # Why the results cannot be libtest's own, if so.
    forgery: str | None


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
    return [*without_filters(args), "--exact", *sorted(names)]


def without_filters(args: list[str]) -> list[str]:
    kept = []
    for before, arg in zip(["", *args], args):
        is_filter = arg.startswith(("--skip", "--exact")) or not (arg.startswith("-") or before in _TAKE_A_VALUE)
        kept += [] if is_filter else [arg]
    return kept


def that_pass(binary: Binary, names: set[str]) -> list[str]:
    """Runs these tests alone and unseen."""
    if not names:
        return []
    command = [binary.path, *only(names, [])]
    printed = subprocess.run(command, cwd=binary.folder, env=binary.env, capture_output=True).stdout
    return [name for name in sorted(names) if f"test {name} ... ok".encode() in printed]


def run_tests(
    binary: Binary, args: list[str], names: set[str], scratch: str, canaries: dict[str, str], censor: Censor
) -> Run:
    """Runs the binary, which `args` must make run exactly `names` and the canaries, whose statuses are known."""
    # A FIFO, because a file could be rewritten once a failure is in it, and needs room on the disk.
    fifo = os.path.join(scratch, os.path.basename(binary.path))
    os.mkfifo(fifo)
    ignored = [] if {"--ignored", "--include-ignored"} & set(args) else ["--include-ignored"]
    status, log, console = _watch([binary.path, *ignored, "--logfile", fifo, *args], binary, fifo, censor)
    statuses = read_log(log, {*names, *canaries})
    expected = _FAILED_STATUS if "failed" in statuses.values() else 0
    sung = {name: statuses.pop(name) for name in canaries if name in statuses}
    messages = dict(_FAILURE_SECTION.findall(console))
    results = {name: (found, messages.get(name) if found == "failed" else None) for name, found in statuses.items()}
    forgery = None
    if any(canaries[name] != found for name, found in sung.items()):
        forgery = "reported the wrong result for a test whose result is known"
    elif canaries and status == 0 and "test result: ok" in console:
        forgery = "announced success and exited, though it has tests that must fail"
    if status == expected and len(statuses) == len(names) and sung == canaries:
        return Run(results, None, forgery)
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    return Run(results, f"{ending} with results for {len(statuses)} of {len(names)} tests", forgery)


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


def _watch(command: list[str], binary: Binary, fifo: str, censor: Censor) -> tuple[int, str, str]:
    """The exit status, the log, and the end of the console output, which is also passed on."""
    console_fd, console_end = os.pipe()
    exited_fd, exited_end = os.pipe()
    # libtest opens its log and then prints. A full pipe holds it there, before any test, until the log has no name.
    filler = os.write(console_end, bytes(fcntl.fcntl(console_end, _GET_PIPE_SIZE)))
    process = subprocess.Popen(command, cwd=binary.folder, env=binary.env, stdout=console_end)
    log_fd = _open_and_hide(fifo)
    os.read(console_fd, filler)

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
            sys.stdout.buffer.write(censor.feed(printed, exited))
            sys.stdout.flush()
    for fd in (log_fd, console_fd, console_end, exited_fd):
        os.close(fd)
    return process.returncode, log.decode(errors="replace"), console.decode(errors="replace")


def _open_and_hide(fifo: str) -> int:
    """Once libtest has the log open, the path in its arguments leads nowhere."""
    waiting: list[int] = []
    opener = threading.Thread(target=lambda: waiting.append(os.open(fifo, os.O_RDONLY)), daemon=True)
    opener.start()
    # Start-up code that prints is stuck on the full pipe, and then the log must keep its name.
    opener.join(_START_SECONDS)
    opened = bool(waiting)
    log_fd = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    opener.join()
    os.close(waiting[0])
    if opened:
        os.unlink(fifo)
    return log_fd


def _take(fd: int) -> bytes:
    """All that a pipe holds now."""
    return os.read(fd, 1 << 20) if select.select([fd], [], [], 0)[0] else b""
