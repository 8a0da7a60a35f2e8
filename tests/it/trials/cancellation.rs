//! Cancelling trials.

use futures_util::future::join_all;
use serde_json::json;

use super::batches::{hold_queue, release_queue};
use crate::harness::{Client, Reply, Server, eventually, fixtures::*, outcome};

async fn cancel(client: &Client, id: &str) -> Reply {
    client.post(&format!("/v1/trials/{id}/cancel"), json!({})).await
}

async fn assert_queues_are_empty(server: &Server) {
    let left = "SELECT (SELECT count(*) FROM jobs) + (SELECT count(*) FROM queues WHERE jobs <> 0 OR bytes <> 0)";
    assert_eq!(sqlx::query_scalar::<_, i64>(left).fetch_one(&mut server.sql().await).await.unwrap(), 0);
}

#[tokio::test]
async fn an_agent_cancels_only_its_own_seen_trial_that_never_started() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("max_attempts = 1")).await;
    server.seal(&quiz("secret").keys("slice = 'held_out'")).await;
    hold_queue(&server).await;
    let agent = server.agent();
    let queued = agent.enqueue("quiz", &quiz_right()).await;
    cancel(&server.principal("rival", &["agent"]).await, &queued).await.expect_problem(404, &queued);
    let verdict = &cancel(&agent, &queued).await.expect(200)["verdict"];
    assert_eq!(["outcome", "reason", "detail"].map(|key| &verdict[key]), ["error", "cancelled", "cancelled by agent"]);
    cancel(&agent, &queued).await.expect_problem(409, "already");

    let requeued = agent.enqueue("quiz", &quiz_right()).await;
    sqlx::query("UPDATE jobs SET attempt = 1").execute(&mut server.sql().await).await.unwrap();
    cancel(&agent, &requeued).await.expect_problem(409, "started");
    server.expect_cli(&["trial", "cancel", &requeued], 0, "Cancelled").await;
    server.expect_cli(&["trial", "cancel", &requeued], 2, "already").await;

    let held = agent.enqueue("secret", &quiz_right()).await;
    let agent = agent.header("x-request-id", "same");
    let before = cancel(&agent, &held).await.expect(403);
    release_queue(&server).await;
    assert_eq!(outcome(&server.author().finished(&held).await), "strict pass");
    assert_eq!(cancel(&agent, &held).await.expect(403), before);
    assert_queues_are_empty(&server).await;
}

#[tokio::test]
async fn a_cancellation_that_races_the_worker_leaves_exactly_one_verdict() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let (agent, author) = (server.agent(), server.author());
    let race = async || {
        let id = agent.enqueue("quiz", &quiz_right()).await;
        let replies = join_all([cancel(&agent, &id), cancel(&author, &id)]).await;
        assert!(replies.iter().all(|reply| matches!(reply.status, 200 | 409)), "{replies:?}");
        let won = replies.iter().filter(|reply| reply.status == 200).count();
        let verdict = &agent.finished(&id).await["verdict"];
        assert!(matches!((won, verdict["reason"].as_str()), (0, None) | (1, Some("cancelled"))), "{won}: {verdict}");
    };
    for _ in 0..20 {
        join_all([race(), race(), race()]).await;
    }
    assert_queues_are_empty(&server).await;
}

#[tokio::test]
async fn cancelling_a_running_trial_frees_its_worker() {
    let server = Server::builder().flags("--worker-cpus 1 --lease-seconds 6").start().await;
    server.seal(&leap("leap").keys("sandbox.timeout_seconds = 900")).await;
    let agent = server.agent();
    let id = agent.enqueue("leap", &leap_fix_after("import time; time.sleep(800)")).await;
    eventually("it runs", async || agent.get(&format!("/v1/trials/{id}")).await.json["state"] == "running").await;
    cancel(&agent, &id).await.expect_problem(409, "started");
    cancel(&server.reviewer(), &id).await.expect(200);

    assert_eq!(outcome(&agent.submit("leap", &leap_right()).await), "strict pass");
    assert_eq!(agent.finished(&id).await["verdict"]["reason"], "cancelled");
    assert_queues_are_empty(&server).await;
}
