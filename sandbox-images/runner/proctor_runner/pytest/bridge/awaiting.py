"""Awaits across the bridge. Each side has its own event loop, and they take short turns."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .peer import Peer

_TURN_SECONDS = 0.001


def running_loop() -> Any:
    events = sys.modules.get("asyncio.events")
    return events._get_running_loop() if events else None


async def wait_for(peer: Peer, awaitable: object) -> Any:
    task = peer.request("start", awaitable)
    cancelled: BaseException | None = None
    while True:
        state, result = peer.request("poll", task)
        if state == "done":
            return result
        if state == "cancelled":
            raise cancelled or peer.lacks("a task that cancels itself")
        if running_loop():
            asyncio = sys.modules["asyncio"]
            try:
                await asyncio.sleep(0 if peer.is_judge else _TURN_SECONDS)
            except asyncio.CancelledError as error:
                cancelled = error
                peer.request("cancel", task)


def coroutine_function(peer: Peer, name: str) -> Any:
    async def function(*args: Any, **kwargs: Any) -> Any:
        return await peer.call(function, args, kwargs)

    function.__name__ = function.__qualname__ = name
    return function


class Task:
    """Keeps the task itself, and so its loop, from being exposed."""

    def __init__(self, task: Any) -> None:
        self._task = task


class Tasks:
    """Runs what the other side awaits. The judge uses the tests' loop, and the subject has one for the purpose."""

    def __init__(self) -> None:
        self._loop: Any = None

    def own_loop(self) -> Any:
        if self._loop is None or self._loop.is_closed():
            self._loop = importlib.import_module("asyncio").new_event_loop()
        return self._loop

    def start(self, awaitable: Any) -> Task:
        async def run() -> tuple[Any, Exception | None]:
            try:
                return await awaitable, None
            except Exception as error:
                return None, error

        return Task((running_loop() or self.own_loop()).create_task(run()))

    def poll(self, handle: Task) -> tuple[str, Any]:
        task = handle._task
        loop = task.get_loop()
        if loop is self._loop and not loop.is_running() and not task.done():
            asyncio = sys.modules["asyncio"]
            outer = running_loop()
            asyncio._set_running_loop(None)
            try:
                loop.run_until_complete(asyncio.wait([task], timeout=_TURN_SECONDS))
            finally:
                asyncio._set_running_loop(outer)
        if not task.done() or task.cancelled():
            return "cancelled" if task.done() else "pending", None
        result, error = task.result()
        if error is not None:
            raise error
        return "done", result

    def cancel(self, handle: Task) -> None:
        handle._task.cancel()
