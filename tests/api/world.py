"""One of everything that the API can show, so that generated requests reach more than 404s."""

from served import ADD, QUIZ, packed

WEEK = "2020-W53"
ANSWER = {"task": "quiz", "answer": {"moons": 2}}
TRIAL = {
    "task": "demo/add",
    "files": {"solution.py": "def add(a, b): return b + a", "conftest.py": "# mine"},
    "claim": "pass",
    "deliverable": "PR-1",
    "labels": {"model": "small"},
    "record": {"cost_usd": 0.5, "tokens": 100},
}
GENERATION = {"submissions": [ANSWER, {**ANSWER, "task": "held"}]}
PLAN = {
    "id": "hints",
    **dict.fromkeys(["hypothesis", "prediction", "change", "rollback"], "A hint."),
    "arms": ["plain", "hinted"],
    "phases": ["before", "after"],
    "tasks": ["quiz", "other"],
    "agents": ["agent"],
}
GATE = {"id": "loop", "agent": "agent", "seen": ["quiz"], "held_out": ["held"], "release_seconds": 1}
AUDIT = {"mutants": 1, "repeats": 1}


def populate(server, listener):
    """Gives, for each route that needs them, the path parameters and the bodies that it accepts."""

    def post(role, path, body=None):
        return server.call(role, "POST", f"/v1/{path}", params={"wait": 600}, json=body)

    seal = server.seal(
        "demo/add",
        ADD,
        'isolation = "separate"\nfeedback = "full"\ncovers = ["PR-*"]\n[sandbox]\ntimeout_seconds = 1800\ncpus = 0.5',
    )["seal"]
    for id, keys in {
        "quiz": "",
        "other": '[labels]\nfamily = "f"',
        "spare": "",
        "held": 'slice = "held_out"',
        "unused": 'slice = "held_out"',
    }.items():
        server.seal(id, QUIZ, keys)
    hook = {"url": listener, "events": ["trial.done", "report.weekly"]}
    hooks = [post("admin", "webhooks", hook)["id"] for _ in range(2)]
    token = post("admin", "tokens", {"principal": "agent"})["id"]
    trial = post("agent", "trials", TRIAL)["id"]
    others = [post("agent", "trials", {"task": "quiz", **form})["id"] for form in ({"answer": {}}, {"aborted": "No."})]
    post("agent", f"trials/{trial}/annotations", {"comment": "Sound."})
    deliverables = [{"key": f"PR-{number}", "agent": "agent", "closed_at": "2020-12-30"} for number in (1, 2, 3)]
    post("reviewer", "deliverables", deliverables)
    review = {"deliverable": "PR-2", "outcome": "pass"}
    post("reviewer", "reviews", review)
    post("author", "experiments", PLAN)
    for task in PLAN["tasks"]:
        for phase in PLAN["phases"]:
            for moons, arm in enumerate(PLAN["arms"], 1):
                cell = {"experiment": "hints", "arm": arm, "phase": phase, "record": TRIAL["record"]}
                post("agent", "trials", {"task": task, "answer": {"moons": moons}, **cell})
    post("author", "gates", GATE)
    post("agent", "gates/loop/generations", GENERATION)
    audit = post("author", "tasks/demo%2Fadd/audits", AUDIT)["id"]
    replay = post("reviewer", f"trials/{trial}/replays")["id"]
    sleeper = {"task": "demo/add", "files": {"solution.py": "import time\ntime.sleep(1800)"}}
    running = server.call("agent", "POST", "/v1/trials", json=sleeper)["id"]
    post("agent", "runs", {"name": "run"})
    slow = 'id = "slow"\nverifier = "command"\ncommand.run = "sleep 1800"\nsandbox.timeout_seconds = 3600'
    sealing = server.call("author", "POST", "/v1/tasks", content=packed({"task.toml": slow, "reference/a": ""}))["seal"]

    tests, base = {"test_a.py": "def test_a(): pass"}, "1" * 40
    enrolment = 'id = "repo:tiny"\nverifier = "pytest"\n[repository]'
    folder = {"task.toml": enrolment, "workspace/test_a.py": tests["test_a.py"]}
    server.call("author", "POST", "/v1/tasks?wait=600", content=packed(folder))
    server.call("author", "PUT", f"/v1/repos/tiny/bases/{base}", content=packed(tests))

    # The first prefix that fits a route is used.
    paths = {
        "/v1/seals/{seal}/cancel": [{"seal": sealing}, {"seal": seal}],
        "/v1/repos/": [{"repo": "tiny", "commit": base}],
        "/v1/runs/": [{"id": "run", "other": "run"}],
        "/v1/seals/": [{"seal": seal}],
        "/v1/tasks/{id}/revocations": [{"id": "spare"}],
        "/v1/tasks/{id}/audits/": [{"id": "demo%2Fadd", "audit": audit}],
        "/v1/tasks/{id}/audits": [{"id": "quiz"}],
        "/v1/tasks/": [{"id": id} for id in ("demo%2Fadd", "quiz", "held")],
        "/v1/trials/{id}/replays/": [{"id": trial, "replay": replay}],
        "/v1/trials/{id}/replays": [{"id": id} for id in others],
        "/v1/trials/{id}/cancel": [{"id": running}, {"id": trial}],
        "/v1/trials/": [{"id": id} for id in (trial, *others)],
        "/v1/deliverables/": [{"key": each["key"]} for each in deliverables],
        "/v1/experiments/": [{"id": "hints"}],
        "/v1/gates/": [{"id": "loop", "number": 1}],
        "/v1/reports/weekly/": [{"week": WEEK}, {"week": "last"}],
        "/v1/webhooks/{id}/": [{"id": hooks[0]}],
        "/v1/webhooks/": [{"id": hooks[1]}],
        "/v1/tokens/": [{"id": token}],
    }
    bodies = {
        "/v1/tasks": packed({**QUIZ, "task.toml": 'id = "new"\nverifier = "answer"'}),
        "/v1/repos/{repo}/bases/{commit}": packed(tests),
        "/v1/checks": {"repo": "tiny", "base": base, "agent": "agent", "files": {}},
        "/v1/trials": ANSWER,
        "/v1/trials/batch": {"trials": [ANSWER, {"task": "missing", "patch": ""}]},
        "/v1/trials/wait": {"ids": [trial, *others]},
        "/v1/trials/{id}/annotations": {"comment": "Sound."},
        "/v1/tasks/{id}/audits": AUDIT,
        "/v1/tasks/{id}/revocations": {"reason": "Weak."},
        "/v1/tasks/{id}/tokens": {"seconds": 60},
        "/v1/deliverables": {"key": "PR-4", "agent": "agent"},
        "/v1/deliverables/{key}/exclusions": {"reason": "A duplicate."},
        "/v1/imports": b"key,agent,closed_at\nPR-5,agent,2020-12-29\n",
        "/v1/reviews": review,
        "/v1/experiments": {**PLAN, "id": "more"},
        "/v1/experiments/{id}/amendments": {"reason": "More.", "changes": {"attempts": 2}},
        "/v1/experiments/{id}/decisions": {"choice": "keep", "reason": "Good."},
        "/v1/runs": {"name": "next"},
        "/v1/runs/{id}/regrades": {"trials": [trial]},
        "/v1/gates": {**GATE, "id": "next", "held_out": ["unused"]},
        "/v1/gates/{id}/generations": GENERATION,
        "/v1/principals": {"name": "bot", "roles": ["agent"]},
        "/v1/tokens": {"principal": "agent"},
        "/v1/webhooks": hook,
    }
    return paths, bodies
