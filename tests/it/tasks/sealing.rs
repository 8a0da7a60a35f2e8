//! Sealing proves that the grader can fail.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use proctor::domain::{Digest, Tree, task::Task};
use serde_json::json;

use crate::harness::{Case, Server, TaskFolder, fixtures::*, outcome, untar, zip};

#[tokio::test]
async fn an_unsound_task_is_refused_with_its_cause() {
    let server = Server::start().await;
    let drifting =
        "import os, pytest\n@pytest.mark.parametrize('x', range(os.getpid() % 7))\ndef test_unsteady(x): pass\n";
    let half_right = "from leap import is_leap\ndef test_julian(): assert is_leap(1500) and not is_leap(1900)\n";
    let one_of_two = TaskFolder::new("one-of-two", "cases")
        .keys("cases.command = 'sh say.sh'")
        .file("reference/say.sh", "echo 3")
        .file("hidden/cases.jsonl", "{\"stdout\": \"3\"}\n{\"id\": \"four\", \"stdout\": \"4\"}");
    let memorised = "def is_leap(year):\n    return year in (2000, 2024)\n";
    let slow = format!("import time\ntime.sleep(2.2)\n{LEAP_FIX}");
    let slow_apart = format!("import os, time\nos.path.exists('test_leap.py') or time.sleep(600)\n{LEAP_FIX}");
    let apart = "isolation = 'separate'\nsandbox.timeout_seconds = 3";
    let refusals = [
        (leap("solved").file("workspace/leap.py", LEAP_FIX), "workspace"),
        (leap("bad-reference").file("reference/leap.py", LEAP_FIX.replace("400", "100")), "test_centuries"),
        (leap("broken-reference").file("reference/leap.py", "def is_leap("), "reference"),
        (leap("no-reference").without("reference/leap.py"), "reference"),
        (leap("slow-reference").keys("sandbox.timeout_seconds = 3").file("reference/leap.py", slow), "reference"),
        (leap("slow-apart").keys(apart).file("reference/leap.py", slow_apart), "raise `sandbox.timeout_seconds`"),
        (leap("weak-tests").file("wrong/memorised/leap.py", memorised), "memorised"),
        (leap("no-such-test").keys("require = ['test_leap.py::test_decades']"), "test_decades"),
        (leap("drifting").file("hidden/test_drift.py", drifting), "test_unsteady"),
        (leap("half-right").file("hidden/test_more.py", half_right), r#"exclude = [\"test_more.py::test_julian\"]"#),
        (one_of_two, "four"),
        (quiz("no-such-item").keys("require = ['moons', 'suns']"), "suns"),
        (quiz("idle-key").keys("args = ['-x']"), "`args` means nothing"),
        (leap("typo").keys("max_atempts = 2"), "max_attempts"),
        (leap("trap-with-no-bait").keys("noop_passes = true"), "wrong/"),
        (leap("orphan").keys("base = 'nobody@1'"), "nobody"),
        (leap("bad-setup").keys("sandbox.setup = ['echo no-such-package; false']"), "no-such-package"),
        (quiz("bad-key").file("hidden/key.json", "{"), "key.json"),
        (quiz("bad-toml").file("task.toml", "id = "), "task.toml"),
    ];
    let author = server.author();
    let seals = join_all(refusals.iter().map(|(task, _)| author.try_seal(task))).await;
    for ((task, named), seal) in refusals.iter().zip(seals) {
        let refused = seal["state"] == "refused" && seal["version"].is_null();
        assert!(refused && seal["problems"].to_string().contains(named), "{} and {named}: {seal:#}", task.id);
    }
    assert!(author.list("/v1/tasks").await.is_empty());
    server.agent().try_submit("solved", &leap_right()).await.expect_problem(404, "solved");
}

#[tokio::test]
async fn a_seal_can_be_followed_and_tells_its_author_what_was_frozen() {
    let server = Server::start().await;
    let task = leap("calendar/leap year").file("workspace/.git/HEAD", "ref");
    let started = server.author().upload("/v1/tasks", "application/zip", zip(task.files())).await.expect(202);
    assert_eq!(started["state"], "sealing");

    let path = format!("/v1/seals/{}?wait=600", started["seal"].as_str().unwrap());
    let seal = server.author().get(&path).await.expect(200);
    assert_eq!(json!([seal["state"], seal["version"], seal["required"]]), json!(["sealed", 1, 2]));
    assert!(seal["notes"].to_string().contains("test_centuries"), "how the workspace failed: {seal:#}");

    let view = server.author().get("/v1/tasks/calendar%2Fleap%20year").await.expect(200);
    let frozen = json!({"test_leap.py::test_centuries": "passed", "test_leap.py::test_ordinary_years": "passed"});
    assert_eq!(view["tests"], frozen);
    let workspace = server.agent().get("/v1/tasks/calendar%2Fleap%20year/workspace").await;
    assert_eq!(untar(&workspace.body), [("leap.py".to_owned(), LEAP_BUG.to_owned())].into());
}

#[tokio::test]
async fn only_new_content_makes_a_new_version() {
    let server = Server::start().await;
    let (first, second) = (quiz("quiz"), quiz("quiz").file("hidden/key.json", r#"{"moons": 3}"#));
    for seal in join_all([&first; 4].map(|task| server.seal(task))).await {
        assert_eq!(seal["version"], 1);
    }
    let before = server.agent().submit("quiz", &quiz_right()).await;
    assert_eq!(server.seal(&second).await["version"], 2);
    let after = server.agent().submit("quiz", &quiz_right()).await;

    assert_eq!((outcome(&before).as_str(), &before["version"]), ("strict pass", &json!(1)));
    assert_eq!((outcome(&after).as_str(), &after["version"]), ("strict fail wrong_answer", &json!(2)));
    assert_ne!(before["verdict"]["provenance"]["verifier_hash"], after["verdict"]["provenance"]["verifier_hash"]);
    assert_eq!(server.agent().finished(before["id"].as_str().unwrap()).await, before);

    let on_first = quiz_right().with("version", 1);
    server.agent().try_submit("quiz", &on_first).await.expect_problem(409, "latest");
    assert_eq!(outcome(&server.author().submit("quiz", &on_first).await), "self pass");
}

#[test]
fn the_verifier_hash_covers_every_key_that_decides_a_verdict() {
    let digest = |keys: &str| {
        let files = leap("leap").keys(keys).files();
        let folder = Tree::of(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text))));
        Task::from_folder(&folder).unwrap().verifier_digest(Digest::of(""))
    };
    let keys = [
        "",
        "writable = ['leap.py']",
        "remove = ['a']",
        "out_of_scope = 'fail'",
        "isolation = 'auto'",
        "exclude = ['a']",
    ];
    assert_eq!(BTreeSet::from(keys.map(digest)).len(), keys.len());
    assert_eq!(digest("max_attempts = 3"), digest(""));
}

#[tokio::test]
async fn a_revoked_version_takes_no_trials_and_marks_its_verdicts() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    server.seal(&quiz("quiz").file("prompt.md", "Second thoughts.")).await;
    let trial = server.agent().enqueue("quiz", &quiz_right()).await;
    assert_eq!(server.agent().finished(&trial).await["revoked"], false);
    let revoke = async || server.author().post("/v1/tasks/quiz/revocations", json!({"reason": "leaked"})).await;

    assert_eq!(revoke().await.expect(201)["version"], 2);
    let marked = server.agent().finished(&trial).await;
    assert_eq!((outcome(&marked).as_str(), &marked["revoked"]), ("strict pass", &json!(true)));
    assert_eq!(server.agent().submit("quiz", &quiz_right()).await["version"], 1);
    let revoked = server.author().get("/v1/tasks/quiz?version=2").await.expect(200);
    assert_eq!(json!([revoked["state"], revoked["revocation"]["reason"]]), json!(["revoked", "leaked"]));

    assert_eq!(revoke().await.expect(201)["version"], 1);
    server.agent().try_submit("quiz", &quiz_right()).await.expect_problem(409, "revoked");
}

#[tokio::test]
async fn what_setup_leaves_reaches_every_trial_and_every_task_built_on_it() {
    let server = Server::start().await;
    let checks = "def test_setup_saw_the_workspace_alone():\n    assert open('/opt/seen').read() == './leap.py\\n'\n";
    let base =
        leap("prepared").keys("sandbox.setup = ['find . -type f > /opt/seen']").file("hidden/test_setup.py", checks);
    let cases = [Case::passes("right", leap_right()), Case::fails("wrong", "tests_failed", leap_wrong())];
    server.check(&base, cases).await;

    let stricter = "from leap import is_leap\ndef test_before_the_reform():\n    assert is_leap(1500)\n";
    let julian = LEAP_FIX.replace("year % 100 == 0", "year % 100 == 0 and year > 1582");
    let overlay = TaskFolder::new("overlay", "pytest")
        .keys("base = 'prepared@1'\nisolation = 'shared'")
        .file("hidden/test_reform.py", stricter)
        .file("reference/leap.py", &julian);
    let cases =
        [Case::passes("right", leap_source(&julian)), Case::fails("the base's answer", "tests_failed", leap_right())];
    server.check(&overlay, cases).await;

    let base = server.author().get("/v1/tasks/prepared").await.expect(200);
    let overlay = server.author().get("/v1/tasks/overlay").await.expect(200);
    assert_eq!(json!([base["required"], overlay["required"]]), json!([3, 4]));
    assert_eq!(base["image_id"].as_str().unwrap(), overlay["image_id"]);
}
