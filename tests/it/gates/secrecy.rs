//! A gate's agent learns one bit from the held-out slice, and nothing else.

use serde_json::{Value, json};

use super::{create, generation, seal_slices, send, trial_of, until_graded, with_gate};
use crate::{
    harness::{Server, eventually},
    trials::batches::{hold_queue, release_queue},
};

/// Leaves out what differs between any two servers: ids, times, hashes and names.
fn comparable(value: Value) -> Value {
    let varies = |field: &str| ["id", "request_id", "provenance"].contains(&field) || field.ends_with("_at");
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(field, _)| !varies(field))
            .map(|(field, value)| (field, comparable(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(comparable).collect(),
        other => other,
    }
}

/// All that the agent gets from every route and command, in a run with these held-out scores, and the stop's reason.
async fn all_learnt(held_out: [usize; 2]) -> (Vec<(u16, Value)>, Value) {
    let server = with_gate(json!({"gap_patience": 2, "stall_patience": 1, "release_seconds": 8})).await;
    let (agent, mut replies) = (server.agent(), Vec::new());
    let keyed = server.agent().header("idempotency-key", "k");
    replies.push(send(&keyed, "g", 30, held_out[0]).await);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, generation(30, held_out[1])["submissions"].to_string()).unwrap();
    let submit = ["gate", "submit", "g", file.path().to_str().unwrap(), "--json"];
    let mut learnt = Vec::new();
    for command in [&submit[..], &submit, &["gate", "show", "g", "--json"], &["gate", "list", "--json"]] {
        let output = server.cli("agent", command).await;
        learnt.push((output.status.code().unwrap() as u16, serde_json::from_slice(&output.stdout).unwrap()));
    }
    assert_eq!(learnt.iter().map(|(code, _)| *code).collect::<Vec<_>>(), [1, 2, 0, 0]);

    let id = trial_of(&server, "held").await;
    let mut paths = Vec::from(
        ["gates", "gates/g", "gates/g/generations/2?wait=9", "trials", "tasks/held", "coverage", "ledger", "reads"]
            .map(|path| format!("/v1/{path}")),
    );
    paths.extend(["pass", "fail", "error"].map(|outcome| format!("/v1/trials?outcome={outcome}")));
    paths.extend(["", "?wait=9", "/log", "/attestation", "/annotations"].map(|tail| format!("/v1/trials/{id}{tail}")));
    paths.push("/metrics".to_owned());
    for path in paths {
        replies.push(agent.get(&path).await);
    }
    for tail in ["cancel", "replays"] {
        replies.push(agent.post(&format!("/v1/trials/{id}/{tail}"), json!({})).await);
    }
    let again = json!({"task": "held", "answer": {}});
    replies.push(agent.post("/v1/trials/wait?wait=9", json!({"ids": [id]})).await);
    replies.push(agent.post("/v1/trials/batch?wait=9", json!([again])).await);
    replies.push(agent.post("/v1/trials?wait=9", again).await);
    replies.push(send(&keyed, "g", 30, held_out[0]).await);
    learnt.extend(replies.into_iter().map(|reply| (reply.status, reply.json)));
    let reason = server.reviewer().get("/v1/gates/g").await.json["review"]["stop_reason"].take();
    (learnt.into_iter().map(|(status, value)| (status, comparable(value))).collect(), reason)
}

#[tokio::test]
async fn runs_with_the_same_bits_look_the_same_whatever_the_scores_and_the_reason() {
    let ((failing, widened), (passing, stalled)) = tokio::join!(all_learnt([0, 7]), all_learnt([30, 30]));
    assert_eq!([widened, stalled], ["gap_widened", "stalled"]);
    for (failing, passing) in failing.into_iter().zip(passing) {
        assert_eq!(failing, passing);
    }
}

#[tokio::test]
async fn the_bit_does_not_come_early_when_grading_is_quick() {
    let server = with_gate(json!({"release_seconds": 600, "gap_patience": 1})).await;
    server.agent().post("/v1/gates/g/generations", generation(30, 0)).await.expect(202);
    until_graded(&server).await;
    let gate = server.agent().get("/v1/gates/g").await.expect(200);
    assert_eq!(json!([gate["state"], gate["generations"][0]["decision"]]), json!(["waiting", null]));
    assert_eq!(server.agent().get("/v1/gates/g/generations/1?wait=0.2").await.expect(200)["decision"], Value::Null);
}

#[tokio::test]
async fn the_bit_does_not_wait_for_slow_grading_and_slowness_does_not_dodge_the_gate() {
    let server = with_gate(json!({"gap_patience": 1})).await;
    let decision = async || server.agent().get("/v1/gates/g/generations/1").await.json["decision"].take();
    hold_queue(&server).await;
    server.agent().post("/v1/gates/g/generations", generation(30, 0)).await.expect(202);
    eventually("the bit is released", async || decision().await == "go").await;
    release_queue(&server).await;
    until_graded(&server).await;

    assert_eq!(decision().await, "go");
    assert_eq!(server.agent().get("/v1/gates/g").await.json["state"], "open");
    assert_eq!(server.reviewer().get("/v1/gates/g").await.json["generations"][0]["review"]["late"], true);
    assert_eq!(send(&server.agent(), "g", 30, 30).await.expect(200)["decision"], "stop");
}

#[tokio::test]
async fn neither_its_queue_nor_a_webhook_tells_an_agent_when_held_out_grading_ends() {
    let server = Server::builder().flags("--max-queued-trials 1").start().await;
    seal_slices(&server).await;
    create(&server, "g", json!({})).await;
    let url = format!("{}/healthz", server.url);
    let webhook = server.admin().post("/v1/webhooks", json!({"url": url, "events": ["trial.done"]})).await.expect(201);
    let deliveries = format!("/v1/webhooks/{}/deliveries", webhook["id"].as_str().unwrap());
    hold_queue(&server).await;
    server.agent().post("/v1/gates/g/generations", generation(1, 1)).await.expect(202);
    server.agent().post("/v1/trials", json!({"task": "seen", "answer": {}})).await.expect(202);
    assert_eq!(server.admin().list(&deliveries).await.len(), 1);
    release_queue(&server).await;
    until_graded(&server).await;
    assert_eq!(server.admin().list(&deliveries).await.len(), 3, "only the two seen trials are announced when graded");
}

#[tokio::test]
async fn another_agents_gate_looks_like_none_at_all() {
    let server = with_gate(json!({})).await;
    send(&server.agent(), "g", 1, 1).await.expect(200);
    let rival = server.principal("rival", &["agent"]).await;
    assert!(rival.list("/v1/gates").await.is_empty());
    send(&rival, "g", 1, 1).await.expect_problem(404, "no gate");
    for path in ["/v1/gates/g", "/v1/gates/g/generations/1", "/v1/gates/absent"] {
        rival.get(path).await.expect_problem(404, "no gate");
    }
}
