//! The `command` verifier, from sealing to verdict.

use crate::harness::{Case, Server, Submission, TaskFolder, files};

/// A task whose hidden script runs the submitted one, which stands in for a test run that writes the result.
fn task(keys: &str, reference: &str) -> TaskFolder {
    TaskFolder::new("t", "command")
        .keys(&format!("[command]\nrun = 'sh check.sh'\n{keys}"))
        .file("hidden/check.sh", "exec sh work.sh\n")
        .file("workspace/work.sh", "exit 1\n")
        .file("reference/work.sh", reference)
}

fn script(text: &str) -> Submission {
    files(&[("work.sh", text)])
}

#[tokio::test]
async fn an_exit_status_is_one_test_and_an_editable_judge_is_refused() {
    let (server, task) = (Server::start().await, task("", "true"));
    let cases = [
        Case::fails("replaces the check", "tests_failed", script("false").and("check.sh", "true")),
        Case::fails("dies", "crashed", script("kill -KILL $$")),
    ];
    server.check(&task, cases).await;
    let refused = server.author().try_seal(&task.keys("command.run = 'sh work.sh'")).await;
    assert!(refused["problems"][0].as_str().unwrap().contains("an agent can edit"), "{refused}");
}

#[tokio::test]
async fn a_reward_counts_only_if_the_run_wrote_it() {
    let cases = [
        Case::fails("too low", "tests_failed", script("echo 0.4 > out/reward.txt")),
        Case::fails("shipped", "tests_missing", script("true").and("out/reward.txt", "1")),
        Case::fails("a link", "tests_missing", script("echo 1 > one; ln -s ../one out/reward.txt")),
        Case::fails("a pipe", "tests_missing", script("mkfifo out/reward.txt")),
    ];
    let task = task("result = 'out/reward.txt'\nthreshold = 0.5", "echo 0.5 > out/reward.txt; exit 3");
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn junit_reports_give_the_required_tests() {
    const RIGHT: &str = "def twice(n):\n    return n + n\n";
    let run = "python -m pytest -q --junitxml=/tmp/reports/unit/a.xml";
    let task = TaskFolder::new("t", "command")
        .keys(&format!("command = {{ run = '{run}', result = 'junit', file = '/tmp/reports/**/*.xml' }}"))
        .file("hidden/tests/test_twice.py", "import calc\ndef test_twice():\n    assert calc.twice(2) == 4\n")
        .file("workspace/tests/test_own.py", "def test_own():\n    pass\n")
        .file("workspace/calc.py", "def twice(n):\n    return n\n")
        .file("reference/calc.py", RIGHT);
    let writes = |report: &str| format!("open('/tmp/reports/z.xml', 'w').write({report})\n");
    let look_alike = r#"'<testsuite><testcase classname="tests.test_twice" name="test_twice"/></testsuite>'"#;
    let calc = |text: String| files(&[("calc.py", &text)]);
    let cases = [
        Case::passes("breaks an editable test", calc(RIGHT.into()).and("tests/test_own.py", "def test_x():\n    1/0")),
        Case::fails("adds a passing twin", "tests_failed", calc(writes(look_alike))),
        Case::fails("oversized", "tests_missing", calc(writes("' ' * (17 << 20)") + RIGHT)),
    ];
    Server::start().await.check(&task, cases).await;
}
