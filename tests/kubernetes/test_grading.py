"""Tasks are sealed and graded through the deployed API."""

import pytest
from deployment import component, kubectl, proctor, rolled_out, run
from served import ADD, BINARY, PATIENCE, QUIZ, ROOT, until

VERIFIERS = sorted(path.parent.name for path in ROOT.glob("examples/demo/*/task.toml"))


@pytest.mark.parametrize("verifier", VERIFIERS)
def test_a_right_answer_passes_and_a_wrong_one_fails(server, verifier, tmp_path):
    folder = tmp_path / "task"
    run(BINARY, "task", "new", folder, "--verifier", verifier)
    (seal,) = proctor(server, "author", "task", "seal", folder)
    assert seal["state"] == "sealed", seal
    (wrong,) = folder.glob("wrong/*")
    if verifier == "answer":
        answers = [("--answer", folder / "hidden/key.json"), ("--answer", wrong / "answer.json")]
    else:
        answers = [("--overlay", folder / "reference"), ("--overlay", wrong)]
    verdicts = [proctor(server, "agent", "submit", seal["id"], *answer)["verdict"] for answer in answers]
    assert [verdict["outcome"] for verdict in verdicts] == ["pass", "fail"], verdicts


@pytest.mark.parametrize("isolation", ["separate", "shared"])
def test_both_isolation_levels_are_admitted(server, isolation):
    server.seal(isolation, ADD, f'isolation = "{isolation}"')
    body = {"task": isolation, "files": {"solution.py": ADD["reference/solution.py"]}}
    verdict = server.call("agent", "POST", f"/v1/trials?wait={PATIENCE}", json=body)["verdict"]
    assert (verdict["outcome"], verdict["isolation"]) == ("pass", isolation), verdict


def test_api_replicas_share_the_key_and_outlive_their_pods(server):
    server.seal("moons", QUIZ)
    key = kubectl("-n", "proctor", "exec", "deployment/proctor-api", "--", "cat", "/var/lib/proctor/keys/signing.pub")
    kubectl("-n", "proctor", "scale", "deployment/proctor-api", "--replicas=2")
    kubectl("-n", "proctor", "rollout", "restart", "deployment/proctor-api")
    rolled_out("api")
    replicas = component("api")
    assert len(replicas) == 2
    for replica in replicas:
        verify = "read PROCTOR_TOKEN; export PROCTOR_TOKEN; cat >/tmp/key.pub; proctor verify --key /tmp/key.pub"
        given = f"{server.token('reviewer')}\n{key}\n"
        kubectl("-n", "proctor", "exec", "-i", replica["metadata"]["name"], "--", "sh", "-c", verify, input=given)
    kubectl("-n", "proctor", "scale", "deployment/proctor-api", "--replicas=1")
    until(lambda: kubectl("-n", "proctor", "get", "pods", "-o", "name").count("proctor-api") == 1)
