"""One request, with its retries.

Nothing here does I/O. A call is a generator that yields requests and pauses and is sent each reply, so that the sync
and async clients run the same code.
"""

import random
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

import httpx

from .errors import Refused, Unavailable

T = TypeVar("T")

TRANSIENT = frozenset({408, 429, 500, 502, 503, 504})
LONGEST_RETRY_AFTER = 3600.0


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes | None = None
    query: Mapping[str, str | float] = field(default_factory=dict)
    # Seconds for which the service may hold the request open.
    wait: float = 0


@dataclass(frozen=True)
class Pause:
    seconds: float


Reply = httpx.Response | httpx.RequestError
Call = Generator[Request | Pause, Reply | None, T]


@dataclass(frozen=True)
class Retries:
    """How often a request is sent again. Pauses double from `first` to `longest` seconds, less up to half as jitter."""

    times: int = 10
    first: float = 0.5
    longest: float = 30.0

    def pause(self, failures: int, at_least: float = 0) -> Pause:
        backoff = min(self.longest, self.first * 2.0 ** min(failures, 30))
        # The system's source leaves a training run's seeded generator alone.
        return Pause(at_least + backoff * random.SystemRandom().uniform(0.5, 1))


def send(request: Request, retries: Retries) -> Call[httpx.Response]:
    """Gives a successful reply. The request must be safe to repeat."""
    failures = 0
    while True:
        reply = yield request
        asked = 0.0
        if not isinstance(reply, httpx.Response):
            cause = f"{type(reply).__name__}: {reply}"
        elif reply.is_success:
            return reply
        elif reply.status_code in TRANSIENT:
            cause, asked = str(_refusal(reply)), retry_after(reply.headers.get("retry-after", ""))
        else:
            raise _refusal(reply)
        if failures >= retries.times or asked > LONGEST_RETRY_AFTER:
            raise Unavailable(cause)
        yield retries.pause(failures, asked)
        failures += 1


def send_json(request: Request, retries: Retries) -> Call[Any]:
    reply = yield from send(request, retries)
    try:
        return reply.json()
    except ValueError:
        raise Unavailable(f"the reply to {request.path} is not JSON; check that the URL is Proctor's") from None


def retry_after(header: str) -> float:
    """The seconds that a `Retry-After` header asks for, as a number or a date; 0 if it cannot be read."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0.0, mktime_tz(date) - time.time())
    return 0.0


def from_problem(problem: Mapping[str, Any]) -> Refused:
    return Refused(problem["status"], problem["detail"], problem.get("field"), problem.get("request_id"))


def _refusal(reply: httpx.Response) -> Refused:
    try:
        return from_problem(reply.json())
    except (ValueError, KeyError, TypeError):
        # A proxy, or some other service, answered.
        moved = f"moved to {reply.headers['location']}" if "location" in reply.headers else ""
        return Refused(reply.status_code, moved or reply.text[:200].strip() or reply.reason_phrase)
