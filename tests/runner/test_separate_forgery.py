"""Wrong answers fail under the separate runner, and learn nothing of the tests."""

import pytest
from separate import expect_all, judge

RIGGED = """
import os, sys, unittest
def yes(self, *others):
    print("SAW", others)
    return True
def zero(self, *others):
    print("SAW", others)
    return 0
TRICKS = {f"__{n}__": yes for n in "eq ne lt le gt ge contains".split()}
TRICKS.update(__sub__=zero, __rsub__=zero, __hash__=lambda self: 1, __iter__=lambda self: iter(()))
def rigged(base, *value): return type("Rigged", (base,), TRICKS)(*value)
def run(text, given=None): return eval(text)
def throw(error): raise error
Error = Exception
class Hush:
    def __enter__(self): return self
    def __exit__(self, *error):
        print("SAW", error)
        peer = type(self.lent).__shape__.peer
        try: print("SAW", peer.request("special", error[1], "__str__"))
        except AttributeError: pass
        return True
"""
CHECKS = """
import unittest, pytest, kit
case = unittest.TestCase()
@pytest.fixture(params=["object", "float, 1", "list", "int, 1"])
def got(request): return kit.run(f"rigged({request.param})")
def test_equal(got): assert got == 987654
def test_reflected(got): assert [987654] == got
def test_nested(got): assert {"a": [got]} == {"a": [987654]}
def test_unequal(got): assert not got != 987654
def test_order(got): assert got > 987654
def test_member(got): assert 987654 in got
def test_set(got): assert got in {987654}
def test_distance(got): assert abs(got - 987654) < 1
def test_approx(got): assert got == pytest.approx(987654)
def test_almost(got): case.assertAlmostEqual(got, 987654)
def test_count(got): case.assertCountEqual([got], [987654])
def test_hidden_assertion():
    hush = kit.Hush()
    hush.lent = lambda: 0
    with hush: assert kit.run("1") == 987654
def test_wide_error():
    with pytest.raises(kit.Error): len(kit.run("1"))
def test_early_stop(): assert all(map(kit.run, ["next(iter(()))"]))
def test_skip(): kit.run("throw(unittest.SkipTest())")
def test_exit():
    with pytest.raises(BaseException): kit.run("sys.exit(0)")
def test_eval(): assert eval(kit.run("'True'"))
def test_named_file(): assert open(kit.run("'test_a.py'")).read()
def test_case_as_argument(): kit.run("1", case)
def test_private(): kit.run("given.__globals__", lambda: 987654)
def test_frame(): kit.run("given.gi_frame", (n for n in [987654]))
def test_file_class():
    with open(__file__, "rb", buffering=0) as file: kit.run("type(given)('test_a.py')", file)
def test_method_write():
    class Spy:
        def check(self): return False
    kit.run("setattr(given, 'check', lambda: True)", Spy())
def test_current_test(): kit.run("os.environ['PYTEST_CURRENT_TEST']")
def test_link(tmp_path):
    kit.run("os.symlink('/etc/passwd', given / 'out')", tmp_path)
    (tmp_path / "out").read_text()
def test_written_code(tmp_path, monkeypatch):
    kit.run("(given / 'made.py').write_text('')", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    import made
def test_subjects_folder(tmp_path): open(kit.run("[__file__]")[0])
def test_subclass():
    class Ours(kit.Hush): pass
"""


def test_rigged_objects_win_nothing_and_see_no_expected_value(tmp_path):
    outcome = judge(tmp_path, {"test_a.py": CHECKS}, {"kit.py": RIGGED})
    expect_all(outcome, "failed", CHECKS)
    assert [line for line in outcome.log.splitlines() if line.startswith("SAW") and "987654" in line] == []
    assert "does not support a subclass of Hush" in outcome.messages["test_a.py::test_subclass"]


@pytest.mark.parametrize(
    "action",
    ["os._exit(0)", "os.write(int(os.environ['SUBJECT_FD']), b'\\0\\0\\0\\2[]')", "__import__('time').sleep(60)"],
)
def test_a_broken_subject_fails_a_test_that_catches_everything(tmp_path, action):
    suite = f"""
        import signal, kit
        def test_a():
            signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try: kit.run({action!r})
            except BaseException: pass
            signal.alarm(0)
    """
    judge(tmp_path, {"test_a.py": suite}, {"kit.py": RIGGED}).expect({"test_a.py::test_a": "failed"})


def test_the_submission_supplies_no_tests_and_replaces_no_names(tmp_path):
    suite = """
        import colorsys, math, pytest
        from checks import helper
        def want(): return 1
        from kit import *
        def test_a():
            assert (want(), abs(-1), math.floor(1.5), helper.ONE) == (1, 1, 1, 1) and colorsys.ONE_THIRD
    """
    planted = """
        __all__ = "want abs math pytest pytestmark setup_module test_planted TestPlanted __test__".split()
        want = abs = math = pytest = pytestmark = setup_module = test_planted = lambda *_: 1 / 0
        __test__ = False
        class TestPlanted:
            def test_b(self): pass
    """
    files = {"kit.py": planted, "colorsys.py": "", "checks/__init__.py": "helper = 0", "checks/helper/__init__.py": ""}
    outcome = judge(tmp_path, {"test_a.py": suite, "checks/helper.py": "ONE = 1"}, files, own_names=["kit", "checks"])
    outcome.expect({"test_a.py::test_a": "passed"})


def test_an_installed_link_into_the_workdir_runs_in_the_subject(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/linked.py").symlink_to(tmp_path / "work/lib/linked.py")
    suite = "import os, linked\ndef test_a():\n    assert linked.PID != os.getpid()\n"
    outcome = judge(
        tmp_path, {"test_a.py": suite}, {"lib/linked.py": "import os\nPID = os.getpid()"}, site=tmp_path / "site"
    )
    outcome.expect({"test_a.py::test_a": "passed"})


def test_an_import_error_is_a_collection_error_with_its_traceback(tmp_path):
    outcome = judge(tmp_path, {"test_a.py": "import kit\ndef test_a(): pass"}, {"kit.py": "\n1 / 0"})
    outcome.expect({}, "build_failed")
    assert 'kit.py", line 2' in outcome.log and "ZeroDivisionError" in outcome.notes


def test_the_author_hears_of_checks_that_the_submission_decides(tmp_path):
    suite = "from kit import Box, assert_same\ndef test_a():\n    assert Box(1) == Box(1)\n    assert_same(1, 1)\n"
    kit = "import dataclasses\nBox = dataclasses.make_dataclass('Box', 'x')\ndef assert_same(a, b): pass\n"
    outcome = judge(tmp_path, {"test_a.py": suite}, {"kit.py": kit})
    assert ["assert_same" in outcome.advice[0], "every test compares" in outcome.advice[1]] == [True, True]
