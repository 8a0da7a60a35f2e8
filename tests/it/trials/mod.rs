//! The rules around a trial: class, attempts, idempotency, deliverables, lists and the record.

pub mod batches;
pub mod cancellation;
pub mod junit_export;
pub mod list_support;
pub mod lists;
pub mod records;
pub mod replay;
mod runs;

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::{Server, aborted, completion, fixtures::*, outcome};

async fn with_quiz(keys: &str) -> Server {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys(keys)).await;
    server
}

#[tokio::test]
async fn only_an_agents_trial_is_strict_and_no_request_sets_the_class() {
    let server = with_quiz("").await;
    for (role, class) in [("agent", "strict"), ("author", "self"), ("reviewer", "self"), ("admin", "self")] {
        let insisting = quiz_right().with("record", json!({"class": "strict", "outcome": "fail"}));
        assert_eq!(outcome(&server.as_role(role).submit("quiz", &insisting).await), format!("{class} pass"));
    }
    server.author().try_submit("quiz", &quiz_right().with("class", "strict")).await.expect_problem(422, "class");
}

#[tokio::test]
async fn a_verdict_says_where_it_came_from() {
    let server = Server::start().await;
    server.seal(&leap("leap").keys("completion.file = 'leap.py'\nsandbox.memory_mb = 300")).await;
    let (labels, record) = (json!({"model": "small"}), json!({"cost_usd": 0.25}));
    let sent = completion(LEAP_FIX).with("labels", labels.clone()).with("record", record.clone());
    let trial = server.agent().submit("leap", &sent).await;
    let task = server.author().get("/v1/tasks/leap").await.expect(200);

    assert_eq!([&trial["labels"], &trial["record"], &trial["form"]], [&labels, &record, &json!("completion")]);
    let provenance = &trial["verdict"]["provenance"];
    let expected = json!({
        "task": "leap", "version": 1, "image_id": task["image_id"], "service_version": env!("CARGO_PKG_VERSION"),
        "sealed_by": "author", "sealed_at": task["sealed_at"],
        "submitted_by": "agent", "submitted_at": trial["submitted_at"],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert!(!value.is_null() && &provenance[field] == value, "{field} in {provenance:#}");
    }
    assert!(provenance["submission_hash"].as_str().unwrap().ends_with(&hex::encode(Sha256::digest(LEAP_FIX))));
    assert_eq!(provenance["limits"]["memory_mb"], 300);
    assert!(provenance["tools"]["pytest"].is_string() && provenance["worker"].is_string(), "{provenance:#}");
}

#[tokio::test]
async fn attempts_count_across_versions_and_an_aborted_run_spends_one() {
    let server = with_quiz("max_attempts = 2").await;
    let agent = server.agent();
    assert_eq!(outcome(&agent.submit("quiz", &aborted("out of budget")).await), "strict error aborted");
    server.seal(&quiz("quiz").keys("max_attempts = 2").file("prompt.md", "Reworded.")).await;

    let (right, wrong) = (quiz_right(), quiz_wrong());
    let racing = join_all((0..8).map(|_| agent.try_submit("quiz", &wrong))).await;
    let accepted: Vec<_> = racing.iter().filter(|reply| reply.status != 409).collect();
    assert_eq!(accepted.iter().map(|reply| &reply.json["attempt"]).collect::<Vec<_>>(), [2]);
    agent.try_submit("quiz", &right).await.expect_problem(409, "attempt");
    assert_eq!(server.principal("fresh", &["agent"]).await.submit("quiz", &right).await["attempt"], 1);
}

#[tokio::test]
async fn an_idempotency_key_makes_one_trial_for_each_principal() {
    let server = with_quiz("max_attempts = 1").await;
    let (keyed, right) = (server.agent().header("idempotency-key", "run-7"), quiz_right());
    let trials = join_all((0..8).map(|_| keyed.submit("quiz", &right))).await;
    assert!(trials.iter().all(|trial| *trial == trials[0]), "{trials:#?}");
    assert_eq!(keyed.submit("quiz", &right).await, trials[0]);
    keyed.try_submit("quiz", &quiz_wrong()).await.expect_problem(409, "Idempotency-Key");
    assert_eq!(keyed.list("/v1/trials").await.len(), 1);

    let other = server.principal("other", &["agent"]).await.header("idempotency-key", "run-7");
    assert_ne!(other.submit("quiz", &right).await["id"], trials[0]["id"]);
}

#[tokio::test]
async fn a_task_vouches_only_for_the_deliverables_it_covers() {
    let server = with_quiz("covers = ['PR-*']").await;
    server.seal(&quiz("easy")).await;
    let vouch = async |task, key| server.agent().try_submit(task, &quiz_right().with("deliverable", key)).await;
    vouch("quiz", "ISSUE-1").await.expect_problem(422, "deliverable");
    vouch("easy", "PR-1").await.expect_problem(422, "deliverable");
    let trial = vouch("quiz", "PR-1").await.expect(200);
    assert_eq!(json!([trial["deliverable"], trial["attempt"]]), json!(["PR-1", 1]));
}

#[tokio::test]
async fn a_bad_request_names_its_fault_and_spends_nothing() {
    let server = with_quiz("").await;
    let agent = server.agent();
    let bodies = [
        (json!({"task": "quiz"}), 422, "answer"),
        (json!({"answer": {}}), 422, "task"),
        (quiz_right().with("patch", "").to("quiz"), 422, "patch"),
        (quiz_right().with("claim", "perhaps").to("quiz"), 422, "claim"),
        (quiz_right().with("lables", json!({})).to("quiz"), 422, "labels"),
        (quiz_right().with("labels", json!({"a": "\0"})).to("quiz"), 422, "NUL"),
        (quiz_right().with("record", json!({"a": "\0"})).to("quiz"), 422, "NUL"),
        (completion("2").to("quiz"), 422, "answer"),
        (quiz_right().to("nothing'; --"), 404, "nothing"),
    ];
    for (body, status, named) in bodies {
        agent.post("/v1/trials", body).await.expect_problem(status, named);
    }
    agent.upload("/v1/trials", "application/json", "{\"task\":").await.expect_problem(400, "JSON");
    let paths = "trials/7 trials?limit=0 trials?limit=x trials?cursor=%00 trials?outcome=won trials?task=%00x \
                 tasks/%00 tasks/quiz?version=x tasks?cursor=%00 nowhere";
    for path in paths.split_whitespace() {
        let reply = agent.get(&format!("/v1/{path}")).await;
        assert!(matches!(reply.status, 400 | 404 | 422) && reply.json["detail"].is_string(), "{path}: {reply:?}");
    }
    assert_eq!(agent.submit("quiz", &quiz_right()).await["attempt"], 1);
}

#[tokio::test]
async fn pages_give_every_item_once() {
    let server = with_quiz("").await;
    for id in ["a", "B", "ä/1", "z z"] {
        server.seal(&quiz(id)).await;
    }
    let (agent, mut newest_first) = (server.agent(), Vec::new());
    for submission in [quiz_right(), quiz_wrong(), quiz_right(), quiz_wrong(), quiz_right()] {
        newest_first.insert(0, agent.submit("quiz", &submission).await["id"].take());
    }
    let ids = async |path| agent.list(path).await.iter().map(|item| item["id"].clone()).collect::<Vec<Value>>();
    assert_eq!(ids("/v1/trials?limit=2").await, newest_first);
    assert_eq!(ids("/v1/trials?limit=1&outcome=fail").await, [1, 3].map(|at| newest_first[at].clone()));
    assert!(ids("/v1/trials?task=a").await.is_empty());

    for id in ["a", "B", "quiz"] {
        server.author().get(&format!("/v1/tasks/{id}")).await.expect(200);
    }
    for (list, count) in [("tasks", 5), ("principals", 5), ("tokens", 5), ("reads", 3)] {
        let path = format!("/v1/{list}?limit=2");
        assert_eq!(server.admin().get(&path).await.expect(200)["items"].as_array().unwrap().len(), 2, "{list}");
        let items = server.admin().list(&path).await;
        let distinct: BTreeSet<_> = items.iter().map(Value::to_string).collect();
        assert_eq!((items.len(), distinct.len()), (count, count), "{list}");
    }
}

#[tokio::test]
async fn the_database_refuses_to_change_a_verdict() {
    let server = with_quiz("").await;
    let trial = server.agent().submit("quiz", &quiz_wrong()).await;
    let mut sql = server.sql().await;
    for statement in [
        "UPDATE verdicts SET outcome = 'pass', reason = NULL",
        "DELETE FROM verdicts",
        "TRUNCATE verdicts CASCADE",
        "TRUNCATE trials CASCADE",
    ] {
        let refusal = sqlx::raw_sql(statement).execute(&mut sql).await.expect_err(statement);
        // Class 42 would be a mistake in the statement, and no proof of a guard.
        assert!(!refusal.as_database_error().unwrap().code().unwrap().starts_with("42"), "{statement}: {refusal}");
    }
    assert_eq!(server.agent().finished(trial["id"].as_str().unwrap()).await, trial);
}
