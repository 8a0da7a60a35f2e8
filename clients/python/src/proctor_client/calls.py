"""The calls about one task or one trial."""

import json
import math
import time
import uuid
from dataclasses import replace
from urllib.parse import quote

from .errors import Unavailable
from .exchange import Call, Pause, Request, Retries, send, send_json
from .models import Submission, Task, Trial

# Below the idle limit that proxies commonly have.
LONGEST_POLL = 25.0
SHORTEST_POLL = 0.5


class Deadline:
    """When to stop waiting for verdicts. None is never."""

    def __init__(self, wait: float | None) -> None:
        if wait is not None and not wait >= 0:
            raise ValueError("`wait` is a number of seconds from 0, or None to wait for the verdict")
        self._end = math.inf if wait is None else time.monotonic() + wait
        self._polled = -math.inf

    def poll(self) -> float:
        """How long the next request may be held open; 0 once the time is up."""
        return round(max(0.0, min(LONGEST_POLL, self._end - time.monotonic())), 3)

    def pace(self) -> Call[None]:
        """A server that is stopping answers polls at once, and must not be asked in a tight loop."""
        if (early := min(self._polled + SHORTEST_POLL - time.monotonic(), self.poll())) > 0:
            yield Pause(early)
        self._polled = time.monotonic()


def keyed(submission: Submission) -> Submission:
    if submission.idempotency_key is not None:
        return submission
    return replace(submission, idempotency_key=str(uuid.uuid4()))


def encoded(submission: Submission) -> bytes:
    return json.dumps(submission.to_json(), allow_nan=False, separators=(",", ":")).encode()


def submit(submission: Submission, wait: float | None, retries: Retries) -> Call[Trial]:
    deadline, submission = Deadline(wait), keyed(submission)
    try:
        request = Request("POST", "/v1/trials", encoded(submission), wait=deadline.poll())
        return (yield from _followed(request, deadline, retries))
    except Unavailable as error:
        raise Unavailable(error.cause, submission) from None


def trial(id: str, wait: float | None, retries: Retries) -> Call[Trial]:
    deadline = Deadline(wait)
    return _followed(Request("GET", f"/v1/trials/{_segment(id)}", wait=deadline.poll()), deadline, retries)


def _followed(request: Request, deadline: Deadline, retries: Retries) -> Call[Trial]:
    found = Trial.from_json((yield from send_json(request, retries)))
    while found.pending and deadline.poll():
        yield from deadline.pace()
        request = Request("GET", f"/v1/trials/{found.id}", wait=deadline.poll())
        found = Trial.from_json((yield from send_json(request, retries)))
    return found


def log(id: str, retries: Retries) -> Call[str]:
    return (yield from send(Request("GET", f"/v1/trials/{_segment(id)}/log"), retries)).text


def task(id: str, retries: Retries) -> Call[Task]:
    return Task.from_json((yield from send_json(Request("GET", f"/v1/tasks/{_segment(id)}"), retries)))


def workspace(id: str, retries: Retries) -> Call[bytes]:
    return (yield from send(Request("GET", f"/v1/tasks/{_segment(id)}/workspace"), retries)).content


def task_token(id: str, seconds: int | None, retries: Retries) -> Call[str]:
    request = Request("POST", f"/v1/tasks/{_segment(id)}/tokens", json.dumps({"seconds": seconds}).encode())
    return str((yield from send_json(request, retries))["token"])


def task_ids(retries: Retries) -> Call[list[str]]:
    ids: list[str] = []
    query: dict[str, str | float] = {"limit": 1000}
    while True:
        page = yield from send_json(Request("GET", "/v1/tasks", query=query), retries)
        ids += [item["id"] for item in page["items"]]
        if page["next_cursor"] is None:
            return ids
        query = query | {"cursor": page["next_cursor"]}


def _segment(name: str) -> str:
    # A segment of dots alone would be resolved as a relative path.
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")
