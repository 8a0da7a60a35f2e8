//! Too much, too slow or at a bad time: the caller is told when to come back, and nothing is half accepted.

use std::time::Duration;

use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::time::{sleep, timeout};

use crate::harness::{Raw, Reply, Server, answer, eventually, fixtures::*, outcome};

const MIB: usize = 1 << 20;
const PROBE: &str = "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n";

#[track_caller]
fn expect_retry(reply: Reply, status: u16, named: &str) {
    reply.expect_problem(status, named);
    assert!(reply.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
}

async fn execute(sql: &mut PgConnection, statements: &str) {
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(sql).await.unwrap();
}

/// Jobs stay queued, as if every worker were busy.
async fn hold_jobs(server: &Server) {
    execute(&mut server.sql().await, "ALTER TABLE jobs ALTER available_at SET DEFAULT now() + interval '1 hour'").await;
}

fn bulky(bytes: usize) -> serde_json::Value {
    answer(json!({"password": "p".repeat(bytes)})).to("quiz")
}

#[tokio::test]
async fn a_principal_over_its_rate_is_refused_alone_and_the_command_line_waits_it_out() {
    let server = Server::builder().flags("--rate-limit 1 --rate-burst 3").start().await;
    let (agent, mut admitted) = (server.agent(), 0);
    let refusal = loop {
        match agent.get("/v1/me").await {
            reply if reply.status == 200 && admitted < 100 => admitted += 1,
            reply => break reply,
        }
    };
    assert!(admitted >= 3);
    expect_retry(refusal, 429, "rate limit");
    assert!(server.cli("agent", &["task", "list"]).await.status.success());
    server.reviewer().get("/v1/me").await.expect(200);

    let unlimited = Server::builder().flags("--rate-limit 0 --rate-burst 1").start().await;
    for _ in 0..10 {
        unlimited.agent().get("/v1/me").await.expect(200);
    }
}

#[tokio::test]
async fn a_queue_is_bounded_by_its_bytes() {
    let server = Server::builder().flags("--max-queued-mb 1").start().await;
    server.seal(&quiz("quiz")).await;
    hold_jobs(&server).await;
    server.agent().post("/v1/trials", bulky(MIB * 2 / 3)).await.expect(202);
    expect_retry(server.agent().post("/v1/trials", bulky(MIB * 2 / 3)).await, 429, "queued");
    server.agent().post("/v1/trials", bulky(MIB + 1)).await.expect_problem(413, "1 MiB");
    server.agent().post("/v1/trials", bulky(10)).await.expect(202);
    assert_eq!(server.agent().list("/v1/trials").await.len(), 2);
}

#[tokio::test]
async fn a_full_or_closed_database_is_a_503_and_leaves_nothing_behind() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let (agent, mut sql) = (server.agent().header("idempotency-key", "once"), server.sql().await);
    let full = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON jobs EXECUTE FUNCTION no_room()";
    execute(&mut sql, full).await;
    expect_retry(agent.try_submit("quiz", &quiz_right()).await, 503, "database");
    execute(&mut sql, "DROP TRIGGER no_room ON jobs").await;

    let mut url = reqwest::Url::parse(&server.database_url()).unwrap();
    let name = url.path()[1..].to_owned();
    url.set_path("postgres");
    let mut outside = PgConnection::connect(url.as_str()).await.unwrap();
    execute(&mut outside, &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
    let cut = format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'");
    eventually("it is cut off", async || {
        sqlx::query(AssertSqlSafe(cut.as_str())).fetch_all(&mut outside).await.unwrap().is_empty()
    })
    .await;
    expect_retry(agent.try_submit("quiz", &quiz_right()).await, 503, "database");
    execute(&mut outside, &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true")).await;
    // As Retry-After asks. A connection that was in use a moment ago is not tested before its next use.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;

    assert!(agent.list("/v1/trials").await.is_empty());
    assert_eq!(agent.submit("quiz", &quiz_right()).await["attempt"], 1);
}

#[tokio::test]
async fn a_request_that_gets_no_database_connection_is_a_503() {
    let server = Server::start().await;
    let (agent, mut sql) = (server.agent(), server.sql().await);
    execute(&mut sql, "BEGIN; LOCK tokens").await;
    let (first, ..) = futures_util::future::select_all((0..40).map(|_| Box::pin(agent.get("/v1/me")))).await;
    expect_retry(first, 503, "database");
    execute(&mut sql, "ROLLBACK").await;
    agent.get("/v1/me").await.expect(200);
}

#[tokio::test]
async fn large_bodies_share_a_bound_that_spares_small_lone_and_waiting_requests() {
    let server = Server::builder().flags("--max-in-flight-mb 1").start().await;
    server.seal(&quiz("quiz")).await;
    hold_jobs(&server).await;
    let (agent, reviewer) = (server.agent(), server.reviewer());
    let in_flight = async || reviewer.metric("http_bytes_in_flight").await as usize;
    let mut upload = Raw::submission(&server, &format!("Content-Length: {}", 4 * MIB)).await;
    assert!(upload.send(" ".repeat(2 * MIB)).await);
    eventually("the upload is counted", async || in_flight().await == 2 * MIB - (64 << 10)).await;
    expect_retry(agent.post("/v1/trials", bulky(MIB / 2)).await, 503, "in flight");
    agent.post("/v1/trials", bulky(10)).await.expect(202);
    drop(upload);
    eventually("the room is given back", async || in_flight().await == 0).await;

    let stored = eventually("a waiting request holds no room", async || {
        reviewer.metric("jobs_queued").await == 2.0 && in_flight().await == 0
    });
    tokio::select! {
        reply = agent.post("/v1/trials?wait=600", bulky(2 * MIB)) => panic!("{}", reply.text()),
        () = stored => {}
    }
}

#[tokio::test]
async fn slow_clients_are_cut_off_and_steady_or_waiting_ones_are_not() {
    let server = Server::builder().flags("--idle-seconds 2 --stall-seconds 2 --min-upload-kb 1").start().await;
    server.seal(&quiz("quiz")).await;
    hold_jobs(&server).await;
    let silent = async { assert_eq!(Raw::connect(&server).await.hear().await, "") };
    let endless_head = async {
        let mut raw = Raw::connect(&server).await;
        raw.send("GET /healthz HTTP/1.1\r\nSlow: ").await;
        eventually("the head is given up", async || !raw.send("o").await).await;
    };
    let idle = async {
        let mut raw = Raw::connect(&server).await;
        for _ in 0..2 {
            raw.send(PROBE).await;
            assert_eq!(raw.status().await, Some(200));
        }
        assert_eq!(raw.hear().await, "");
    };
    let stalled = async {
        let mut raw = Raw::submission(&server, "Content-Length: 900000").await;
        raw.send(" ".repeat(800_000)).await;
        assert_eq!(raw.status().await, Some(408));
    };
    let trickling = async {
        let mut raw = Raw::submission(&server, "Content-Length: 300").await;
        let status = loop {
            raw.send(" ").await;
            if let Ok(status) = timeout(Duration::from_millis(100), raw.status()).await {
                break status;
            }
        };
        assert_eq!(status, Some(408));
    };
    let steady = async {
        let body = bulky(30_000).to_string();
        let mut raw = Raw::submission(&server, &format!("Content-Length: {}", body.len())).await;
        for piece in body.as_bytes().chunks(1000) {
            sleep(Duration::from_millis(100)).await;
            raw.send(piece).await;
        }
        assert_eq!(raw.status().await, Some(202));
    };
    let waiting = async { server.agent().post("/v1/trials?wait=4", bulky(10)).await.expect(202) };
    tokio::join!(silent, endless_head, idle, stalled, trickling, steady, waiting);
    assert_eq!(server.agent().list("/v1/trials").await.len(), 2);
}

#[tokio::test]
async fn a_client_that_never_reads_loses_its_connection() {
    let server = Server::builder().flags("--stall-seconds 1 --idle-seconds 600").start().await;
    let mut deaf = Raw::connect(&server).await;
    deaf.send("GET /openapi.json HTTP/1.1\r\nHost: test\r\n\r\n".repeat(1000)).await;
    eventually("the connection is closed", async || !deaf.send("\r\n").await).await;
}

#[tokio::test]
async fn connections_past_the_bound_are_told_so() {
    let server = Server::builder().flags("--max-connections 2").start().await;
    let mut held = Vec::new();
    for client in [server.agent(), server.author()] {
        let mut raw =
            Raw::request(&server, &client, "POST /v1/trials", "Content-Length: 9\r\nExpect: 100-continue").await;
        assert_eq!(raw.status().await, Some(100));
        held.push(raw);
    }
    expect_retry(server.reviewer().get("/v1/me").await, 503, "connections");
    assert_eq!(server.agent().get("/healthz").await.status, 200);
    held.pop();
    eventually("a place is free", async || server.reviewer().get("/v1/me").await.status == 200).await;
}

#[tokio::test]
async fn a_draining_server_takes_no_new_work_and_still_gives_its_verdicts() {
    let mut server = Server::builder().env("PROCTOR_DRAIN_SECONDS", "100").start().await;
    server.seal(&shell_task("t")).await;
    let agent = server.agent();
    let id = agent.enqueue("t", &shell_script("sleep 5")).await;
    server.until_grading().await;
    let meanwhile = async {
        eventually("it is not ready", async || agent.get("/readyz").await.status == 503).await;
        expect_retry(agent.try_submit("t", &shell_script("true")).await, 503, "stopping");
        assert_eq!(outcome(&agent.finished(&id).await), "strict pass");
    };
    assert!(tokio::join!(server.stop(), meanwhile).0.success());
}
