"""A scripted agent and its harness. Runs one arm's open cells with the token in PROCTOR_TOKEN."""

import json
import re
import subprocess
import sys
from typing import Any


def proctor(*args: str) -> Any:
    done = subprocess.run(["proctor", "--json", *args], capture_output=True, text=True, check=False)
    # Exit code 1 is a failed trial, which is a result like any other.
    if done.returncode > 1:
        sys.exit(done.stdout + done.stderr)
    return json.loads(done.stdout)


def normalise(amount: str) -> str:
    """The change under test: drops currency signs and separators, and reads parentheses as a minus."""
    return re.sub(r"^\((.*)\)$", r"-\1", re.sub(r"[$,]", "", amount))


def total(amounts: list[str]) -> float:
    """Skips what it cannot read."""
    return sum(float(amount) for amount in amounts if re.fullmatch(r"-?\d+(\.\d+)?", amount))


def main(experiment: str, arm: str) -> None:
    for cell in proctor("experiment", "cells", experiment):
        if cell["arm"] != arm or cell["attempts_left"] == 0:
            continue
        prompt = proctor("task", "show", cell["task"], "--version", str(cell["version"]))["prompt"]
        written = re.findall(r"^- (.*)$", prompt, re.MULTILINE)
        # There is no model here, so the words that it read stand in for tokens.
        record = {"tokens": len(prompt.split()), "agent_version": arm}
        amounts = written
        if arm == "normalising":
            amounts = [normalise(amount) for amount in written]
            record["intervention_fired"] = amounts != written
        where = ["--experiment", experiment, "--arm", arm]
        work = ["--answer", json.dumps({"total": total(amounts)}), "--claim", "pass", "--record", json.dumps(record)]
        trial = proctor("submit", cell["task"], *where, *work)
        print(cell["task"], trial["verdict"]["outcome"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: agent.py EXPERIMENT ARM")
    main(sys.argv[1], sys.argv[2])
