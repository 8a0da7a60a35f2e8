"""Stands in for the supervisor: preloads a runner in an empty folder, lays the tree, forks and runs the job.

It reads the job as JSON on standard input. The log goes to standard error and the events to standard output.
"""

import contextlib
import gc
import importlib
import json
import os
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[0] = str(Path(__file__).resolve().parents[2] / "sandbox-images" / "runner")


def main():
    request = json.load(sys.stdin)
    runner = importlib.import_module(f"proctor_runner.{request['runner']}")
    with contextlib.suppress(ImportError):
        runner.preload()
    gc.freeze()
    for name, text in request["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    job = importlib.import_module("proctor_runner.job").Job(os.getcwd(), request["params"], os.dup(1))
    os.dup2(2, 1)
    os.environ.update(request["env"])
    if os.fork() == 0:
        os._exit(runner.run(job))
    status = os.wait()[1]
    os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


main()
