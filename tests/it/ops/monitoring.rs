//! Request ids, the log and the metrics.

use serde_json::json;

use crate::harness::{Server, eventually, fixtures::*};

#[tokio::test]
async fn a_request_id_ties_the_reply_to_the_log_and_to_its_trial() {
    let server = Server::builder().env("PROCTOR_LOG", "info,proctor=trace").start().await;
    server.seal(&quiz("quiz")).await;
    let reply = server.agent().header("x-request-id", "run-7:12").try_submit("quiz", &quiz_right()).await;
    assert_eq!(reply.headers["x-request-id"], "run-7:12");
    let trial = reply.json["id"].as_str().unwrap();
    assert!(server.log().lines().any(|line| ["run-7:12", trial, "agent"].iter().all(|word| line.contains(word))));

    let token = server.agent().token.unwrap();
    for odd in ["", "two words", "\"quoted\"", &token] {
        for path in [format!("/{token}"), format!("/v1/trials?outcome={token}"), "/metrics".to_owned()] {
            let reply = server.agent().header("x-request-id", odd).get(&path).await;
            let id = reply.headers["x-request-id"].to_str().unwrap();
            assert!(id.parse::<uuid::Uuid>().is_ok() && server.log().contains(id), "{id}");
            assert_eq!(reply.json["request_id"], id);
        }
    }
    assert!(!server.log().contains(&token) && !server.log().contains(IN_KEY));
    assert!(!server.reviewer().get("/metrics").await.text().contains(&token));
    assert!(server.agent().get("/ui/style.css").await.headers.contains_key("x-request-id"));
}

#[tokio::test]
async fn metrics_count_each_verdict_once_and_never_split_held_out_ones() {
    let mut server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    server.seal(&quiz("held").keys("slice = 'held_out'\nmax_attempts = 9")).await;
    let outcomes = async |server: &Server| {
        let mut counts = Vec::new();
        for outcome in ["pass", "fail", "error", "held_out"] {
            counts.push(server.reviewer().metric(&format!("trials_total{{outcome=\"{outcome}\"}}")).await as u32);
        }
        counts
    };
    for (task, submission, counts) in [
        ("quiz", quiz_right(), [1, 0, 0, 0]),
        ("quiz", quiz_wrong(), [1, 1, 0, 0]),
        ("held", quiz_right(), [1, 1, 0, 1]),
        ("held", quiz_wrong(), [1, 1, 0, 2]),
    ] {
        server.reviewer().finished(&server.agent().enqueue(task, &submission).await).await;
        assert_eq!(outcomes(&server).await, counts);
    }
    let route = r#"method="GET",route="/v1/trials/{id}""#;
    assert_eq!(server.reviewer().metric(&format!("http_requests_total{{{route},status=\"200\"}}")).await, 4.0);
    assert_eq!(server.reviewer().metric(&format!("http_request_duration_seconds_count{{{route}}}")).await, 4.0);

    server.stop().await;
    server.start_again().await;
    assert_eq!(outcomes(&server).await, [1, 1, 0, 2]);
}

#[tokio::test]
async fn metrics_show_the_work_that_is_waiting() {
    let server = Server::start().await;
    let (reviewer, mut sql) = (server.reviewer(), server.sql().await);
    server.admin().post("/v1/webhooks", json!({"url": server.url, "events": ["report.weekly"]})).await.expect(201);
    // The trigger keeps the worker from taking them.
    let backlog = "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER hold BEFORE UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION hold();
        INSERT INTO jobs (id, kind, principal, cpus, memory_mb, bytes, available_at, worker, lease_until)
            SELECT gen_random_uuid(), 'grade', 'agent', 1, 1, 1, now() - n * interval '1 hour',
                CASE n WHEN 3 THEN 'other' END, now() + interval '1 hour' FROM generate_series(1, 3) n;
        INSERT INTO webhook_deliveries (webhook, event, subject, next_attempt_at)
            SELECT id, 'report.weekly', '2020-W10', now() + interval '1 hour' FROM webhooks";
    sqlx::raw_sql(backlog).execute(&mut sql).await.unwrap();
    for (name, value) in [
        ("jobs_queued", 2.0),
        ("jobs_running", 1.0),
        ("workers_alive", 1.0),
        ("workers_ready", 1.0),
        ("webhook_deliveries_pending", 1.0),
    ] {
        assert_eq!(reviewer.metric(name).await, value, "{name}");
    }
    assert!((7200.0..10_800.0).contains(&reviewer.metric("oldest_queued_job_seconds").await));
    eventually("only the scrape is connected", async || reviewer.metric("http_connections").await == 1.0).await;
}
