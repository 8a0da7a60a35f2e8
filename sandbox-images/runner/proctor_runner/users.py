"""Who runs a job: one unprivileged user, or a judge and a subject that have no folder or pipe in common."""

from __future__ import annotations

import json
import os
import sys

from . import child
from .job import Job

# A pod has a pair of its own, which `pod.confine` puts here.
SUBJECT, JUDGE = 65534, 65533
JUDGE_HOME = "/judge"
JUDGE_TREE = "/judge/tree"


class OneUser:
    """The supervisor is already the sandbox's user, and the job runs as that user too."""

    def __init__(self, workdir: str) -> None:
        self.workdir = workdir
        self.disks = [os.path.normpath(workdir), "/tmp"]
        self.consoles: list[int] = []
        self.act_as(SUBJECT)
        os.makedirs(os.environ["HOME"], exist_ok=True)
        self._console = self._open_console()

    def act_as(self, user: int) -> None:
        """Makes `user` the owner of the files and pipes that are made next; 0 is the supervisor again."""

    def assemble(self) -> None:
        """Starts what must exist before any task material does."""

    def start(self, runner: str, params: dict[str, object], env: dict[str, str], events_fd: int) -> int:
        """Starts the process whose exit ends the run."""
        return child.start(runner, Job(self.workdir, params, events_fd), env, self._console)

    def _open_console(self) -> int:
        reader, writer = os.pipe()
        self.consoles.append(reader)
        return writer


class TwoUsers(OneUser):
    """The supervisor is root, able only to change user and to kill.

    The subject is forked before any task material arrives, so its memory has never held a test. Each user has
    a console of its own, since a pipe's owner can reopen it to read what others wrote.
    """

    def __init__(self, workdir: str) -> None:
        super().__init__(workdir)
        self.disks.append(JUDGE_HOME)
        self.act_as(JUDGE)
        self._judge_console = self._open_console()
        os.mkdir(JUDGE_TREE)
        os.mkdir(JUDGE_HOME + "/tmp")
        self.act_as(0)

    def assemble(self) -> None:
        import _socket

        self._channel, subject_end = (end.detach() for end in _socket.socketpair())
        orders, self._orders = os.pipe()
        child.fork(lambda: self._be_subject(orders, subject_end), self._console, [orders, subject_end], SUBJECT)
        os.close(orders)
        os.close(subject_end)

    def act_as(self, user: int) -> None:
        os.seteuid(0)
        os.setegid(user)
        os.seteuid(user)

    def start(self, runner: str, params: dict[str, object], env: dict[str, str], events_fd: int) -> int:
        with open(self._orders, "w", encoding="ascii") as orders:
            json.dump(env, orders)
        paths = {**os.environ, **env}.get("PYTHONPATH", "").split(":")
        inside = self.workdir + "/"
        moved = [JUDGE_TREE + path[len(self.workdir) :] if f"{path}/".startswith(inside) else path for path in paths]
        own = {"HOME": JUDGE_HOME, "TMPDIR": JUDGE_HOME + "/tmp", "PYTHONPATH": ":".join(moved)}
        job = Job(JUDGE_TREE, params, events_fd, self._channel)
        pid = child.start(runner, job, {**env, **own}, self._judge_console, JUDGE)
        os.close(self._channel)
        return pid

    def _be_subject(self, orders_fd: int, channel_fd: int) -> int:
        __import__("proctor_runner.subject")
        with open(orders_fd, "rb") as orders:
            child.enter(self.workdir, json.load(orders))
        sys.modules["proctor_runner.subject"].serve(channel_fd, self.workdir)
        return 0
