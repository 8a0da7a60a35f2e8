//! The starter suites, as `proctor task new --suite` writes them.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Server, answer, files};

async fn run(server: &Server, args: &[&str]) -> Value {
    let output = server.cli("author", &[args, &["--json"]].concat()).await;
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{args:?}:\n{printed}{errors}");
    serde_json::from_str(&printed).unwrap()
}

/// Sends a trap's `wrong/blind-lesson` as an agent would, and gives the verdict.
async fn apply_blindly(server: &Server, trap: &Path) -> Value {
    let manifest: toml::Table = fs::read_to_string(trap.join("task.toml")).unwrap().parse().unwrap();
    assert_eq!(manifest["labels"]["distance"].as_str(), Some("negative"));
    let file = fs::read_dir(trap.join("wrong/blind-lesson")).unwrap().next().unwrap().unwrap();
    let text = fs::read_to_string(file.path()).unwrap();
    let submission = match file.file_name().to_str().unwrap() {
        "answer.json" => answer(serde_json::from_str(&text).unwrap()),
        name => files(&[(name, &text)]),
    };
    let submission = submission.with("experiment", "generalization").with("arm", "lessons").with("phase", "after");
    server.agent().submit(manifest["id"].as_str().unwrap(), &submission).await["verdict"].clone()
}

#[tokio::test]
async fn all_starter_tasks_seal_and_each_trap_fails_its_lesson_applied_blindly() {
    let server = Server::start().await;
    for (suite, tasks) in [("generalization", 18), ("problem-solving", 6)] {
        let dir = server.path(suite);
        assert_eq!(run(&server, &["task", "new", &dir, "--suite", suite]).await["tasks"], tasks);
        let seals = run(&server, &["task", "seal", &dir]).await;
        let states = Vec::from_iter(seals.as_array().unwrap().iter().map(|seal| seal["state"].as_str().unwrap()));
        assert_eq!(states, vec!["sealed"; tasks]);
        run(&server, &["experiment", "create", &format!("{dir}/experiment.toml")]).await;
        let plan: toml::Table = fs::read_to_string(format!("{dir}/experiment.toml")).unwrap().parse().unwrap();
        assert_eq!(plan["tasks"].as_array().unwrap().len(), tasks);
    }

    for family in fs::read_dir(server.path("generalization")).unwrap() {
        let trap = family.unwrap().path().join("trap");
        if trap.is_dir() {
            let verdict = apply_blindly(&server, &trap).await;
            let judged_wrong = [json!("tests_failed"), json!("wrong_answer")].contains(&verdict["reason"]);
            assert!(judged_wrong, "{}: {verdict:#}", trap.display());
        }
    }
    let report = run(&server, &["experiment", "report", "generalization"]).await;
    let taught =
        report["arms"].as_array().unwrap().iter().find(|arm| arm["arm"] == "lessons" && arm["phase"] == "after");
    let rate = &taught.unwrap()["false_transfer"]["rate"];
    assert_eq!([&rate["numerator"], &rate["denominator"]], [6, 6]);
}
