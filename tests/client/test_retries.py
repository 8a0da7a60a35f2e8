import itertools
import random
import time
from email.utils import formatdate

import httpx
import pytest
from conftest import QUEUE
from proctor_client import Client, Refused, Retries, Submission, Unavailable
from proctor_client.exchange import Request, send

FAULTS = ["lose_request", "lose_reply", "cut_reply", "bad_gateway"]
RIGHT = {"moons": 2}


def test_lost_replies_never_double_a_trial(connect, proxy, server, quiz):
    task = quiz("max_attempts = 1")
    proxy.faults = iter(FAULTS)
    trial = connect(proxy.url).submit(Submission(task, answer=RIGHT))
    assert (trial.score, trial.attempt, proxy.paths[:5]) == (1.0, 1, ["/v1/trials"] * 5)
    assert [each["id"] for each in server.trials(task)] == [trial.id]


def test_a_batch_larger_than_the_queue_gets_one_trial_each_through_random_faults(connect, proxy, server, quiz):
    task, chance = quiz(), random.Random(8)
    proxy.faults = itertools.chain(["lose_reply"], (chance.choice([None] * 4 + FAULTS) for _ in itertools.count()))
    moons = [chance.choice([1, 2]) for _ in range(3 * QUEUE)]
    trials = connect(proxy.url, times=30).submit_many([Submission(task, answer={"moons": it}) for it in moons])
    assert [trial.score for trial in trials] == [float(it == 2) for it in moons]
    assert sorted(each["id"] for each in server.trials(task)) == sorted(trial.id for trial in trials)


def test_what_was_given_up_on_can_be_sent_again(connect, proxy, server, quiz):
    task, client = quiz(), connect(proxy.url, times=1)
    proxy.faults = itertools.repeat("lose_reply")
    with pytest.raises(Unavailable) as raised:
        client.submit(Submission(task, answer=RIGHT))
    lost = [raised.value, *client.submit_many([Submission(task, answer=RIGHT)] * 2)]
    assert len(proxy.paths) == 4
    proxy.faults = iter(())
    assert [trial.score for trial in client.submit_many(error.submission for error in lost)] == [1.0] * 3
    assert len(server.trials(task)) == 3


def test_a_callers_key_names_one_trial(connect, quiz):
    task, client = quiz(), connect()
    first, again = [client.submit(Submission(task, answer=RIGHT, idempotency_key=f"é {task}")) for _ in range(2)]
    assert first.id == again.id
    with pytest.raises(Refused, match="another body"):
        client.submit(Submission(task, answer={}, idempotency_key=f"é {task}"))


@pytest.mark.parametrize("many", [False, True])
def test_a_full_queue_is_waited_out_for_as_long_as_the_server_asks(agent, server, monkeypatch, many):
    sleepers, pauses = [Submission("demo/add", completion="import time\ntime.sleep(50)")] * QUEUE, []

    def make_room(seconds):
        pauses.append(seconds)
        while held:
            server.call("admin", "POST", f"/v1/trials/{held.pop().id}/cancel")

    with Client() as client:
        held = client.submit_many(sleepers, wait=0)
        monkeypatch.setattr("proctor_client.client.time", type("Clock", (), {"sleep": make_room}))
        submission = Submission("demo/quiz", answer=RIGHT)
        trial = client.submit_many([submission])[0] if many else client.submit(submission)
    assert trial.score == 1.0
    assert pauses[0] >= 2


def pause_after(header):
    call = send(Request("GET", "/"), Retries(first=0, longest=0))
    next(call)
    return call.send(httpx.Response(503, headers={"Retry-After": header})).seconds


def test_retry_after_is_read_as_seconds_or_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    headers = ["90", formatdate(1_800_000_120, usegmt=True), formatdate(0, usegmt=True), "soon", "-4", "nan", ""]
    assert [pause_after(header) for header in headers] == [90, 120, 0, 0, 0, 0, 0]
    with pytest.raises(Unavailable, match="503"):
        pause_after("86400")
