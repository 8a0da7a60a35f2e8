"""What the EvalPlus importer expects of a solution, and how its driver spells a result."""

import collections
import decimal
import fractions
import itertools
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "service" / "importers" / "evalplus"
spell, as_floats = (runpy.run_path(str(FOLDER / "driver.py"))[name] for name in ("spell", "as_floats"))


def cases(folder, body, base, plus=(), task="Own/0", oracle="value"):
    problem = {"task_id": task, "entry_point": "f", "base_input": base, "plus_input": plus, "atol": 0}
    (folder / "problem.json").write_text(json.dumps(problem))
    (folder / "solution.py").write_text(f"f = lambda *a: {body}")
    command = f'"$0" -B "$1" {oracle} 3>&1'
    lines = subprocess.check_output(["sh", "-c", command, sys.executable, FOLDER / "expect.py"], cwd=folder)
    return [json.loads(line) for line in lines.splitlines()[1:]]


def test_two_values_are_spelled_alike_just_if_python_finds_them_equal():
    long, point = list(range(2500)), collections.namedtuple("point", "x y")
    values = [
        *(None, "None", 0, -0.0, False, 1, 1.0, True, 1 + 0j, 1j, "1", b"1", bytearray(b"1"), 0.1, "\ud800"),
        *(0.5, fractions.Fraction(1, 2), decimal.Decimal("0.5"), decimal.Decimal("0.1"), 2**53 + 1, 2.0**53),
        *([], (), {}, set(), [1], (1,), (1.0,), [True], {1}, frozenset({1.0}), [[1]], [(1,)], [(1.0,)], ["a, b"]),
        *((1, 2), point(1, 2), {1: 2, 3: 4}, collections.OrderedDict([(3, 4.0), (1, 2)]), {"1": 2, "3": 4}),
        *(long, tuple(long), [float(n) for n in long], [*long[:-1], 0], "x" * 500, "x" * 501),
        *([10**5000], [10**5000 + 1], [10**5000, 1], [10**5000, 1.0]),
    ]
    for (one, first), (other, second) in itertools.combinations(enumerate(values), 2):
        assert (spell(first) == spell(second)) == (first == second), (one, other)
    assert max(len(spell(value)) for value in values) <= 200
    with pytest.raises(TypeError, match="generator"):
        spell(n for n in long)


def test_only_a_rectangle_of_numbers_has_a_tolerance():
    assert as_floats([(1, 2.5), [True, 0]]) == [[1, 2.5], [1, 0]]
    assert [as_floats(value) for value in ("1", [1, None], [1, [2]], [[1], [2, 3]], 2**70)] == [None] * 5


def test_the_first_float_gives_a_tolerance_to_the_rest_of_its_suite(tmp_path):
    found = cases(tmp_path, "a[0]", [[1], [[0.5]], [2]], [[3]])
    assert [case.get("result") for case in found] == ["1", None, None, "3"]
    assert found[2]["accept"][1] == {"field": "typed", "close_to": ["int", 2], "tolerance": 1e-6}


@pytest.mark.parametrize(
    ("oracle", "body", "given", "right"),
    [
        ("set", "(2, 1, 2)", [], ["set(1, 2)"]),
        ("found", "__import__('re').match('', '')", [], ["1"]),
        ("found", "None", [], ["0"]),
        ("nothing", "5", [], ["None"]),
        ("value zero", "5", [], ["5", "0"]),
        ("value pyramid_area", "5", [6, 4], ["5", "96"]),
        ("value digit_distance", "5", [123, 9], ["5", "9"]),
        ("value root", "5", [[-1, 2]], [[-1, 2]]),
    ],
)
def test_special_oracles(tmp_path, oracle, body, given, right):
    [case] = cases(tmp_path, body, [given], oracle=oracle)
    conditions = case.get("accept") or [{"equals": case["result"]}]
    assert [condition.get("equals") or condition["root_of"] for condition in conditions] == right


@pytest.mark.parametrize(
    ("number", "given", "literal"),
    [
        (1, [[[1]]], "([[1]],)"),
        (75, [[[1]], [2]], "([(1,)], [2])"),
        (106, [[1], [2]], "([1], (2,))"),
        (115, [[[], [1]]], "([{}, {1}],)"),
        (124, ["1", "(-0-2j)"], "(1.0, complex(-0.0, -2.0))"),
        (580, [[1, [2]]], "((1, (2,)),)"),
    ],
)
def test_mbpp_inputs_get_their_types(tmp_path, number, given, literal):
    assert cases(tmp_path, "0", [given], task=f"Mbpp/{number}")[0]["args"] == [literal]
