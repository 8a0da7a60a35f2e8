//! What a server keeps back for itself: connections for each kind of work, and the time to collect.

use futures_util::future::join_all;
use serde_json::json;
use sqlx::Executor;

use crate::{
    harness::{Server, eventually, fixtures::*, outcome},
    ops::collection::count,
    trials::batches::{hold_queue, release_queue},
};

#[tokio::test]
async fn grading_and_signing_go_on_while_requests_hold_all_their_connections() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    hold_queue(&server).await;
    let id = server.agent().enqueue("quiz", &quiz_right()).await;
    let mut holder = server.sql().await;
    let callers = join_all(["a", "b", "c", "d"].map(|name| server.principal(name, &["reviewer"]))).await;
    holder.execute("BEGIN; LOCK experiments").await.unwrap();
    let stuck = join_all(callers.iter().cycle().take(16).map(|caller| caller.get("/v1/experiments")));
    let meanwhile = async {
        let blocked = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("they are held up", async || count(&server, blocked).await >= 10).await;
        release_queue(&server).await;
        let signed = "checkpoints WHERE seq >= (SELECT seq FROM verdicts)";
        eventually("the verdict is signed", async || count(&server, signed).await > 0).await;
        assert_eq!(count(&server, blocked).await, 10);
        holder.execute("ROLLBACK").await.unwrap();
    };
    tokio::join!(stuck, meanwhile);
    assert_eq!(outcome(&server.agent().finished(&id).await), "strict pass");
}

#[tokio::test]
async fn a_server_collects_as_it_starts() {
    let mut server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    server.agent().post("/v1/tasks/quiz/tokens", json!({})).await.expect(201);
    server.stop().await;
    server.sql().await.execute("UPDATE task_tokens SET expires_at = now()").await.unwrap();
    server.start_again().await;
    eventually("the token is gone", async || count(&server, "task_tokens").await == 0).await;
}
