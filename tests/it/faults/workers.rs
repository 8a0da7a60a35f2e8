//! `proctor worker` beside a server that has no worker and no engine.

use rustix::process::Signal;

use crate::harness::{Database, Server, Worker, eventually, fixtures::*, outcome};

async fn start(flags: &str, seconds: u32) -> (Database, Server, Worker) {
    let database = Database::create().await;
    let worker = Worker::start(&database.url, flags, None).await;
    let builder = Server::builder().database(&database.url).flags("--no-worker");
    let server = builder.env("DOCKER_HOST", "unix:///nonexistent").start().await;
    server.seal(&shell_task("t").keys(&format!("sandbox.timeout_seconds = {seconds}"))).await;
    (database, server, worker)
}

#[tokio::test]
async fn a_worker_drains_on_one_signal_and_stops_at_once_on_two() {
    let flags = "--worker-cpus 1 --drain-seconds 600";
    let (database, server, mut worker) = start(flags, 600).await;
    let agent = server.agent();
    let in_hand = agent.enqueue("t", &shell_script("sleep 3")).await;
    let endless = agent.enqueue("t", &shell_script("sleep 600")).await;
    server.until_grading().await;
    assert!(worker.end(Signal::TERM).await);
    assert_eq!(outcome(&agent.finished(&in_hand).await), "strict pass");
    assert_eq!(agent.get("/readyz").await.status, 503);
    assert!(worker.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));

    let mut worker = Worker::start(&database.url, flags, None).await;
    server.until_grading().await;
    server.seal(&quiz("quiz")).await;
    assert_eq!(outcome(&agent.submit("quiz", &quiz_right()).await), "strict pass");
    worker.signal(Signal::TERM);
    eventually("the worker drains", async || agent.get("/readyz").await.status == 503).await;
    assert!(worker.end(Signal::TERM).await);
    assert_eq!(server.containers(), [""; 0]);
    let job = sqlx::query_as("SELECT id::text, attempt, failures + losses FROM jobs WHERE worker IS NULL");
    let job: (String, i32, i32) = job.fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(job, (endless, 1, 0));
}

#[tokio::test]
async fn a_trial_that_no_worker_can_hold_ends_as_an_error_that_says_so() {
    let (database, server, mut worker) = start("", 60).await;
    assert!(worker.end(Signal::TERM).await);
    let _small = Worker::start(&database.url, "--worker-cpus 0.5 --lease-seconds 1", None).await;
    let trial = server.author().submit("t", &shell_script("true")).await;
    assert_eq!(outcome(&trial), "self error infrastructure");
    assert!(trial.to_string().contains("no worker can hold it"), "{trial}");
}

#[tokio::test]
async fn a_time_out_while_the_worker_was_frozen_is_not_scored() {
    let (_database, server, worker) = start("--lease-seconds 600", 5).await;
    let id = server.agent().enqueue("t", &shell_script("sleep 600")).await;
    server.until_grading().await;
    worker.signal(Signal::STOP);
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    worker.signal(Signal::CONT);
    let mut sql = server.sql().await;
    // Frozen before the hand-over or after it, the first run is thrown away.
    eventually("the trial runs again", async || {
        sqlx::query("SELECT FROM jobs WHERE attempt = 2 AND failures = 0")
            .fetch_optional(&mut sql)
            .await
            .unwrap()
            .is_some()
    })
    .await;
    assert_eq!(outcome(&server.agent().finished(&id).await), "strict fail timeout");
}
