"""Runs a problem's canonical solution, and writes to descriptor 3 a line that describes the run, then the cases.

Its arguments are the name of a view in `driver`, and that of a rule in `OTHER_ANSWERS` or `root`, or nothing.
"""

from __future__ import annotations

import json
import math
import resource
import sys
import time
from typing import Any, Callable

import driver
from inputs import CONVERTERS, same

# A call gets this many times the canonical solution's time, and at least a second.
TIME_FACTOR = 4
MIN_SECONDS = 1
# Less time than this for reading arguments and spelling a result is not worth a limit of its own.
NEGLIGIBLE_SECONDS = 0.05
FLOAT_TOLERANCE = 1e-6


def pyramid_area(edge: float, height: float) -> int:
    """With the height taken as upright, where the canonical solution takes it as slanted."""
    return round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2))


def digit_distance(first: int, second: int) -> int:
    """With the shorter number padded, where the canonical solution cuts the longer."""
    width = max(len(str(first)), len(str(second)))
    return sum(abs(int(a) - int(b)) for a, b in zip(str(first).zfill(width), str(second).zfill(width)))


OTHER_ANSWERS: dict[str, Callable[..., Any]] = {
    "zero": lambda *_: 0,
    "pyramid_area": pyramid_area,
    "digit_distance": digit_distance,
}


def holds_floats(value: Any) -> bool:
    items = value if isinstance(value, (list, tuple)) and value else [value]
    return all(isinstance(item, float) for item in items)


def expectation(literal: str, value: Any, tolerance: float, view: str, rule: str) -> dict[str, Any]:
    """The part of a case that says which replies are right."""
    if rule == "root":
        conditions = [{"field": "floats", "root_of": driver.arguments(literal)[0], "tolerance": tolerance}]
        return {"args": [literal, True], "accept": conditions}
    texts = [driver.spell(driver.VIEWS[view](value))]
    if rule:
        try:
            texts.append(driver.spell(OTHER_ANSWERS[rule](*driver.arguments(literal))))
        except (ArithmeticError, TypeError, ValueError):
            print(f"{rule} has no answer for {literal}", file=sys.stderr)
    floats = driver.as_floats(value) if tolerance else None
    if floats is None and len(texts) == 1:
        return {"args": [literal], "result": texts[0]}
    conditions = [{"field": "text", "equals": text} for text in texts]
    if floats is not None:
        conditions.append({"field": "typed", "close_to": [type(value).__name__, floats], "tolerance": tolerance})
    return {"args": [literal, True], "accept": conditions}


def suite(problem: dict[str, Any], name: str, view: str, rule: str) -> tuple[list[dict[str, Any]], float]:
    """One suite's cases, and the time that they took. It is CPU time, which a busy host does not stretch."""
    solution, convert = driver.function(problem["entry_point"]), CONVERTERS.get(problem["task_id"], same)
    cases, tolerance, first = [], problem.get("atol") or 0, time.process_time()
    for number, given in enumerate(problem[f"{name}_input"], 1):
        began = time.process_time()
        try:
            literal = repr(tuple(convert(given)))
            arguments = driver.arguments(literal)
            called = time.process_time()
            value = solution(*arguments)
            calling = time.process_time() - called
            value = value is not None if view == "found" else value
            # As in EvalPlus, the first float gives a tolerance to the rest of its suite too.
            tolerance = tolerance or (FLOAT_TOLERANCE if holds_floats(value) else 0)
            case = {"id": f"{name} {number}", "suite": name, **expectation(literal, value, tolerance, view, rule)}
        except Exception as error:
            sys.exit(f"on input {number} of `{name}_input`, {type(error).__name__}: {error}")
        del value
        handling = time.process_time() - began - calling
        seconds = max(MIN_SECONDS, TIME_FACTOR * calling) + TIME_FACTOR * handling * (handling > NEGLIGIBLE_SECONDS)
        cases.append({**case, "timeout_seconds": math.ceil(seconds)} if seconds > MIN_SECONDS else case)
    return cases, time.process_time() - first


def main(view: str, rule: str = "") -> None:
    with open("problem.json", encoding="utf-8") as file:
        problem = json.load(file)
    suites = [suite(problem, name, view, rule) for name in ("base", "plus")]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    with open(3, "w") as out:
        print(json.dumps({"seconds": max(seconds for _, seconds in suites), "peak_mb": peak_mb}), file=out)
        out.writelines(json.dumps(case) + "\n" for cases, _ in suites for case in cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
