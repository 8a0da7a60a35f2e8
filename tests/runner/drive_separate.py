"""Stands in for the two-user supervisor: forks a subject and a judge, each with its own tree, as one user.

It reads the job as JSON on standard input. The log goes to standard error and the events to standard output.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[0] = str(Path(__file__).resolve().parents[2] / "sandbox-images" / "runner")


def lay(root, request):
    for folder in ("work", "scratch", "judge/tree", "judge/tmp"):
        (root / folder).mkdir(parents=True)
    for name, text in request["editable"].items():
        write(root / "work" / name, text)
        write(root / "judge/tree" / name, "").chmod(0)
    for name, text in request["trusted"].items():
        write(root / "judge/tree" / name, text)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def enter(workdir, scratch):
    os.chdir(workdir)
    os.environ["TMPDIR"] = str(scratch)
    importlib.import_module("tempfile").tempdir = None


def grade(root, request, events_fd):
    lay(root, request)
    ours, theirs = (end.detach() for end in socket.socketpair())
    subject = importlib.import_module("proctor_runner.pytest.subject")
    subject_pid = os.fork()
    if subject_pid == 0:
        os.close(ours)
        os.close(events_fd)
        enter(root / "work", root / "scratch")
        os.environ["SUBJECT_FD"] = str(theirs)
        try:
            subject.serve(theirs, str(root / "work"))
        except BaseException:
            sys.__excepthook__(*sys.exc_info())
        os._exit(0)
    os.close(theirs)
    runner = importlib.import_module("proctor_runner.pytest.separate")
    runner.preload()
    gc.freeze()
    judge_pid = os.fork()
    if judge_pid == 0:
        enter(root / "judge/tree", root / "judge/tmp")
        # On a host, the judge's own folders may be under /tmp.
        sys.modules["proctor_runner.pytest.bridge.guard"].SCRATCH = (str(root / "scratch"),)
        params = {**request["params"], "subject_workdir": str(root / "work")}
        job = importlib.import_module("proctor_runner.job").Job(os.getcwd(), params, events_fd)
        job.subject_fd = ours
        os._exit(runner.run(job))
    os.close(ours)
    status = os.waitpid(judge_pid, 0)[1]
    os.kill(subject_pid, signal.SIGKILL)
    os.waitpid(subject_pid, 0)
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


if __name__ == "__main__":
    events = os.dup(1)
    os.dup2(2, 1)
    os._exit(grade(Path.cwd(), json.load(sys.stdin), events))
