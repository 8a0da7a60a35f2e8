"""Learns English plurals by hill climbing on the seen slice, until the gate says stop.

Usage: learner.py GATE, with `proctor` on the path and the agent's token in PROCTOR_TOKEN.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import Any, Iterator, NamedTuple

STEPS_PER_GENERATION = 3


class Rule(NamedTuple):
    """A noun that ends in `ending` gets `replacement` in its place. With `None`, it has no plural."""

    ending: str
    replacement: str | None


def predict(rules: list[Rule], noun: str) -> str | None:
    """The longest matching ending decides. With no match, the learner abstains."""
    matching = [rule for rule in rules if noun.endswith(rule.ending)]
    ending, replacement = max(matching, key=lambda rule: len(rule.ending), default=Rule("", None))
    return None if replacement is None else noun[: len(noun) - len(ending)] + replacement


def rules_for(noun: str, plural: str | None) -> Iterator[Rule]:
    """Every rule that gets this one noun right."""
    for cut in range(len(noun) + 1):
        if plural is None:
            yield Rule(noun[cut:], None)
        elif plural.startswith(noun[:cut]):
            yield Rule(noun[cut:], plural[cut:])


def climb(rules: list[Rule], examples: dict[str, str | None]) -> Rule | None:
    """The rule that adds the most right answers, and the shortest among equals. `None` at the top of the hill."""

    def score(tried: list[Rule]) -> int:
        return sum(predict(tried, noun) == plural for noun, plural in examples.items())

    candidates = (rule for noun, plural in examples.items() for rule in rules_for(noun, plural))
    best = max(candidates, key=lambda rule: (score([*rules, rule]), -len(rule.ending)))
    return best if score([*rules, best]) > score(rules) else None


def proctor(*words: str, stdin: str = "") -> Any:
    done = subprocess.run(["proctor", "--json", *words], input=stdin, capture_output=True, text=True)
    # Exit code 1 is the gate's "stop", which is an answer.
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.strip())
    return json.loads(done.stdout)


def nouns_of(task: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        proctor("task", "checkout", task, folder)
        return json.loads(Path(folder, "workspace", "nouns.json").read_text(encoding="utf-8"))


def main(gate_id: str) -> None:
    gate = proctor("gate", "show", gate_id)
    nouns = {one["task"]: nouns_of(one["task"]) for one in gate["seen"] + gate["held_out"]}
    examples = {noun: plural for one in gate["seen"] for noun, plural in nouns[one["task"]].items()}
    rules: list[Rule] = []
    for generation in count(1):
        known = len(rules)
        for _ in range(STEPS_PER_GENERATION):
            rule = climb(rules, examples)
            if rule is not None:
                rules.append(rule)
        answers = [{"task": task, "answer": {noun: predict(rules, noun) for noun in nouns[task]}} for task in nouns]
        decision = proctor("gate", "submit", gate_id, "-", stdin=json.dumps(answers))["decision"]
        added = ", ".join(f"*{old} > {'none' if new is None else '*' + new}" for old, new in rules[known:])
        print(f"{generation}: {added or 'no new rule'}: {decision}", flush=True)
        if decision == "stop":
            return


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
