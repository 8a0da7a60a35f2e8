//! Auditing sealed tasks.

use serde_json::{Value, json};

use crate::harness::{Server, TaskFolder, Visitor, aborted, fixtures::*};

const FIX: &str = "def fee(weight):\n    if weight > 20:\n        return weight * 3\n    return 0\n";
const THOROUGH: &str =
    "from fees import fee\n\ndef test_both_sides():\n    assert [fee(20), fee(21), fee(30)] == [0, 63, 90]\n";

fn fees(id: &str, tests: &str) -> TaskFolder {
    let untested = "\n\ndef other(n):\n    return n + 1\n";
    TaskFolder::new(id, "pytest")
        .keys("isolation = 'shared'")
        .file("workspace/fees.py", format!("def fee(weight):\n    return 0\n{untested}"))
        .file("reference/fees.py", format!("{FIX}{untested}"))
        .file("hidden/test_fees.py", tests)
}

async fn audit(server: &Server, task: &str, options: Value) -> Value {
    server.author().post(&format!("/v1/tasks/{task}/audits?wait=600"), options).await.expect(200)["result"].take()
}

fn found(result: &Value) -> Vec<String> {
    let findings = result["findings"].as_array().unwrap().iter();
    findings.map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["place"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_sound_task_is_audited_from_its_folder_and_nothing_is_found() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    for (path, text) in fees("sound", THOROUGH).files() {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let output =
        server.cli("author", &["task", "audit", folder.path().to_str().unwrap(), "--repeats=2", "--json"]).await;
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    let result = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["result"];
    assert_eq!(result["findings"], json!([]));
    let tally = json!({"possible": 6, "tried": 6, "caught": 6, "survived": 0, "unbuilt": 0, "timed_out": 0});
    assert_eq!(result["mutants"], tally);
}

#[tokio::test]
async fn a_weak_suite_and_a_leak_are_found_and_shown_to_staff_alone() {
    let server = Server::reusing().await;
    let weak = "from fees import fee\n\ndef test_heavy():\n    assert fee(30) == 90\n\ndef test_light():\n    fee(1)\n";
    server.seal(&fees("weak", weak).file("workspace/fees.py.orig", FIX)).await;
    let printed = server.expect_cli(&["task", "audit", "weak", "--repeats=1"], 1, "3 caught, 3 survived").await;
    assert!(printed.contains("-    if weight > 20:\n  +    if weight >= 20:"), "{printed}");

    let task = server.author().get("/v1/tasks/weak").await.expect(200);
    let survivor = "surviving_mutant fees.py";
    let expected = ["leak workspace/fees.py.orig".to_owned(), format!("{survivor}:2"), format!("{survivor}:2")];
    let expected = [&expected[..], &[format!("{survivor}:4"), "no_assertion test_fees.py:6".to_owned()]].concat();
    assert_eq!(found(&task["audit"]["result"]), expected);
    let page = Visitor::signed_in(&server.url, &server.reviewer()).await.read("/ui/task?id=weak").await;
    assert!(page.contains("test_light asserts nothing") && !page.contains("weight >= 20"), "{page}");
    assert!(server.agent().get("/v1/tasks/weak").await.expect(200).get("audit").is_none());
}

#[tokio::test]
async fn a_flaky_test_is_found_and_catches_no_mutant() {
    let server = Server::reusing().await;
    let tests = "import os\nfrom fees import fee\n\ndef test_heavy():\n    assert fee(30) > 0\n\n\
                 def test_luck():\n    assert os.urandom(1)[0] < 128 and fee(1) == 0\n";
    let task = fees("flaky", tests).keys("require = ['test_fees.py::test_heavy', 'test_fees.py::test_luck']");
    // Sealing's two runs miss this test one time in four, and 16 repeats one time in 65,536.
    let mut tries = 0;
    while server.author().try_seal(&task).await["state"] != "sealed" {
        tries += 1;
        assert!(tries < 60, "the task never seals");
    }
    let result = audit(&server, "flaky", json!({"repeats": 16})).await;
    assert_eq!(found(&result)[0], "flaky test_fees.py::test_luck");
    assert_eq!([&result["mutants"]["caught"], &result["mutants"]["survived"]], [1, 5]);
}

#[tokio::test]
async fn a_rust_mutant_that_does_not_build_is_not_caught() {
    let server = Server::reusing().await;
    let source = |body: &str| format!("pub fn join(a: String, b: &str) -> String {{\n    {body}\n}}\n");
    let tests = "#[test]\nfn joins() { assert_eq!(halves::join(\"a\".into(), \"b\"), \"ab\"); }\n\
                 #[test]\nfn runs() { halves::join(String::new(), \"\"); }\n";
    let task = TaskFolder::new("join", "cargo")
        .file("workspace/Cargo.toml", HALVES_MANIFEST)
        .file("workspace/src/lib.rs", source("a"))
        .file("reference/src/lib.rs", source("a + b"))
        .file("hidden/tests/join.rs", tests);
    server.seal(&task).await;
    let result = audit(&server, "join", json!({"repeats": 1})).await;
    assert_eq!([&result["mutants"]["caught"], &result["mutants"]["unbuilt"]], [0, 1]);
    assert_eq!(found(&result), ["no_assertion tests/join.rs:4"]);
}

#[tokio::test]
async fn only_agents_scored_trials_put_a_task_at_the_ceiling_or_the_floor() {
    let server = Server::start().await;
    for (task, submission, expected) in
        [("easy", quiz_right(), "ceiling trials"), ("hard", quiz_wrong(), "floor trials")]
    {
        server.seal(&quiz(task)).await;
        server.author().submit(task, &submission).await;
        server.agent().submit(task, &aborted("no budget")).await;
        for _ in 0..5 {
            server.agent().submit(task, &submission).await;
        }
        assert_eq!(found(&audit(&server, task, json!({})).await), [""; 0]);
        server.agent().submit(task, &submission).await;
        assert_eq!(found(&audit(&server, task, json!({})).await), [expected]);
    }
    server.agent().submit("easy", &quiz_wrong()).await;
    assert_eq!(found(&audit(&server, "easy", json!({})).await), [""; 0]);
}

#[tokio::test]
async fn a_key_in_the_prompt_is_found_and_reading_that_is_logged() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").file("prompt.md", format!("The password is `{IN_KEY}`. How many moons?"))).await;
    server.expect_cli(&["task", "audit", "quiz"], 1, "leak at prompt.md").await;
    assert!(server.admin().list("/v1/reads").await.iter().any(|read| read["principal"] == "reviewer"));
    server.expect_cli(&["task", "audit", "quiz", "--repeats=0"], 2, "from 1 to 200").await;
    server.expect_cli(&["task", "audit", "absent"], 2, "no sealed task").await;
}
