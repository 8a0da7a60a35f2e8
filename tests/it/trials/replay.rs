//! Grading a stored submission again.

use serde_json::{Value, json};

use crate::harness::{Server, aborted, fixtures::*};

fn id(trial: &Value) -> &str {
    trial["id"].as_str().unwrap()
}

#[tokio::test]
async fn a_replay_is_a_fact_that_spends_no_attempt_and_changes_no_verdict() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("max_attempts = 2")).await;
    let trial = server.agent().submit("quiz", &quiz_wrong()).await;
    let (before, replays) = (server.reviewer().list("/v1/trials").await, format!("/v1/trials/{}/replays", id(&trial)));
    let asked = server.author().post(&replays, json!({})).await.json;
    let replay = server.reviewer().get(&format!("{replays}/{}?wait=60", id(&asked))).await.expect(200);
    let result = &replay["result"];
    assert_eq!(
        json!([replay["state"], result["held"], result["reason"], result["passed"], result["differences"]]),
        json!(["done", true, "wrong_answer", 2, []])
    );
    assert_eq!(server.reviewer().list("/v1/trials").await, before);
    server.expect_verify(&[], 0, "seq 4").await;

    let unscored = server.agent().submit("quiz", &aborted("no budget")).await;
    assert_eq!(unscored["attempt"], 2);
    server.expect_cli(&["trial", "replay", id(&unscored)], 2, "`pass` or `fail`").await;
    let elsewhere = format!("/v1/trials/{}/replays/{}", id(&unscored), id(&asked));
    server.reviewer().get(&elsewhere).await.expect_problem(404, "replay");
}

#[tokio::test]
async fn a_replay_tells_a_verdict_that_did_not_hold_from_one_that_cannot_be_tried() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let cases = [
        ("UPDATE verdicts SET outcome = 'pass', reason = NULL", 1, "did not hold"),
        ("UPDATE verdicts SET passed = 1", 1, "fail (wrong_answer), 2 of 3"),
        (
            r#"UPDATE verdicts SET provenance = provenance || '{"service_version": "0.0.1"}'"#,
            0,
            "service_version was 0.0.1",
        ),
        ("UPDATE trial_files SET content = '{}'", 3, "no longer matches its hash"),
        ("DELETE FROM trial_files", 3, "no longer stored"),
    ];
    let check = async |(edit, code, named): (&str, i32, &str)| {
        let trial = server.agent().submit("quiz", &quiz_wrong()).await;
        server.tamper(&format!("{edit} WHERE trial = '{}'", id(&trial))).await;
        server.expect_cli(&["trial", "replay", id(&trial)], code, named).await;
    };
    futures_util::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn a_replay_runs_on_the_recorded_version_and_a_missing_image_is_an_error() {
    let mut server = Server::start().await;
    server.seal(&leap("leap")).await;
    let trial = server.agent().submit("leap", &leap_wrong()).await;
    server.seal(&quiz("leap")).await;
    server.expect_cli(&["trial", "replay", id(&trial)], 0, "replayed  fail (tests_failed), 1 of 2").await;

    server.stop().await;
    server.tamper("UPDATE task_versions SET image_id = 'sha256:' || repeat('e', 64) WHERE version = 1").await;
    server.start_again().await;
    let printed = server.expect_cli(&["trial", "replay", id(&trial), "--json"], 3, "is missing").await;
    assert!(printed.contains("\"held\": null"), "{printed}");
}
