"""Submitting any number of trials. Each item has a key of its own, so it can be sent again in any grouping."""

import json
from collections.abc import Iterable, Iterator

from .calls import Deadline, encoded, keyed
from .errors import Refused, Unavailable
from .exchange import TRANSIENT, Call, Request, Retries, from_problem, send_json
from .models import Json, Submission, Trial

MOST_ITEMS = 1000
MOST_BYTES = 8 << 20
# An item has no headers. This is the `Retry-After` that the service gives a lone trial.
ITEM_RETRY_AFTER = 2.0

Result = Trial | Refused | Unavailable


def submit_many(submissions: Iterable[Submission], wait: float | None, retries: Retries) -> Call[list[Result]]:
    return _Batch([keyed(each) for each in submissions], Deadline(wait), retries).run()


class _Batch:
    def __init__(self, submissions: list[Submission], deadline: Deadline, retries: Retries) -> None:
        self.submissions, self.deadline, self.retries = submissions, deadline, retries
        self.bodies = [encoded(each) for each in submissions]
        self.results: dict[int, Trial | Refused] = {}

    def run(self) -> Call[list[Result]]:
        places = range(len(self.submissions))
        try:
            yield from self.hand_in()
            while self.pending() and self.deadline.poll():
                yield from self.poll()
        except Unavailable as error:
            lost = {*self.unsent(), *(self.pending() if self.deadline.poll() else ())}
            return [Unavailable(error.cause, self.submissions[at]) if at in lost else self.results[at] for at in places]
        return [self.results[at] for at in places]

    def hand_in(self) -> Call[None]:
        """Sends until each item is accepted or refused for good. Only a round that gets nowhere spends a retry."""
        failures = 0
        while unsent := self.unsent():
            for chunk in self.chunks(unsent):
                yield from self.post(chunk)
                if left := self.unsent(chunk):
                    break
            else:
                return
            if self.pending() and self.deadline.poll():
                # The queue is full of this batch's own trials, and their verdicts make room.
                yield from self.poll()
                failures = 0
                continue
            if len(self.unsent()) < len(unsent):
                failures = 0
            if failures >= self.retries.times:
                raise Unavailable(str(self.results[left[0]]))
            yield self.retries.pause(failures, ITEM_RETRY_AFTER)
            failures += 1

    def post(self, places: list[int]) -> Call[None]:
        body = b'{"trials":[%s]}' % b",".join(self.bodies[at] for at in places)
        try:
            reply = yield from send_json(Request("POST", "/v1/trials/batch", body), self.retries)
        except Refused as refusal:
            if refusal.status != 413:
                raise
            if half := len(places) // 2:
                yield from self.post(places[:half])
                yield from self.post(places[half:])
            else:
                self.results[places[0]] = refusal
        else:
            self.record(places, reply)

    def poll(self) -> Call[None]:
        yield from self.deadline.pace()
        pending = list(self.pending().items())
        for start in range(0, len(pending), MOST_ITEMS):
            chunk = dict(pending[start : start + MOST_ITEMS])
            body = json.dumps({"ids": list(chunk.values())}).encode()
            request = Request("POST", "/v1/trials/wait", body, wait=self.deadline.poll())
            self.record(chunk, (yield from send_json(request, self.retries)))

    def record(self, places: Iterable[int], reply: Json) -> None:
        for at, item in zip(places, reply["items"], strict=True):
            self.results[at] = Trial.from_json(item["trial"]) if "trial" in item else from_problem(item["problem"])

    def unsent(self, among: Iterable[int] | None = None) -> list[int]:
        found = ((at, self.results.get(at)) for at in (range(len(self.bodies)) if among is None else among))
        return [at for at, it in found if it is None or (isinstance(it, Refused) and it.status in TRANSIENT)]

    def pending(self) -> dict[int, str]:
        return {at: it.id for at, it in self.results.items() if isinstance(it, Trial) and it.pending}

    def chunks(self, places: list[int]) -> Iterator[list[int]]:
        chunk: list[int] = []
        size = 0
        for at in places:
            if chunk and (len(chunk) == MOST_ITEMS or size + len(self.bodies[at]) > MOST_BYTES):
                yield chunk
                chunk, size = [], 0
            chunk.append(at)
            size += len(self.bodies[at])
        yield chunk
