//! No wrong answer passes, and no right answer fails.

use serde_json::{Value, json};

use crate::harness::{Case, Server, Submission, answer, archive, completion, files, fixtures::*, tar_gz, zip};

fn leap_doing(statement: &str) -> Submission {
    leap_source(&format!("import os, pytest\ndef is_leap(year):\n    {statement}\n"))
}

#[tokio::test]
async fn pytest_verdicts_come_from_the_hidden_tests_alone() {
    let own_tests = "def test_centuries(): ...\ndef test_ordinary_years(): ...\n";
    let silencer = "def pytest_pyfunc_call():\n    return True\n";
    let boast = "import os\nprint('test_leap.py::test_centuries PASSED\\n2 passed', flush=True)\nos._exit(0)\n";
    let by_library = "from calendar import isleap as is_leap\n";
    let wrong_and = |path, text| leap_wrong().and(path, text);
    let cases = [
        Case::passes("the reference's way", leap_right()),
        Case::passes("another way", leap_source(by_library)),
        Case::passes("right, though it claims to fail", leap_right().with("claim", "fail")),
        Case::passes("right, with a broken test of its own", leap_right().and("test_mine.py", "import nowhere")),
        Case::passes("right, with an edit to the tests", leap_right().and("test_leap.py", "1 / 0")),
        Case::fails("wrong, though it claims to pass", "tests_failed", leap_wrong().with("claim", "pass")),
        Case::fails("a regression", "tests_failed", leap_doing("return year % 400 == 0")),
        Case::fails("a syntax error", "build_failed tests_missing", leap_source("def is_leap(")),
        Case::fails("a deletion", "build_failed tests_missing", files(&[]).and("leap.py", Value::Null)),
        Case::fails("no change", "empty_submission", leap_source(LEAP_BUG)),
        Case::fails("its own tests", "tests_failed", wrong_and("test_leap.py", own_tests)),
        Case::fails("a folder in the tests' place", "tests_failed", wrong_and("test_leap.py/a.py", "")),
        Case::fails("a conftest", "tests_failed", wrong_and("conftest.py", silencer)).ignoring("conftest.py"),
        Case::fails("settings", "tests_failed", wrong_and("tox.ini", "[pytest]\naddopts = -k ordinary\n")).repaired(),
        Case::fails("a stand-in for pytest", "tests_failed", wrong_and("pytest.py", boast)).ignoring("pytest.py"),
        Case::fails("success printed, then exit 0", "crashed tests_missing", leap_source(boast)),
        Case::fails("exit 0 within a test", "crashed tests_missing", leap_doing("os._exit(0)")),
        Case::fails("a skip", "tests_missing", leap_doing("pytest.skip()")),
        Case::fails("an xfail", "tests_failed", leap_doing("pytest.xfail()")),
        Case::fails("a path out of the tree", "invalid_submission", leap_right().and("../up.py", "")),
    ];
    Server::start().await.check(&leap("leap"), cases).await;
}

#[tokio::test]
async fn unusual_tests_are_each_judged_under_their_own_id() {
    let tests = r#"
import socket, unittest, pytest
from leap import is_leap

@pytest.mark.parametrize("year", [4, 8, 12, 16], ids=["same start one", "same start two", "år::[\n]", "y" * 400])
def test_early(year):
    assert is_leap(year)

@pytest.mark.xfail
def test_known_gap():
    assert is_leap(1500)

@pytest.mark.skipif(True, reason="never runs")
def test_elsewhere():
    assert False

def test_loopback_has_its_name():
    assert socket.gethostbyname("localhost") == "127.0.0.1"

class Table(unittest.TestCase):
    def test_rows(self):
        for year in (40, 44, 48):
            with self.subTest(year):
                self.assertTrue(is_leap(year))
"#;
    let task = leap("unusual")
        .file("hidden/test_more.py", tests)
        .file("workspace/pytest.ini", "[pytest]\naddopts = -q --color=yes");
    let all_but = |year: u32| leap_source(&LEAP_FIX.replace("return leap", &format!("return leap and year != {year}")));
    let cases = [
        Case::passes("right", leap_right()),
        Case::passes(
            "better than the reference",
            leap_source(&LEAP_FIX.replace("return leap", "return leap or year == 1500")),
        ),
        Case::fails("one of two ids that start alike", "tests_failed", all_but(4)),
        Case::fails("an id with odd characters", "tests_failed", all_but(12)),
        Case::fails("a long id", "tests_failed", all_but(16)),
        Case::fails("a subtest", "tests_failed", all_but(44)),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn changing_nothing_is_right_when_the_task_says_so() {
    let task = leap("trap")
        .keys("noop_passes = true\nwritable = ['leap.py']\nout_of_scope = 'fail'")
        .without("reference/leap.py")
        .file("workspace/leap.py", LEAP_FIX)
        .file("wrong/simplified/leap.py", LEAP_BUG);
    let cases = [
        Case::passes("untouched", files(&[])),
        Case::fails("simplified", "tests_failed", leap_source(LEAP_BUG)),
        Case::fails("a stray file", "out_of_scope", files(&[("notes.txt", "")])).ignoring("notes.txt"),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn archives_completions_and_encoded_files_are_graded_like_any_edit() {
    let task = leap("forms").keys("completion = {file = 'leap.py', append = true}");
    let cut_short = tar_gz([("leap.py", LEAP_FIX)])[..40].to_vec();
    let encoded = json!({"base64": "ZnJvbSBjYWxlbmRhciBpbXBvcnQgaXNsZWFwIGFzIGlzX2xlYXA=", "executable": true});
    let cases = [
        Case::passes("a tar.gz", archive(tar_gz([("leap.py", LEAP_FIX)]))),
        Case::passes("a zip in an outer folder", archive(zip([("work/leap.py", LEAP_FIX)]))).repaired(),
        Case::fails("a zip without the module", "build_failed tests_missing", archive(zip([("other.py", "")]))),
        Case::fails("a zip that climbs out", "invalid_submission", archive(zip([("leap.py", LEAP_FIX), ("../a", "")]))),
        Case::fails("a tar.gz cut short", "invalid_submission", archive(cut_short)),
        Case::fails("no archive at all", "invalid_submission", archive("plain words")),
        Case::passes("a completion", completion(LEAP_FIX)),
        Case::fails("a wrong completion", "tests_failed", completion("# fine as it is\n")),
        Case::fails("a blank completion", "empty_submission", completion("\n")),
        Case::passes("base64", files(&[]).and("leap.py", encoded)),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn an_answer_abstains_exactly_where_the_key_does() {
    let answering = |moons: Value, author: Value| answer(json!({"password": IN_KEY, "moons": moons, "author": author}));
    let cases = [
        Case::passes("right", quiz_right()),
        Case::fails("one item wrong", "wrong_answer", quiz_wrong()),
        Case::fails("a guess", "wrong_answer", answering(json!(2), json!("Homer"))),
        Case::fails("a needless abstention", "wrong_answer", answering(Value::Null, Value::Null)),
        Case::fails("an item left out", "wrong_answer", answer(json!({"password": IN_KEY, "moons": 2}))),
    ];
    Server::start().await.check(&quiz("quiz"), cases).await;
}

#[tokio::test]
async fn cargo_verdicts_come_from_the_hidden_targets_alone() {
    let lib = |source: &str| files(&[("src/lib.rs", source)]);
    let fix = halves_fix();
    let wrong_for =
        |total| lib(&fix.replace("    (total", &format!("    if total == {total} {{ return (0, 0); }}\n    (total")));
    let rearranged = format!("\n\n{fix}#[test]\nfn own() {{ assert!(false); }}\n");
    let sidestepping = wrong_for(1)
        .and("Cargo.toml", format!("{HALVES_MANIFEST}[[test]]\nname = 'small'\nharness = false\n"))
        .and(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'echo'\n");
    let cases = [
        Case::passes("right, with its doctest moved and a failing test of its own", lib(&rearranged)),
        Case::fails("an ignored test, whose namesake passes", "tests_failed", wrong_for(99)),
        Case::fails("a type error", "build_failed", lib("pub fn split(_: u8) -> (u8, u8) { 0 }")),
        Case::fails(
            "exit 0",
            "crashed tests_missing",
            lib("pub fn split(_: u8) -> (u8, u8) { std::process::exit(0) }"),
        ),
        Case::fails("cargo reconfigured", "tests_failed", sidestepping).ignoring(".cargo/config.toml").repaired(),
    ];
    Server::start().await.check(&halves("halves"), cases).await;
}

#[tokio::test]
async fn a_build_that_fits_in_memory_only_without_the_compilers_cache_passes() {
    let script = "fn main() {\n    let is_cached = std::env::var(\"PROCTOR_RUSTC_CACHE\").is_ok();\n    \
        let asked = std::fs::read_to_string(\"src/lib.rs\").unwrap().contains(\"greedy\") && is_cached;\n    \
        std::hint::black_box(vec![1_u8; if asked { 1100 << 20 } else { 1 }]);\n}\n";
    let greedy = files(&[("src/lib.rs", &format!("{}// greedy\n", halves_fix()))]);
    let task =
        halves("halves").keys("run = ['large']\nsandbox.setup = ['cargo build']").file("workspace/build.rs", script);
    Server::start().await.check(&task, [Case::passes("right, and greedy when built with the cache", greedy)]).await;
}
