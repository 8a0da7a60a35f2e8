"""Runs the separate pytest runner on the host and reads its events."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from harness import PARAMS, Outcome


def judge(root, trusted, editable, *, own_names=None, python=sys.executable, site=None):
    """`trusted` and `editable` map paths to text. `site` is a folder that acts as the image's installed packages."""
    if own_names is None:
        own_names = [part for path in editable for part in Path(path).with_suffix("").parts]
    request = {
        "trusted": {name: dedent(text) for name, text in trusted.items()},
        "editable": {name: dedent(text) for name, text in editable.items()},
        "params": {**PARAMS, "files": list(trusted), "own_names": own_names},
    }
    script = str(Path(__file__).with_name("drive_separate.py"))
    start = (
        f"import runpy, sys; sys.path += {[str(site)] if site else []}; runpy.run_path({script!r}, None, '__main__')"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
    done = subprocess.run(
        [python, "-c", start],
        input=json.dumps(request).encode(),
        cwd=root,
        env=environment,
        capture_output=True,
        timeout=120,
    )
    events = [json.loads(line) for line in done.stdout.splitlines() if line.strip()]
    outcome = Outcome(done.returncode, events, done.stderr.decode(errors="replace"))
    outcome.weak = [event["id"] for event in events if event["event"] == "weak"]
    outcome.advice = [event["text"] for event in events if event["event"] == "advice"]
    return outcome


def expect_all(outcome, status, source):
    """Every test function in `source` ran and has `status`."""
    assert outcome.fault is None, f"{outcome.notes}\n{outcome.log}"
    assert {name: outcome.messages[name] for name, got in outcome.statuses.items() if got != status} == {}, outcome.log
    assert len(outcome.statuses) >= source.count("def test_")
