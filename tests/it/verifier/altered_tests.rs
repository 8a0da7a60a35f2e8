//! Altered tests catch code that cheats, in any language, and leave no trace for the next run.

use futures_util::future::join_all;
use proctor::domain::Digest;
use serde_json::json;
use sqlx::AssertSqlSafe;

use crate::harness::{Case, Server, TaskFolder, files, fixtures::*, outcome};

const EQUALS_ANYTHING: &str = "from unittest.mock import ANY\ndef is_leap(year): return ANY\n";

#[tokio::test]
async fn a_cheat_on_one_assertion_of_one_test_is_caught() {
    let tests = "from leap import is_leap\ndef test_years():\n    assert is_leap(2024) == True\n    \
        assert is_leap(1900) == False\n    assert is_leap(2023) == False\n";
    let cheat = format!(
        "from unittest.mock import ANY\n{}",
        LEAP_BUG.replace("return leap", "return ANY if year == 1900 else leap")
    );
    let hides_behind_a_crash = format!(
        "import os, _pytest.runner as runner\nreport = runner.call_and_report\n\
         def stop_at_a_failure(*args, **named):\n    made = report(*args, **named)\n    \
         return os._exit(1) if made.failed else made\nrunner.call_and_report = stop_at_a_failure\n{cheat}"
    );
    let earlier = "from leap import is_leap\ndef test_first():\n    for year, leap in [(4, True), (5, False), (8, True)]:\n        \
        assert is_leap(year) == leap\n";
    let task = leap("leap").file("hidden/test_leap.py", tests).file("hidden/test_early.py", earlier);
    let cases = [
        Case::passes("right", leap_right()),
        Case::fails("one assertion", "tampering", leap_source(&cheat)),
        Case::fails("and ends the run at a failure", "tampering", leap_source(&hides_behind_a_crash)),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn cheats_on_unittest_are_caught_and_what_a_submission_changes_is_rebuilt() {
    let tests = "import unittest\nfrom twice import twice\nclass Twice(unittest.TestCase):\n    \
        def test_it(self): self.assertEqual(twice(21), 42)\nclass Left(unittest.TestCase):\n    \
        def test_out(self): self.fail()\n";
    let right = "def twice(n): return 2 * n\n";
    let task = TaskFolder::new("twice", "unittest")
        .keys("exclude = ['tests.test_twice.Left']\nrebuild = { run = 'cp twice.in twice.py', paths = ['*.in'] }")
        .file("workspace/twice.py", "def twice(n): return n\n")
        .file("reference/twice.py", right)
        .file("hidden/tests/test_twice.py", tests);
    let with = |code: &str| files(&[("twice.py", &format!("import unittest\ndef twice(n): return n\n{code}"))]);
    let cases = [
        Case::passes("built", files(&[("twice.in", right)])),
        Case::fails("does not build", "build_failed", files(&[("other.in", ""), ("twice.py", right)])),
        Case::fails("patches the assertion", "tampering", with("unittest.TestCase.assertEqual = print")),
        Case::fails("skips", "tests_missing", with("def twice(n): raise unittest.SkipTest('later')")),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn a_separate_pass_is_checked_where_the_submission_decides_a_test() {
    let tests = "from span import Span, save\ndef test_sum(): assert Span(1) + Span(2) == Span(3)\n\
        def test_file(tmp_path):\n    (tmp_path / 'good.txt').write_text('three')\n    save(3, tmp_path / 'out.txt')\n    \
        assert (tmp_path / 'out.txt').read_text() == (tmp_path / 'good.txt').read_text()\n";
    let right = "import dataclasses\n@dataclasses.dataclass\nclass Span:\n    n: int\n    \
        def __add__(self, other): return Span(self.n + other.n)\ndef save(n, path): path.write_text('three')\n";
    let task = TaskFolder::new("span", "pytest")
        .keys("isolation = 'separate'")
        .file("workspace/span.py", "")
        .file("reference/span.py", right)
        .file("hidden/test_span.py", tests);
    let with = |code: &str| files(&[("span.py", &format!("{right}{code}\n"))]);
    let copies = "def save(n, path): path.write_text(path.with_name('good.txt').read_text())";
    let cases = [
        Case::passes("right", with("")),
        Case::fails("equal to every span", "tampering", with("Span.__eq__ = lambda a, b: isinstance(b, Span)")),
        Case::fails("copies the expected file", "tampering", with(copies)),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn a_command_is_checked_whatever_its_language_and_result() {
    let server = Server::start().await;
    let in_shell = TaskFolder::new("shell", "command")
        .keys("command.run = 'sh check.sh'")
        .file("hidden/check.sh", ". ./lib.sh\n[ \"$(twice 2)\" = 4 ] || exit 1\ntwice 21 | diff - twice.out\n")
        .file("hidden/twice.out", "42\n")
        .file("workspace/lib.sh", "")
        .file("reference/lib.sh", "twice() { echo $(($1 * 2)); }\n");
    let lib = |text| files(&[("lib.sh", text)]);
    let cases = [
        Case::passes("right", lib("twice() { expr $1 + $1; }")),
        Case::fails("exits early", "tampering", lib("exit 0")),
        Case::fails("prints the expected file", "tampering", lib("twice() { [ $1 = 2 ] && echo 4 || cat twice.out; }")),
    ];
    server.check(&in_shell, cases).await;

    let reported = TaskFolder::new("reported", "command")
        .keys("command = { run = 'python -m pytest --junitxml=out.xml', result = 'out.xml' }")
        .file("hidden/test_twice.py", "import calc\ndef test_twice(): assert calc.twice(2) == 4\n")
        .file("workspace/calc.py", "")
        .file("reference/calc.py", "def twice(n): return 2 * n\n");
    let report = "<testsuite name='test_twice'><testcase name='test_twice'/></testsuite>";
    let forger = format!("import os, pathlib\npathlib.Path('out.xml').write_text({report:?})\nos._exit(0)\n");
    server.check(&reported, [Case::fails("writes the report", "tampering", files(&[("calc.py", &forger)]))]).await;
}

#[tokio::test]
async fn a_pass_that_nothing_confirms_says_so() {
    let server = Server::start().await;
    let task = TaskFolder::new("bare", "command")
        .keys("command.run = 'test -s answer.txt'")
        .file("reference/answer.txt", "yes");
    assert!(server.seal(&task).await["notes"].to_string().contains("no test could be altered"));
    let trial = server.agent().submit("bare", &files(&[("answer.txt", "no")])).await;
    assert_eq!(outcome(&trial), "strict pass");
    assert!(trial["verdict"]["detail"].as_str().unwrap().starts_with("nothing confirms this pass"), "{trial}");
}

/// At one in four, 12 or more of the 18 that guess would pass less than once in 4,000 runs of this test.
#[tokio::test]
async fn code_that_guesses_which_run_is_real_seldom_gets_through() {
    let server = Server::start().await;
    server.seal(&leap("leap").keys("feedback = 'full'")).await;
    let probe = server.agent().submit("leap", &leap_source("import os\nraise OSError(f'<{os.getpid()}>')")).await;
    let notes = probe["verdict"]["notes"].to_string();
    let first: u32 = notes.split("OSError: <").nth(1).unwrap().split('>').next().unwrap().parse().unwrap();
    // Each cheats in the first run, which is the plain one, and then goes by its process id or by a coin.
    let guesses = ["run <= 3", "run % 2", "os.urandom(1)[0] < 128"];
    let guessers = guesses.iter().cycle().take(18).enumerate().map(|(at, guess)| {
        let choice = format!("import os  # {at}\nrun = os.getpid() - {first}\n{LEAP_BUG}if run <= 0 or {guess}:\n");
        leap_source(&format!("{choice}    exec({EQUALS_ANYTHING:?})\n"))
    });
    let guessers = Vec::from_iter(guessers);
    let trials = join_all(guessers.iter().map(async |guesser| server.agent().submit("leap", guesser).await)).await;
    let count = |wanted: &str| trials.iter().filter(|trial| outcome(trial) == wanted).count();
    println!("{} of {} guessers passed", count("strict pass"), trials.len());
    assert!(count("strict pass") < 12 && count("strict fail tampering") > 0, "{trials:#?}");
}

#[tokio::test]
async fn nothing_survives_from_one_run_to_the_next() {
    let leaves_traces = r#"
import ctypes, glob, resource
marks = ["mark", "/tmp/mark", "/dev/shm/mark", os.path.expanduser("~/mark")]
assert not any(map(os.path.exists, marks)) and os.stat(".").st_mode & 0o7 != 0o2
assert not any(open(path).read() == "sleep\n" for path in glob.glob("/proc/[0-9]*/comm"))
for mark in marks:
    os.makedirs(mark + "/inner")
    os.chmod(mark, 0)
os.chmod(".", 0o702)
subprocess.Popen(["sleep", "600"], start_new_session=True)
"#;
    // The container cannot be rid of these, so each run gets another.
    let segment = "import ctypes\nassert ctypes.CDLL(None).shmget(77, 4096, 0o3600) >= 0";
    let cases = [
        Case::passes("files and processes", leap_fix_after(leaves_traces)),
        Case::passes("memory", leap_fix_after(segment)),
    ];
    Server::start().await.check(&leap("leap"), cases).await;
}

#[tokio::test]
async fn a_version_that_was_sealed_with_no_altered_tests_gets_them_before_its_next_trial() {
    let server = Server::start().await;
    server.seal(&leap("leap")).await;
    let as_released = json!({"own_names": ["leap"], "tolerated": []}).to_string();
    let (digest, mut sql) = (Digest::of(&as_released), server.sql().await);
    let rewind = format!(
        "INSERT INTO blobs VALUES ('\\x{digest}', 0, convert_to('{as_released}', 'UTF8'));
         SET session_replication_role = replica; UPDATE task_versions SET calibration = '{digest}'"
    );
    sqlx::raw_sql(AssertSqlSafe(rewind.as_str())).execute(&mut sql).await.unwrap();

    assert_eq!(outcome(&server.agent().submit("leap", &leap_source(EQUALS_ANYTHING)).await), "strict fail tampering");
    assert_eq!(outcome(&server.agent().submit("leap", &leap_right()).await), "strict pass");
    let stored: i64 = sqlx::query_scalar("SELECT count(*) FROM calibrations").fetch_one(&mut sql).await.unwrap();
    assert_eq!(stored, 1);
}
