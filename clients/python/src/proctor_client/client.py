"""The two clients. They differ only in how they send and sleep."""

import ipaddress
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import anyio
import httpx

from . import batches, calls
from .batches import Result
from .exchange import Call, Pause, Reply, Request, Retries, T
from .models import Submission, Task, Trial

DEFAULT_URL = "http://127.0.0.1:7780"
DEFAULT_RETRIES = Retries()


def _options(url: str | None, token: str | None) -> dict[str, Any]:
    url = (url or os.environ.get("PROCTOR_URL") or DEFAULT_URL).strip()
    base = httpx.URL(url)
    if base.scheme not in ("http", "https") or not base.host:
        raise ValueError(f"{url!r} is not an address such as {DEFAULT_URL}")
    token = (token or os.environ.get("PROCTOR_TOKEN") or "").lstrip("\ufeff").strip()
    if not token:
        raise ValueError("there is no token: set PROCTOR_TOKEN, or pass `token`")
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token holds characters that no token has")
    local = base.host == "localhost"
    with suppress(ValueError):
        local = ipaddress.ip_address(base.host).is_loopback
    return {
        "base_url": base,
        "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        # A proxy from the environment could not reach this machine, and would be shown the token.
        "mounts": {"all://": None, "http://": None, "https://": None} if local else None,
    }


def _arguments(request: Request, timeout: float) -> dict[str, Any]:
    return {
        "method": request.method,
        "url": request.path,
        "content": request.body,
        "params": {**request.query, **({"wait": request.wait} if request.wait else {})},
        "timeout": httpx.Timeout(timeout, read=timeout + request.wait, pool=None),
    }


class Client:
    """Talks to the service at `url` or `PROCTOR_URL`, with `token` or `PROCTOR_TOKEN`. Threads may share one.

    `timeout` is how many seconds of silence, beyond any wait that was asked for, make a request count as lost.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: Retries = DEFAULT_RETRIES,
        timeout: float = 60,
    ) -> None:
        self._http, self._retries, self._timeout = httpx.Client(**_options(url, token)), retries, timeout

    def submit(self, submission: Submission, *, wait: float | None = None) -> Trial:
        """Makes one trial, and waits for its verdict, or for at most `wait` seconds."""
        return self._run(calls.submit(submission, wait, self._retries))

    def submit_many(self, submissions: Iterable[Submission], *, wait: float | None = None) -> list[Result]:
        """Gives each submission's trial, or the error in its place, in order."""
        return self._run(batches.submit_many(submissions, wait, self._retries))

    def trial(self, id: str, *, wait: float | None = 0) -> Trial:
        return self._run(calls.trial(id, wait, self._retries))

    def log(self, trial_id: str) -> str:
        return self._run(calls.log(trial_id, self._retries))

    def task(self, id: str) -> Task:
        return self._run(calls.task(id, self._retries))

    def task_ids(self) -> list[str]:
        return self._run(calls.task_ids(self._retries))

    def workspace(self, task_id: str) -> bytes:
        """The start state, as a tar.gz."""
        return self._run(calls.workspace(task_id, self._retries))

    def task_token(self, task_id: str, *, seconds: int | None = None) -> str:
        """A token to hand to a model: it opens only this task, for an hour or for `seconds`."""
        return self._run(calls.task_token(task_id, seconds, self._retries))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Call[T]) -> T:
        reply = None
        while True:
            try:
                step = call.send(reply)
            except StopIteration as end:
                result: T = end.value
                return result
            reply = self._take(step)

    def _take(self, step: Request | Pause) -> Reply | None:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        try:
            return self._http.request(**_arguments(step, self._timeout))
        except httpx.RequestError as error:
            return error


class AsyncClient:
    """`Client` for asyncio or trio, with the same arguments and calls."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: Retries = DEFAULT_RETRIES,
        timeout: float = 60,
    ) -> None:
        self._http, self._retries, self._timeout = httpx.AsyncClient(**_options(url, token)), retries, timeout

    async def submit(self, submission: Submission, *, wait: float | None = None) -> Trial:
        return await self._run(calls.submit(submission, wait, self._retries))

    async def submit_many(self, submissions: Iterable[Submission], *, wait: float | None = None) -> list[Result]:
        return await self._run(batches.submit_many(submissions, wait, self._retries))

    async def trial(self, id: str, *, wait: float | None = 0) -> Trial:
        return await self._run(calls.trial(id, wait, self._retries))

    async def log(self, trial_id: str) -> str:
        return await self._run(calls.log(trial_id, self._retries))

    async def task(self, id: str) -> Task:
        return await self._run(calls.task(id, self._retries))

    async def task_ids(self) -> list[str]:
        return await self._run(calls.task_ids(self._retries))

    async def workspace(self, task_id: str) -> bytes:
        return await self._run(calls.workspace(task_id, self._retries))

    async def task_token(self, task_id: str, *, seconds: int | None = None) -> str:
        return await self._run(calls.task_token(task_id, seconds, self._retries))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, call: Call[T]) -> T:
        reply = None
        while True:
            try:
                step = call.send(reply)
            except StopIteration as end:
                result: T = end.value
                return result
            reply = await self._take(step)

    async def _take(self, step: Request | Pause) -> Reply | None:
        if isinstance(step, Pause):
            await anyio.sleep(step.seconds)
            return None
        try:
            return await self._http.request(**_arguments(step, self._timeout))
        except httpx.RequestError as error:
            return error
