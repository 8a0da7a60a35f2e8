//! Expiring logs and submissions.

use std::time::Duration;

use proctor::store::TrialFile;
use serde_json::json;

use crate::{
    coverage::weekly_support::store,
    harness::{Server, eventually, fixtures::*, outcome},
    trials::batches::{hold_queue, release_queue},
};

#[tokio::test]
async fn a_log_expires_by_its_own_setting_and_its_verdict_stays() {
    let server = Server::builder().flags("--keep-logs-days 0.00001 --keep-submissions-days 1").start().await;
    server.seal(&leap("leap")).await;
    let (trial, author) = (server.agent().submit("leap", &leap_right()).await, server.author());
    let path = format!("/v1/trials/{}", trial["id"].as_str().unwrap());

    eventually("the log expires", async || author.get(&format!("{path}/log")).await.status != 200).await;
    author.get(&format!("{path}/log")).await.expect_problem(410, "--keep-logs-days");
    server.agent().get(&format!("{path}/log")).await.expect(403);
    assert_eq!(server.agent().get(&path).await.expect(200), trial);
    assert_eq!(author.post(&format!("{path}/replays?wait=300"), json!({})).await.expect(200)["result"]["held"], true);
}

#[tokio::test]
async fn a_submission_outlasts_its_grading_and_its_replays_and_the_ledger_outlasts_it() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let (agent, author, store) = (server.agent(), server.author(), store(&server).await);
    let sweep = async |age| store.expire_files(TrialFile::Submission, age, 100).await.unwrap();
    let replayed = agent.submit("quiz", &quiz_right()).await;
    agent.submit("quiz", &quiz_right()).await;
    let replays = format!("/v1/trials/{}/replays", replayed["id"].as_str().unwrap());
    hold_queue(&server).await;
    let replay = author.post(&replays, json!({})).await.expect(202);
    let queued = agent.enqueue("quiz", &quiz_right()).await;

    assert_eq!(sweep(Duration::from_secs(3600)).await, 0);
    let (here, there) = tokio::join!(sweep(Duration::ZERO), sweep(Duration::ZERO));
    assert_eq!(here + there, 1);
    release_queue(&server).await;
    assert_eq!(outcome(&agent.finished(&queued).await), "strict pass");
    let replay = author.get(&format!("{replays}/{}?wait=300", replay["id"].as_str().unwrap())).await.expect(200);
    assert_eq!(replay["result"]["held"], true);

    assert_eq!(sweep(Duration::ZERO).await, 2);
    author.post(&replays, json!({})).await.expect_problem(410, "--keep-submissions-days");
    server.expect_cli(&["trial", "replay", &queued], 2, "expired").await;
    let export = server.save("ledger.jsonl", server.reviewer().get("/v1/ledger").await.body);
    server.expect_verify(&[&export], 0, "").await;
}
