//! When the service or its engine fails, no submission takes the blame and nothing is lost.

use crate::harness::{EngineProxy, Server, Submission, docker, eventually, fixtures::*, outcome, small_image};

/// Right, and slow enough to be interrupted.
fn slow_fix() -> Submission {
    shell_script("sleep 3")
}

#[tokio::test]
async fn a_private_database_keeps_verdicts_and_unfinished_trials_across_a_restart() {
    let mut server = Server::builder().private_postgres().start().await;
    server.seal(&shell_task("t")).await;
    let token = server.agent().token;
    let judged = server.agent().submit("t", &shell_script("false")).await;
    let mut unfinished = Vec::new();
    for _ in 0..3 {
        unfinished.push(server.agent().enqueue("t", &slow_fix()).await);
    }
    assert!(server.stop().await.success());
    assert_eq!(server.containers(), [""; 0]);

    server.start_again().await;
    let agent = server.with_token(token.as_deref());
    assert_eq!(agent.finished(judged["id"].as_str().unwrap()).await, judged);
    for id in unfinished {
        assert_eq!(outcome(&agent.finished(&id).await), "strict pass");
    }
}

#[tokio::test]
async fn a_shutdown_in_mid_trial_leaves_no_container_and_no_verdict() {
    let mut server = Server::start().await;
    server.seal(&shell_task("t").keys("sandbox.timeout_seconds = 600")).await;
    server.agent().enqueue("t", &shell_script("sleep 600")).await;
    server.until_grading().await;

    assert!(server.stop().await.success());
    assert_eq!(server.containers(), [""; 0]);
    let verdicts = sqlx::query("SELECT FROM verdicts").fetch_all(&mut server.sql().await).await.unwrap();
    assert!(verdicts.is_empty());
}

#[tokio::test]
async fn a_stopping_server_finishes_the_trial_in_hand_if_there_is_time() {
    let mut server = Server::builder().flags("--drain-seconds 100").start().await;
    server.seal(&shell_task("t")).await;
    let agent = server.agent();
    let waiting = tokio::spawn(async move { agent.submit("t", &slow_fix()).await });
    server.until_grading().await;

    assert!(server.stop().await.success());
    assert_eq!(outcome(&waiting.await.unwrap()), "strict pass");
}

#[tokio::test]
async fn a_trial_outlives_a_killed_server_and_is_judged_once() {
    let mut server = Server::builder().flags("--lease-seconds 4").start().await;
    server.seal(&shell_task("t")).await;
    let id = server.agent().enqueue("t", &slow_fix()).await;
    server.until_grading().await;
    server.kill();

    server.start_again().await;
    let trial = server.agent().finished(&id).await;
    assert_eq!((outcome(&trial).as_str(), trial["attempt"].as_u64()), ("strict pass", Some(1)));
    server.until_no_containers().await;
}

#[tokio::test]
async fn a_missing_image_is_an_error_and_is_not_rebuilt() {
    let server = Server::start().await;
    let (base, mark) = (small_image().await, uuid::Uuid::new_v4());
    let unique = format!("sandbox = {{ image = '{base}', setup = ['echo {mark} > /unique'] }}");
    server.seal(&shell_task("t").keys(&unique)).await;
    let task = server.author().get("/v1/tasks/t").await.expect(200);
    let image = task["image_id"].as_str().unwrap();
    server.until_no_containers().await;
    docker(&["image", "rm", "--force", image]).unwrap();

    assert_eq!(outcome(&server.agent().submit("t", &shell_script("true")).await), "strict error infrastructure");
    assert!(docker(&["image", "inspect", image]).is_err());
}

#[tokio::test]
async fn trials_wait_out_a_stopped_engine() {
    let mut engine = EngineProxy::start();
    let server = Server::builder().env("DOCKER_HOST", &engine.host()).start().await;
    server.seal(&shell_task("t")).await;
    let agent = server.agent();
    let interrupted = agent.enqueue("t", &slow_fix()).await;
    server.until_grading().await;

    engine.cut().await;
    let arrived_meanwhile = agent.enqueue("t", &shell_script("true")).await;
    eventually("the server is not ready", async || agent.get("/readyz").await.status == 503).await;
    for trial in agent.list("/v1/trials").await {
        assert_eq!(trial.get("verdict"), None);
    }

    engine.restore();
    for id in [interrupted, arrived_meanwhile] {
        assert_eq!(outcome(&agent.finished(&id).await), "strict pass");
    }
    server.until_no_containers().await;
}
