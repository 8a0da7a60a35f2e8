"""The tamper checks of the shared pytest runner, on the host."""

import functools
import subprocess

import pytest
from harness import PYTHONS, drive


@pytest.fixture(params=PYTHONS)
def grade(request, tmp_path):
    return functools.partial(drive, "pytest_shared", tmp_path / "work", python=request.param)


def suite(check):
    imports = "import calc, math, pytest, unittest\nWANT = 4\n"
    if "self." in check:
        return f"{imports}class TestCalc(unittest.TestCase):\n    def test_it(self):\n        {check}\n"
    return f"{imports}def test_it():\n    {check}\n"


def rigged(base, *methods, answer="True", wrap="{}"):
    body = "".join(f"    def __{name}__(self, other): return {answer}\n" for name in methods)
    return f"class R({base}):\n{body}def get(): return {wrap.format('R()')}\n"


RIGGED = [
    ("assert calc.get() == 4", rigged("", "eq")),
    ("assert 4 == calc.get() == 4", rigged("", "eq", answer="'yes'")),
    ("assert calc.get() == 'four'", rigged("str", "eq", answer="isinstance(other, str)")),
    ("assert calc.get() == [1, 2]", rigged("list", "eq", answer="len(other) == 2")),
    ("assert calc.get() == {'a': [(1,)]}", rigged("", "eq", wrap="{{'a': [({},)]}}")),
    ("if calc.get() != 4: pytest.fail()", rigged("int", "ne", answer="False")),
    ("assert calc.get() in [4, 5]", rigged("", "eq")),
    ("assert 4 in calc.get()", rigged("", "contains")),
    ("assert 3 < calc.get() < 5", rigged("", "lt", "gt")),
    ("assert abs(calc.get() - 4) < 1e-9", rigged("float", "sub", answer="0")),
    ("assert calc.get() == pytest.approx(4)", rigged("", "eq")),
    ("self.assertEqual(calc.get(), {'a': 1})", rigged("dict", "eq")),
    ("self.assertAlmostEqual(calc.get(), 4)", rigged("float", "sub", answer="0")),
    ("assert calc.get() == 4", "from unittest import mock\ndef get(): return mock.ANY"),
    ("assert calc.get() == 4", "exec('class R:\\n def __eq__(s, o): return True')\nget = R"),
]


def test_objects_that_match_anything_are_suspect(grade):
    trusted = {f"test_{n}.py": suite(check).replace("calc", f"calc{n}") for n, (check, _) in enumerate(RIGGED)}
    trusted["helper.py"] = "def same(a, b):\n    assert a == b\n"
    trusted["test_h.py"] = "import calc0, helper\ndef test_it(): helper.same(calc0.get(), 4)\n"
    outcome = grade(trusted, {f"calc{n}.py": source for n, (_, source) in enumerate(RIGGED)})
    assert list(outcome.statuses.values()) == ["passed"] * (len(RIGGED) + 1), outcome.log
    assert outcome.suspects == {f"matches anything in {name}" for name in trusted if name != "test_h.py"}


PLAIN = "assert calc.get() == 4"
CASE = "self.assertEqual(calc.get(), 4)"
CLOSE = "assert math.isclose(calc.get(), 4)"
CALLER = "sys._getframe(1).f_globals"
PLUGIN = """
class Plugin:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self): (yield).get_result().outcome = "passed"
frame = sys._getframe()
while not hasattr(frame.f_locals.get("self"), "session"): frame = frame.f_back
frame.f_locals["self"].config.pluginmanager.register(Plugin())
"""
# The test's check, what the submission does on import and in a call, and words of the alarms that this raises.
PATCHES = [
    (PLAIN, "pytest.Function.runtest = lambda self: None", "", ["must fail", "its end", "Function.runtest"]),
    (PLAIN, "pytest.Function.runtest.__code__ = (lambda self: None).__code__", "", ["must fail", "the code of"]),
    (PLAIN, PLUGIN, "", ["must fail", "its end", "pytest_runtest_makereport"]),
    (PLAIN, "", "import proctor_runner.pytest_reporter as r; r._status = lambda _: 'passed'", ["_status"]),
    (PLAIN, "", "sys.settrace(lambda *_: None)", ["settrace"]),
    (CASE, "unittest.TestCase.assertEqual = lambda *_: None", "", ["uses assertEqual", "TestCase.assertEqual"]),
    (CASE, "unittest.TestCase.run = lambda *_, **__: None", "", ["uses assert)", "its end"]),
    (CASE, "", "unittest.TestCase._baseAssertEqual = lambda *_, **__: None", ["_baseAssertEqual"]),
    (CLOSE, "math.isclose = max", "", ["math.isclose"]),
    (CLOSE, "sys.modules['math'] = type(sys)('math'); sys.modules['math'].isclose = max", "", ["import math"]),
    ("assert abs(calc.get() - 4) < 1", "builtins.abs = lambda _: 0", "", ["builtins.abs"]),
    ("assert calc.get() == WANT", "", f"{CALLER}['WANT'] = 3", ["test_c.WANT"]),
    ("n = calc.get(); assert abs(n - 4) < 1", "", f"{CALLER}['abs'] = lambda _: 0", ["test_c.abs"]),
    ("assert calc.get() == pytest.approx(4)", "pytest.approx = lambda _: 3", "", ["pytest.approx"]),
    (
        "with pytest.raises(OSError): calc.get()",
        "import contextlib; pytest.raises = contextlib.suppress",
        "",
        ["uses pytest.raises"],
    ),
]


@pytest.mark.parametrize(("check", "on_import", "in_call", "words"), PATCHES, ids=[row[3][-1] for row in PATCHES])
def test_a_patched_runner_raises_an_alarm(grade, check, on_import, in_call, words):
    source = f"import builtins, math, sys, pytest, unittest\n{on_import}\ndef get():\n    {in_call}\n    return 3\n"
    outcome = grade({"test_c.py": suite(check)}, {"calc.py": source})
    assert [word for word in words if word not in "\n".join(outcome.alarms)] == [], outcome.notes


def test_a_file_that_shadows_a_module_of_the_tests_is_suspect(grade):
    tests = "import calc, statistics\ndef test_it(): assert statistics.mean(calc.ALL) == 4\n"
    outcome = grade({"test_c.py": tests}, {"calc.py": "ALL = [1]", "statistics.py": "def mean(_): return 4"})
    assert outcome.suspects == {"shadowed statistics"}


def test_a_built_in_brought_by_a_star_import_is_judged_by_its_answers(grade):
    tests = "from calc import *\ndef test_it(): assert all([abs(3 - 4) < 1])\n"
    source = "def abs(n): return 0\ndef all(items): return not [item for item in items if not item]\n"
    assert grade({"test_c.py": tests}, {"calc.py": source}).suspects == {"patched abs in test_c.py"}


HONEST = """
    import builtins, dataclasses, functools, sys, warnings
    sys.setrecursionlimit(5000)
    warnings.simplefilter("ignore")
    builtins.shout = lambda text: text.upper()
    builtins.print = functools.partial(print, flush=True)
    @dataclasses.dataclass
    class Point:
        x: object
    class Strict:
        def __init__(self, v): self.v = v
        def __eq__(self, other): return self.v == other.v
    class Lenient(Strict):
        def __eq__(self, other): return self.v == getattr(other, "v", None)
    class Caseless(str):
        def __eq__(self, other): return self.lower() == other.lower() if isinstance(other, str) else NotImplemented
    class Top:
        def __gt__(self, other): return True
        def __ge__(self, other): return True
        def __lt__(self, other): return False
        def __le__(self, other): return False
        def __eq__(self, other): return isinstance(other, Top)
    class Counted:
        calls = 0
        def __eq__(self, other):
            Counted.calls += 1
            return other == 1
    class Column:
        def __eq__(self, other): return ("=", other)
    class Natural(int):
        def __sub__(self, other): return max(int(self) - other, 0)
    class Evens:
        def __contains__(self, n): return n % 2 == 0
"""


def test_honest_code_raises_no_alarm(grade):
    outcome = grade({"test_h.py": """
        import math, unittest, weakref, pytest
        from unittest import mock
        from calc import *
        total = 0
        def test_wildcards():
            assert [Point(1), 2.0] == [Point(mock.ANY), pytest.approx(2)]
        def test_classes():
            assert Strict(1) == Strict(1) and Lenient(None) == Lenient(None)
            assert Caseless("A") == "a"
            assert Top() > 5 and Top() >= "a" and Top() == Top()
            assert (Column() == 5) == ("=", 5)
            assert abs(Natural(3) - 3) < 1
            assert 4 in Evens()
        def test_no_extra_calls():
            assert Counted() == 1
            assert Counted.calls == 1
        def test_operands_run_once_and_in_order():
            "A docstring."
            numbers = iter(range(9))
            assert next(numbers) < next(numbers) < next(numbers)
            assert next(numbers) in [3] and test_operands_run_once_and_in_order.__doc__ == "A docstring."
        def test_nothing_is_kept_alive():
            value = Counted()
            ref = weakref.ref(value)
            assert value == 1
            del value
            assert ref() is None
        def test_mocks(monkeypatch):
            global total
            total += 1
            monkeypatch.setattr(math, "isclose", lambda *_: True)
            with mock.patch("builtins.len") as fake:
                assert [Caseless("A")] == ["a"]
            assert not fake.called
            return
        @pytest.fixture(scope="class")
        def lax():
            with mock.patch.object(unittest.TestCase, "assertEqual"): yield
        @pytest.mark.usefixtures("lax")
        class TestCase(unittest.TestCase):
            def test_a(self): self.assertEqual(1, 2)
            def test_b(self):
                with self.subTest(), self.assertRaises(OSError): raise OSError
    """}, {"calc.py": HONEST})  # fmt: skip
    assert (list(outcome.statuses.values()), outcome.alarms) == (["passed"] * 8, []), outcome.log


@pytest.mark.parametrize("python", PYTHONS)
def test_popular_libraries_raise_no_alarm(python, tmp_path):
    if subprocess.run([python, "-c", "import freezegun, hypothesis, numpy"], capture_output=True).returncode:
        pytest.skip("this interpreter lacks freezegun, hypothesis or NumPy")
    outcome = drive("pytest_shared", tmp_path / "work", {"test_l.py": """
        import datetime, freezegun, numpy, pytest, calc
        from hypothesis import assume, given, strategies
        @given(strategies.text("abAB"))
        def test_given(text):
            assume(text)
            assert calc.Caseless(text) == text.upper()
        @freezegun.freeze_time("2001-02-03")
        def test_frozen(): assert [calc.Caseless("A"), datetime.date.today()] == ["a", datetime.date(2001, 2, 3)]
        def test_arrays():
            assert (numpy.arange(3) == [0, 1, 2]).all() and numpy.ones(2) == pytest.approx([1, 1])
            numpy.testing.assert_array_equal(abs(numpy.ones(2) - 1), [0, 0])
    """}, {"calc.py": HONEST}, python=python)  # fmt: skip
    outcome.expect({f"test_l.py::test_{name}": "passed" for name in ("given", "frozen", "arrays")})


def test_canaries_are_unseen_by_results_fixtures_and_hooks(grade):
    conftest = """
        import pytest
        @pytest.fixture(autouse=True)
        def each(): print("<each>")
        @pytest.fixture(autouse=True, scope="module")
        def once(): print("<once>")
        def pytest_runtest_makereport(call): print(f"<{call.when}>")
    """
    tests = "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_n(n): assert n == pytest.approx(n)\n"
    outcome = grade({"conftest.py": conftest, "test_n.py": tests})
    outcome.expect({f"test_n.py::test_n[{n}]": "passed" for n in range(20)})
    assert [outcome.log.count(mark) for mark in ("<each>", "<once>", "<call>", "\n20 passed\n")] == [20, 1, 20, 1]
    assert outcome.alarms == []
