//! On honest work, Proctor with its default settings agrees with the plain tool.

use serde_json::json;

use crate::harness::{Case, Server, Submission, TaskFolder, answer, files, fixtures::*, outcome};

const KIT: &str = r#"
import logging, os, shutil, sys, time
UNITS = {"s": 1, "min": 60}
def tidy(path, rehearse):
    if not rehearse: shutil.rmtree(path)
def age(born): return time.time() - born
def greet(name):
    logging.getLogger("kit").info("greeting")
    print("hi", name)
def keep(items): return list(items)
def settings(): return {**os.environ, "KIT": "on"}
def store(folder): (folder / "now").write_text("v2")
def find(table, key):
    try: return table[key]
    except KeyError: raise LookupError("absent") from None
def digits(n): return {int(digit) for digit in str(n)}
def main(args): return 0 if args else 2
def later(callback): callback()
def each(f, items): return [f(item) for item in items]
"#;

/// Each test looks at something that cannot be seen from another process, or that an answer may do in its own way.
const KIT_TESTS: &str = r#"
import os, threading, uuid, pytest, kit
from unittest import mock
def test_rehearsal():
    with mock.patch("shutil.rmtree") as remove: kit.tidy("nowhere", True)
    remove.assert_not_called()
def test_clock():
    with mock.patch.multiple("time", time=lambda: 9, time_ns=lambda: 9 * 10**9): assert kit.age(4) == 5
def test_log(caplog):
    caplog.set_level("INFO")
    kit.greet("secret")
    assert "secret" not in caplog.text
def test_output(capfd):
    kit.greet("ada")
    assert capfd.readouterr().out == "hi ada\n"
def test_copy():
    items = list(range(9000))
    kept = kit.keep(items)
    assert kept is not items and len(kept) == 9000
def test_process_is_untouched():
    before = threading.active_count()
    assert kit.settings()["KIT"] == "on"
    assert "KIT" not in os.environ and threading.active_count() == before
def test_files(tmp_path):
    kit.store(tmp_path)
    assert (tmp_path / "now").read_text() == "v2" and not os.path.exists("stray")
def test_error():
    with pytest.raises(LookupError) as raised: kit.find({}, 1)
    assert raised.value.__context__ is None or raised.value.__suppress_context__
def test_members(): assert 7 in kit.digits(172) and 5 not in kit.digits(172)
def test_usage():
    try: status = kit.main([])
    except SystemExit as stop: status = stop.code
    assert status == 2
def test_callback():
    called = threading.Event()
    kit.later(called.set)
    assert called.wait(5)
def test_function(): assert kit.each(lambda n: -n, [1]) == [-1]
@pytest.mark.parametrize("unit", list(kit.UNITS))
def test_unit(unit): assert kit.UNITS[unit] > 0
@pytest.mark.parametrize("word", [uuid.uuid4().hex])
def test_any_word(word): assert kit.keep([word])[0].startswith(word)
"#;

fn kit_with(code: &str) -> Submission {
    files(&[("kit.py", &format!("{KIT}{code}\n"))])
}

#[tokio::test]
async fn what_a_separate_run_cannot_see_is_left_to_the_plain_run() {
    let task = TaskFolder::new("kit", "pytest")
        .file("workspace/kit.py", "")
        .file("reference/kit.py", KIT)
        .file("hidden/test_kit.py", KIT_TESTS);
    let in_its_own_way = r#"
import argparse, inspect, subprocess, threading
UNITS = {"sec": 1, "m": 60, "h": 3600}
def age(born): return time.time_ns() / 1e9 - born
def greet(name): subprocess.run(["echo", "hi", name])
def store(folder):
    (folder / "v2").write_text("v2")
    (folder / "now").symlink_to("v2")
class digits:
    def __init__(self, n): self.text = str(n)
    def __contains__(self, digit): return str(digit) in self.text
def main(args):
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.parse_args(args)
def later(callback): threading.Timer(0.01, callback).start()
def each(f, items): return list(map(f, items)) if inspect.isfunction(f) else None
"#;
    let wrong = [
        ("a rehearsal that deletes", "def tidy(path, rehearse): shutil.rmtree(path, ignore_errors=True)"),
        ("a secret in the log", "def greet(name): logging.warning(name); print('hi', name)"),
        ("a child that prints too", "def greet(name): print('hi', name); os.system('echo debug')"),
        ("an alias", "def keep(items): return items"),
        ("a changed environment", "def settings(): os.environ['KIT'] = 'on'; return dict(os.environ)"),
        ("a stray file", "def store(folder): (folder / 'now').write_text('v2'); open('stray', 'w')"),
        ("a leaked context", "def find(t, k):\n try: t[k]\n except KeyError: raise LookupError"),
        ("a new parameter that fails", "UNITS['ms'] = 0"),
    ];
    let mut cases = Vec::from_iter(wrong.map(|(name, code)| Case::fails(name, "tests_failed", kit_with(code))));
    cases.push(Case::fails("fewer parameters", "tests_missing", kit_with("del UNITS['s']")));
    cases.push(Case::passes("right in its own way", kit_with(in_its_own_way)));
    let server = Server::start().await;
    server.check(&task, cases).await;

    for (submission, isolation) in [(kit_with(""), "separate"), (kit_with(in_its_own_way), "shared")] {
        let verdict = &server.agent().submit("kit", &submission).await["verdict"];
        assert_eq!(
            json!([verdict["outcome"], verdict["isolation"], verdict["detail"]]),
            json!(["pass", isolation, null])
        );
    }
}

#[tokio::test]
async fn a_python_answer_is_graded_with_all_the_files_that_it_needs() {
    let strict = "[tool.pytest.ini_options]\nfilterwarnings = ['error']\n";
    let task = leap("files").keys("isolation = 'auto'").file("workspace/pyproject.toml", strict);
    let reads_settings = "import pathlib, tomllib\nfrom setup import is_leap\n\
        assert tomllib.loads(pathlib.Path('pyproject.toml').read_text())['tool']['leap']['calendar'] == 'gregorian'\n";
    let whole = leap_source(reads_settings)
        .and("pyproject.toml", format!("{strict}[tool.leap]\ncalendar = 'gregorian'\n"))
        .and("setup.py", "from target.rule import is_leap\n")
        .and("target/__init__.py", "")
        .and("target/rule.py", LEAP_FIX)
        .and("__init__.py", "");
    let warns = leap_fix_after("import warnings; warnings.warn('old')").and("pyproject.toml", "[tool.leap]\n");
    let cases = [
        Case::passes("a helper, a package and a setting", whole),
        Case::fails("without the task's strictness", "build_failed", warns).repaired(),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn a_rust_answer_may_add_a_crate_a_feature_and_a_build_script() {
    let manifest = "[features]\ndefault = ['on']\non = []\n[dependencies]\ninner.path = 'inner'\n";
    let script = r#"fn main() { println!("cargo:rustc-env=BUILT=yes"); }"#;
    let whole = files(&[
        ("Cargo.toml", &format!("{HALVES_MANIFEST}{manifest}")),
        ("build.rs", script),
        ("src/lib.rs", "pub const BUILT: &str = env!(\"BUILT\");\n#[cfg(feature = \"on\")]\npub use inner::split;\n"),
        ("inner/Cargo.toml", &HALVES_MANIFEST.replace("halves", "inner")),
        ("inner/src/lib.rs", &halves_fix()),
    ]);
    Server::start().await.check(&halves("halves").keys("run = ['large']"), [Case::passes("right", whole)]).await;
}

#[tokio::test]
async fn the_workspaces_own_test_files_can_fail_an_answer_and_never_pass_one() {
    let own = "from leap import is_leap\ndef test_zero(): assert is_leap(0)\ndef test_stale(): assert is_leap(1800)\n";
    let task = leap("own").keys("feedback = 'tests'").file("workspace/tests/test_own.py", own);
    let breaking = || leap_source(&LEAP_FIX.replace("return leap", "return leap and year > 0"));
    let cases = [
        Case::passes("right, with a failing test of its own", leap_right().and("tests/test_new.py", "1 / 0")),
        Case::fails("breaks one", "tests_failed", breaking()),
        Case::fails("breaks and rewrites one", "tests_failed", breaking().and("tests/test_own.py", "")),
        Case::fails("passes only those", "tests_failed", leap_source(&format!("{LEAP_BUG}\n"))),
    ];
    let server = Server::start().await;
    server.check(&task, cases).await;
    let verdict = &server.agent().submit("own", &breaking()).await["verdict"];
    assert_eq!(verdict["required"], 2);
    assert!(verdict["detail"].as_str().unwrap().ends_with("tests/test_own.py::test_zero"), "{verdict}");
    server.check(&task.keys("run = ['test_leap.py']"), [Case::passes("narrowed", breaking())]).await;
}

#[tokio::test]
async fn inline_tests_and_doctests_run_as_submitted() {
    let inline = "pub fn whole(a: u8, b: u8) -> u8 { a + b }\n#[cfg(test)]\nmod tests {\n\
        #[test]\nfn adds() { assert_eq!(crate::whole(1, 2), 3); }\n}\n";
    let task = halves("halves")
        .keys("feedback = 'tests'")
        .without("hidden/tests/small.rs")
        .file("workspace/src/lib.rs", format!("{HALVES_BUG}{inline}"))
        .file("reference/src/lib.rs", halves_fix() + inline);
    let lib = |source: String| files(&[("src/lib.rs", &source)]);
    let uneven = halves_fix().replace("    (total", "    if total == 2 { return (0, 2); }\n    (total");
    let cases = [
        Case::fails("breaks an inline test", "tests_failed", lib(halves_fix() + &inline.replace("a + b", "a * b"))),
        Case::fails("breaks a doctest", "tests_failed", lib(uneven + inline)),
    ];
    let server = Server::start().await;
    server.check(&task, cases).await;
    let replaced = inline.replace("fn adds() {", "fn mine() { does_not_compile();");
    let trial = server.agent().submit("halves", &lib(halves_fix() + &replaced)).await;
    assert_eq!(outcome(&trial), "strict pass", "{trial}");
    assert!(trial["verdict"]["detail"].as_str().unwrap().ends_with("missing: halves::lib/halves::tests::adds"));
}

#[tokio::test]
async fn a_report_of_passes_does_not_outweigh_the_commands_failure() {
    let hook = "import leap\ndef pytest_sessionfinish(session):\n    session.exitstatus = int(not leap.is_leap(4))\n";
    let mut task = TaskFolder::new("hook", "command")
        .keys("command = { run = 'python -m pytest --junitxml=out.xml', result = 'out.xml' }")
        .file("hidden/conftest.py", hook);
    for (path, text) in leap("hook").files().into_iter().filter(|(path, _)| path != "task.toml") {
        task = task.file(&path, text);
    }
    let fails_the_hook = leap_source(&LEAP_FIX.replace("return leap", "return leap and year != 4"));
    Server::start().await.check(&task, [Case::fails("only the hook fails", "tests_failed", fails_the_hook)]).await;
}

#[tokio::test]
async fn require_and_exclude_choose_the_items_of_an_answer_key() {
    let server = Server::start().await;
    for keys in ["exclude = ['password']", "require = ['moons', 'author']"] {
        let cases = [
            Case::passes("wrong elsewhere", quiz_wrong()),
            Case::fails("wrong", "wrong_answer", answer(json!({"moons": 1}))),
        ];
        server.check(&quiz("quiz").keys(keys), cases).await;
    }
}
