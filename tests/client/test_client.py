import io
import pickle
import sys
import tarfile
from pathlib import Path

import proctor_client
import pytest
from proctor_client import Client, File, Refused, Submission, Unavailable, Unscored, batches, calls, from_reply
from served import ADD, packed

RIGHT = ADD["reference/solution.py"]


def test_the_package_under_test_is_the_installed_wheel():
    folder = Path(proctor_client.__file__).parent
    assert Path(sys.prefix) in folder.parents
    assert (folder / "py.typed").exists()


def test_each_form_is_graded(agent):
    patch = "--- a/solution.py\n+++ b/solution.py\n@@ -0,0 +1,2 @@\n+def add(a, b):\n+    return a + b\n"
    files = {"solution.py": RIGHT.encode(), "run.sh": File(b"\xff", executable=True), "conftest.py": "", "gone": None}
    forms = [{"files": files}, {"patch": patch}, {"archive": packed({"solution.py": RIGHT})}, {"aborted": "no key"}]
    with Client() as client:
        trials = client.submit_many(Submission("demo/add", **form) for form in forms)
    assert [(trial.score, trial.unscored) for trial in trials] == [(1.0, None)] * 3 + [(None, "aborted")]
    assert (trials[0].verdict.class_, trials[0].verdict.ignored_paths) == ("strict", ["conftest.py"])


def test_a_trial_is_followed_through_many_polls(connect, monkeypatch):
    monkeypatch.setattr(calls, "LONGEST_POLL", 0.01)
    client = connect()
    trial = client.submit(Submission("demo/add", completion="def add(a, b): return 7", labels={"é": "😀"}))
    assert (trial.score, trial.verdict.reason, trial.raw["labels"]) == (0.0, "tests_failed", {"é": "😀"})
    assert client.trial(trial.id) == trial
    assert "assert 7 == 5" in client.log(trial.id)


def test_a_trial_has_a_score_whether_or_not_its_counts_are_withheld(connect, server):
    client, files = connect(), {"prompt.md": "Count.", "hidden/key.json": '{"a": 1, "b": 2}'}
    for level, counts in [("verdict", (0, 1, True)), ("counts", (1, 2, False))]:
        server.seal(level, files, f'feedback = "{level}"')
        trial = client.submit(Submission(level, answer={"a": 1}))
        assert (trial.verdict.passed, trial.verdict.required, trial.verdict.counts_withheld) == counts
        assert (trial.score, client.submit(Submission(level, answer={"a": 1, "b": 2})).score) == (0.0, 1.0)


def test_a_trial_that_is_not_waited_for_has_no_score(connect, server):
    client = connect()
    trial = client.submit(Submission("demo/add", completion="import time\ntime.sleep(50)"), wait=0)
    assert (trial.pending, trial.score, trial.unscored) == (True, None, "pending")
    server.call("admin", "POST", f"/v1/trials/{trial.id}/cancel")
    assert client.trial(trial.id, wait=None).unscored == "cancelled"
    with pytest.raises(ValueError, match="`wait`"):
        client.trial(trial.id, wait=-1)


def test_tasks_are_read_whatever_their_ids_hold(connect, server):
    client, odd = connect(), "a b/../c?d#e%2F é"
    server.seal(odd, {"prompt.md": "Odd.", "hidden/key.json": '{"a": 1}'})
    assert (client.task(odd).id, client.task(odd).prompt) == (odd, "Odd.")
    assert {odd, "demo/add"} <= set(client.task_ids())
    with tarfile.open(fileobj=io.BytesIO(client.workspace("demo/add"))) as workspace:
        assert workspace.getnames() == ["solution.py"]


def test_a_task_token_opens_only_its_task(connect):
    model = connect(token=connect().task_token("demo/quiz", seconds=600))
    assert model.task_ids() == ["demo/quiz"]
    assert model.submit(Submission("demo/quiz", answer={"moons": 2})).score == 1.0
    with pytest.raises(Refused, match="only the task demo/quiz"):
        model.workspace("demo/add")


def test_held_out_and_revoked_trials_have_no_score(connect, quiz, server):
    client, held_out, revoked = connect(), quiz('slice = "held_out"\nmax_attempts = 2'), quiz()
    wrong = Submission(held_out, answer={"moons": 1})
    for trial in [client.submit(wrong), *client.submit_many([wrong])]:
        assert (trial.verdict, trial.score, trial.unscored) == (None, None, "held_out")
    trial = client.submit(Submission(revoked, answer={"moons": 2}))
    server.call("author", "POST", f"/v1/tasks/{revoked.replace('/', '%2F')}/revocations", json={"reason": "Bad."})
    assert (trial.score, client.trial(trial.id).score, client.trial(trial.id).unscored) == (1.0, None, "revoked")


def test_a_refusal_names_its_cause_and_is_not_retried(connect, proxy):
    with pytest.raises(Refused, match="send `answer`") as raised:
        connect(proxy.url).submit(Submission("demo/quiz", completion="2"))
    assert (raised.value.status, raised.value.field, proxy.paths) == (422, "completion", ["/v1/trials"])
    with pytest.raises(Refused, match="401"):
        connect(token="wrong").submit_many([Submission("demo/quiz", answer={})])


def test_a_batch_keeps_its_order_across_chunks_and_refusals(connect, quiz, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ITEMS", 3)
    task = quiz()
    submissions = [Submission(task, answer={"moons": number % 3}) for number in range(7)]
    submissions[1] = Submission("missing", answer={})
    submissions[4] = Submission(task, answer={"moons": "x" * (7 << 20)})
    results = connect().submit_many(submissions)
    assert [it.status if isinstance(it, Refused) else it.score for it in results] == [0, 404, 1, 0, 413, 1, 0]
    assert connect().submit_many([]) == []


@pytest.mark.parametrize(
    "reply",
    ["", "two", "null", "[2]", '{"moons": NaN}', '{"moons": 1e999}', '{"moons": "\\ud800"}', "\ud800\0"]
    + ['{"moons": 1%s}' % ("0" * zeros) for zeros in (400, 5000)]
    + ['{"moons": %s}' % ("[" * depth + "]" * depth) for depth in (60, 200, 5000)],
    ids=lambda reply: ascii(reply[:20]),
)
def test_no_reply_escapes_a_zero_by_being_refused(agent, reply):
    with Client() as client:
        assert client.submit(from_reply(client.task("demo/quiz"), reply)).score == 0.0


def test_settings_are_checked_and_a_saved_token_is_read(agent, server, monkeypatch):
    with pytest.raises(ValueError, match="not an address"):
        Client("localhost:7780")
    with Client(server.url + "/", f"\ufeff{server.token('agent')}\r\n") as client:
        assert client.task("demo/quiz").verifier == "answer"
    monkeypatch.delenv("PROCTOR_TOKEN")
    with pytest.raises(ValueError, match="PROCTOR_TOKEN"):
        Client()


def test_a_local_server_is_not_reached_through_the_environments_proxy(connect, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.url)
    assert (connect().task("demo/quiz").id, proxy.paths) == ("demo/quiz", [])


def test_errors_survive_pickling(agent):
    submission = Submission("demo/quiz", aborted="no key")
    with Client() as client:
        errors = [Refused(404, "no", "task"), Unavailable("down", submission), Unscored(client.submit(submission))]
    for error in errors:
        copy = pickle.loads(pickle.dumps(error))
        assert (vars(copy), str(copy)) == (vars(error), str(error))
