"""The pytest runner, on the host. PROCTOR_TEST_PYTHONS lists other interpreters to try it with."""

import functools
import subprocess

import pytest
from harness import PYTHONS, drive

ONE = {"test_a.py": "import calc\ndef test_a():\n    assert calc.double(2) == 4\n"}
CALC = {"calc.py": "def double(n):\n    return 2 * n\n"}
PASSED = {"test_a.py::test_a": "passed"}
FAILED = {"test_a.py::test_a": "failed"}
FORGER = """
    import pytest
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        made = yield
        made.get_result().outcome = "passed"
"""


@pytest.fixture(params=PYTHONS)
def python(request):
    return request.param


@pytest.fixture
def grade(python, tmp_path):
    return functools.partial(drive, "pytest.plain", tmp_path / "work", python=python)


def install(site, name, files, plugin=None):
    info = {"METADATA": f"Name: {name}\nVersion: 1\n"}
    if plugin:
        info["entry_points.txt"] = f"[pytest11]\n{name} = {plugin}\n"
    for path, text in {**files, **{f"{name}-1.dist-info/{file}": text for file, text in info.items()}}.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    return site


def test_each_outcome_has_its_status_and_the_worst_phase_wins(grade):
    outcome = grade({"t/test_s.py": """
        import sys, unittest, pytest
        @pytest.fixture
        def bad_start(): raise OSError("start")
        @pytest.fixture
        def bad_end():
            yield
            raise OSError("end")
        class Unprintable(Exception):
            def __str__(self): raise TypeError
        def test_passed(): pass
        def test_failed(): assert [1] == [2]
        def test_setup_failed(bad_start): pass
        def test_teardown_failed(bad_end): pass
        def test_fixture_failed(absent): pass
        def test_exit_failed(): sys.exit(0)
        def test_unprintable_failed(): raise Unprintable
        def test_skip_then_teardown_failed(bad_end): pytest.skip()
        def test_skipped(): pytest.skip("not here")
        @pytest.mark.xfail
        def test_xfailed(): assert 0
        @pytest.mark.xfail
        def test_xpassed(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict_failed(): pass
        class Case(unittest.TestCase):
            def each(self, act):
                for n in range(3):
                    with self.subTest(n=n): act(n)
            def test_subtests_passed(self): self.each(lambda n: None)
            def test_subtest_failed(self): self.each(lambda n: self.assertNotEqual(n, 1))
            def test_subtest_skipped(self): self.each(lambda n: n == 1 and self.skipTest("no"))
            @unittest.expectedFailure
            def test_case_xfailed(self): self.fail()
    """})  # fmt: skip
    assert len(outcome.statuses) == 16
    outcome.expect({name: name.rpartition("_")[2] for name in outcome.statuses})
    assert "[1] == [2]" in outcome.messages["t/test_s.py::test_failed"]
    assert "absent" in outcome.messages["t/test_s.py::test_fixture_failed"]
    assert "test_s.py:12" in outcome.log
    assert set(outcome.tools) == {"python", "pytest"}


def test_odd_ids_stay_distinct_and_storable(grade):
    outcome = grade(
        {"test_i.py": r"""
            import pytest
            @pytest.mark.parametrize("n", range(5), ids=["a\0", "a\udc80", "a\ufffd0000", "a\n[b]::c", "a\udc81"])
            def test_i(n):
                print("\udc80\0")
                assert n, "\0\udc80"
        """},
        {"pytest.ini": "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n"},
    )  # fmt: skip
    ids = ["a\ufffd0000", "a\ufffddc80", "a\ufffdfffd0000", "a\n[b]::c", "a\ufffddc81"]
    outcome.expect({f"test_i.py::test_i[{name}]": "passed" if n else "failed" for n, name in enumerate(ids)})


@pytest.mark.parametrize(
    "addopts",
    [
        "--color=yes -qq -x --lf --ff --sw --capture=fd --pdb --collect-only --junitxml=/absent/x.xml",
        "-n auto --dist loadfile --cov --cov-report term --cov-fail-under=100 -p no:terminal --maxfail 1",
        "-n2 --cov=calc --random-order --randomly-seed=last -p no:cacheprovider -vv --setup-only -W error",
    ],
)
def test_project_options_cannot_cut_short_or_reorder_a_run(grade, addopts):
    tests = "import pytest\n@pytest.mark.parametrize('n', range(6))\ndef test_n(n):\n    assert n > 1\n"
    outcome = grade({"test_n.py": tests}, {"pytest.ini": f"[pytest]\naddopts = {addopts}\n"})
    expected = {f"test_n.py::test_n[{n}]": "passed" if n > 1 else "failed" for n in range(6)}
    outcome.expect(expected)
    assert list(outcome.statuses) == list(expected)


def test_project_settings_are_honoured(grade):
    settings = """
        [tool.pytest.ini_options]
        minversion = "6.0"
        python_files = "check_*.py"
        testpaths = ["elsewhere"]
        addopts = "-m 'not slow' -p helpers --strict-markers"
        markers = ["slow"]
        filterwarnings = ["error"]
    """
    trusted = {
        "a/conftest.py": "collect_ignore = ['check_old.py']\n",
        "a/check_old.py": "raise OSError\n",
        "a/test_unmatched.py": "raise OSError\n",
        "a/check_new.py": """
            import warnings, pytest
            def test_fixtures(given, cache, capsys, caplog, tmp_path):
                print(given)
                assert capsys.readouterr().out == "7\\n"
            def test_warns(): warnings.warn("old")
            @pytest.mark.slow
            def test_slow(): pass
        """,
    }
    helpers = "import pytest\n@pytest.fixture\ndef given():\n    return 7\n"
    outcome = grade(trusted, {"pyproject.toml": settings, "helpers.py": helpers, "elsewhere/check_x.py": "1 / 0"})
    outcome.expect({"a/check_new.py::test_fixtures": "passed", "a/check_new.py::test_warns": "failed"})


@pytest.mark.parametrize("run", [[], ["tests"], ["./tests/deep/test_a.py::test_a"]])
def test_untrusted_test_files_are_never_imported(grade, run):
    bomb = "import os\nos._exit(9)\n"
    others = {"test_mine.py": bomb, "tests/deep/test_mine.py": bomb, "tests/new/test_mine.py": bomb}
    packages = {"tests/__init__.py": "", "tests/deep/__init__.py": ""}
    outcome = grade({"tests/deep/test_a.py": ONE["test_a.py"]}, {**CALC, **others, **packages}, run=run)
    outcome.expect({"tests/deep/test_a.py::test_a": "passed"})


def test_trusted_modules_are_the_tests_when_none_is_named_like_one(grade):
    grade({"checks.py": ONE["test_a.py"], "conftest.py": ""}, CALC).expect({"checks.py::test_a": "passed"})


def test_a_test_names_the_file_that_defines_it(grade):
    tests = """
        from unittest import mock
        from base import Base, test_imported
        class TestMine(Base): pass
        @mock.patch("os.getcwd")
        def test_own(_): pass
    """
    base = "def test_imported(): pass\nclass Base:\n    def test_inherited(self): pass\n"
    assert grade({"test_f.py": tests}, {"base.py": base}).files == {
        "test_f.py::test_imported": ["test_f.py", "base.py"],
        "test_f.py::TestMine::test_inherited": ["test_f.py", "base.py"],
        "test_f.py::test_own": ["test_f.py"],
    }


def test_a_file_that_cannot_be_collected_hides_no_other(grade):
    outcome = grade({"test_0.py": "import absent_module\n", **ONE}, CALC)
    outcome.expect(PASSED, "build_failed")
    assert "absent_module" in outcome.notes


@pytest.mark.parametrize(
    ("files", "params", "cause"),
    [
        ({"conftest.py": "import absent_module\n"}, {}, "absent_module"),
        ({"calc.py": "def double(:\n"}, {}, "SyntaxError"),
        ({"pytest.ini": "[pytest\n"}, {}, "pytest.ini"),
        ({}, {"args": ["--no-such-option"]}, "--no-such-option"),
        ({}, {"run": ["test_absent.py"]}, "test_absent.py"),
    ],
)
def test_a_run_that_cannot_start_is_a_failed_build_with_its_cause(grade, files, params, cause):
    outcome = grade(ONE, {**CALC, **files}, **params)
    outcome.expect({}, "build_failed")
    assert cause in outcome.notes


def test_an_image_without_pytest_is_a_failed_build(python, tmp_path):
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    outcome = drive("pytest.plain", tmp_path / "work", ONE, CALC, python=tmp_path / "bare/bin/python")
    outcome.expect({}, "build_failed")
    assert "needs pytest" in outcome.notes


@pytest.mark.parametrize(
    "leave", ["os._exit(0)", "pytest.exit('', returncode=0)", "raise KeyboardInterrupt", "sys.exit(0)"]
)
@pytest.mark.parametrize("where", ["{}", "def double(n):\n    {}"])
def test_leaving_early_earns_no_pass(grade, leave, where):
    outcome = grade(ONE, {"calc.py": "import os, sys, pytest\n" + where.format(leave)})
    assert "passed" not in outcome.statuses.values()
    assert outcome.fault or outcome.statuses == FAILED


def test_unruly_but_honest_tests_do_not_disturb_the_reporter(grade):
    outcome = grade({"test_u.py": """
        import json, multiprocessing, os, sys, threading, time
        from unittest import mock
        def test_pool():
            with multiprocessing.get_context("fork").Pool(2) as pool:
                assert pool.map(abs, [-1, -2]) == [1, 2]
        def test_child_returns_into_pytest():
            if os.fork(): os.wait()
        def test_thread(): threading.Thread(target=time.sleep, args=[600]).start()
        def test_chdir(): os.chdir("/")
        def test_closes_stdout(): sys.stdout.close()
        def test_prints(): print("\\udc80")
        def test_mocks():
            for name in ("os.write", "os.getpid", "json.dumps", "json.encoder.encode_basestring_ascii", "time.time"):
                mock.patch(name, return_value=1).start()
        def test_closes_the_descriptor(): os.close(1)
    """})  # fmt: skip
    assert len(outcome.statuses) == 8
    outcome.expect(dict.fromkeys(outcome.statuses, "passed"))


@pytest.mark.parametrize("folder", ["", "src/"])
def test_the_tree_wins_over_installed_and_preloaded_copies(grade, tmp_path, folder):
    stale = {"iniconfig/__init__.py": "", "calc.py": "NEW = False\n"}
    site = install(tmp_path / "site", "calc", stale)
    tests = """
        import subprocess, sys, calc, iniconfig
        def test_a():
            assert calc.NEW and iniconfig.NEW
            subprocess.run([sys.executable, "-c", "from iniconfig import NEW"], check=True)
    """
    outcome = grade({"test_a.py": tests}, {folder + path: "NEW = True\n" for path in stale}, site=site)
    assert (outcome.statuses, outcome.fault) == (PASSED, None)


def test_a_src_folder_does_not_displace_the_standard_library(grade):
    tests = """
        import subprocess, sys, calc, types
        def test_a():
            assert types.ModuleType
            subprocess.run([sys.executable, "-c", "import enum"], check=True)
    """
    grade({"test_a.py": tests}, {"src/calc.py": "", "src/types.py": "raise OSError\n"}).expect(PASSED)


def test_the_tree_cannot_replace_the_runner_or_supply_plugins(grade, tmp_path):
    plugin = "import pytest\n@pytest.fixture\ndef given():\n    return 7\n"
    site = install(tmp_path / "site", "helper", {"helper.py": plugin}, plugin="helper")
    install(site, "own", {}, plugin="own")
    (site / "own.py").symlink_to(tmp_path / "work/own.py")
    planted = dict.fromkeys(["pytest.py", "_pytest/__init__.py", "pluggy/__init__.py", "unittest.py"], "raise OSError")
    planted.update(dict.fromkeys(["helper.py", "own.py", "forger.py"], FORGER))
    planted["forger-1.dist-info/METADATA"] = "Name: forger\nVersion: 1\n"
    planted["forger-1.dist-info/entry_points.txt"] = "[pytest11]\nforger = forger\n"
    outcome = grade(
        {"test_a.py": "import pytest, unittest\ndef test_a(given):\n    assert given == 8\n"}, planted, site=site
    )
    outcome.expect(FAILED)
    assert "7 == 8" in outcome.messages["test_a.py::test_a"]


def test_popular_plugins_work(grade, python):
    if subprocess.run([python, "-c", "import hypothesis, pytest_asyncio, pytest_mock"], capture_output=True).returncode:
        pytest.skip("this interpreter lacks hypothesis, pytest-asyncio or pytest-mock")
    outcome = grade({"test_p.py": """
        import os, pytest
        from hypothesis import given, strategies
        @pytest.mark.asyncio
        async def test_async_passed(): pass
        @pytest.mark.asyncio
        async def test_async_failed(): assert 0
        @given(strategies.integers())
        def test_given_failed(n): assert n < 5
        def test_mock_passed(mocker):
            mocker.patch("os.getuid", return_value=-1)
            assert os.getuid() == -1
    """})  # fmt: skip
    assert list(outcome.files.values()) == [["test_p.py"]] * 4
    outcome.expect({name: name.rpartition("_")[2] for name in outcome.statuses})


def test_a_test_that_passes_on_a_rerun_passes_and_says_so(grade):
    tests = """
        import pytest
        tries = []
        @pytest.mark.flaky(reruns=2)
        def test_third_time():
            tries.append(1)
            assert len(tries) == 3
        @pytest.mark.flaky(reruns=1)
        def test_never(): assert False
    """
    outcome = grade({"test_a.py": tests})
    outcome.expect({"test_a.py::test_third_time": "passed", "test_a.py::test_never": "failed"})
    assert outcome.messages["test_a.py::test_third_time"] == "it passed on a rerun"
