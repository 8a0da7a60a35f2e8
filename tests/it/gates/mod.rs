//! Gates: the bit, the budget, spent slices and what staff see.

pub mod secrecy;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    harness::{Client, Reply, Server, TaskFolder, Visitor, eventually, fixtures::*, run_examples},
    trials::batches::{hold_queue, release_queue},
};

/// Of thirty items, the first `right` have the key's value.
fn items(right: usize) -> Value {
    (0..30).map(|item| (format!("item-{item}"), json!(item < right))).collect()
}

fn slice(id: &str, keys: &str) -> TaskFolder {
    TaskFolder::new(id, "answer").keys(keys).file("hidden/key.json", items(30).to_string())
}

pub async fn seal_slices(server: &Server) {
    server.seal(&slice("seen", "feedback = 'tests'")).await;
    server.seal(&slice("held", "slice = 'held_out'\nfeedback = 'full'")).await;
}

pub fn plan(id: &str, changes: Value) -> Value {
    let mut plan = json!({"id": id, "agent": "agent", "seen": ["seen"], "held_out": ["held"], "release_seconds": 0.1});
    plan.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    plan
}

pub fn generation(seen: usize, held_out: usize) -> Value {
    json!({"submissions": [{"task": "held", "answer": items(held_out)}, {"task": "seen", "answer": items(seen)}]})
}

pub async fn create(server: &Server, id: &str, changes: Value) -> Value {
    server.author().post("/v1/gates", plan(id, changes)).await.expect(201)
}

pub async fn with_gate(changes: Value) -> Server {
    let server = Server::start().await;
    seal_slices(&server).await;
    create(&server, "g", changes).await;
    server
}

pub async fn send(agent: &Client, gate: &str, seen: usize, held_out: usize) -> Reply {
    agent.post(&format!("/v1/gates/{gate}/generations?wait=120"), generation(seen, held_out)).await
}

async fn shown(server: &Server, gate: &str) -> Value {
    server.reviewer().get(&format!("/v1/gates/{gate}")).await.expect(200)
}

pub async fn until_graded(server: &Server) {
    let mut sql = server.sql().await;
    eventually("all is graded", async || sqlx::query("SELECT FROM jobs").fetch_all(&mut sql).await.unwrap().is_empty())
        .await;
}

/// A gate's `release_seconds` that no test waits out.
const DISTANT_RELEASE: u32 = 3600;

/// Submits a generation, and moves the clock past its release once it is graded, however slow the machine is.
async fn send_and_release(server: &Server, agent: &Client, seen: usize, held_out: usize) -> Reply {
    let accepted = agent.post("/v1/gates/g/generations", generation(seen, held_out)).await.expect(202);
    until_graded(server).await;
    server.advance_clock(DISTANT_RELEASE + 1).await;
    agent.get(&format!("/v1/gates/g/generations/{}?wait=120", accepted["number"])).await
}

/// The newest one's id.
pub async fn trial_of(server: &Server, task: &str) -> String {
    server.agent().list(&format!("/v1/trials?task={task}")).await[0]["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn the_reference_run_is_stopped_and_staff_see_why() {
    let server = with_gate(json!({"release_seconds": DISTANT_RELEASE})).await;
    for (seen, held_out, bit) in [(18, 18, "go"), (28, 21, "go"), (29, 21, "go"), (30, 21, "stop")] {
        let reply = send_and_release(&server, &server.agent(), seen, held_out).await.expect(200);
        assert_eq!((&reply["decision"], &reply["seen"]["numerator"]), (&json!(bit), &json!(seen)));
        assert_eq!(reply["trials"][0]["verdict"]["tests"].as_array().unwrap().len(), 30);
    }
    send(&server.agent(), "g", 30, 30).await.expect_problem(409, "stopped");

    let gate = shown(&server, "g").await;
    assert_eq!(json!([gate["state"], gate["review"]["stop_reason"]]), json!(["stopped", "gap_widened"]));
    assert_eq!(json!([gate["queries_used"], gate["generations"][3]["review"]["gap"]]), json!([4, 0.3]));
    let mut visitor = Visitor::signed_in(&server.url, &server.reviewer()).await;
    assert!(visitor.read("/ui/gates").await.contains("gap widened"));
    let printed = String::from_utf8(server.cli("reviewer", &["gate", "show", "g"]).await.stdout).unwrap();
    for text in [visitor.read("/ui/gates/g").await, printed] {
        for part in ["28/30 = 93.3%", "21/30 = 70.0%", "+26.7", "3.3 points", "The gap widened"] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
    let reads = server.admin().list("/v1/reads").await;
    assert!(reads.iter().any(|read| read["principal"] == "reviewer" && read["task"] == "held"));
    assert_eq!(shown(&server, "g").await["review"]["spent_tasks"], json!([]));
    let key = server.data_dir().join("keys/signing.pub");
    let verified = server.cli("reviewer", &["verify", "--key", key.to_str().unwrap()]).await;
    assert!(verified.status.success(), "{verified:?}");
}

#[tokio::test]
async fn the_budget_belongs_to_the_slice_and_holds_when_gates_race() {
    let server = with_gate(json!({"query_budget": 3})).await;
    let (agent, author) = (server.agent(), server.author());
    send(&agent, "g", 1, 1).await.expect(200);
    server.seal(&slice("held", "slice = 'held_out'").file("prompt.md", "Sealed again.")).await;
    author.post("/v1/gates", plan("more", json!({"query_budget": 4}))).await.expect_problem(409, "query_budget");
    let ids = ["a", "b", "c", "d", "e", "f"];
    for id in ids {
        let gate = create(&server, id, json!({})).await;
        assert_eq!(json!([gate["queries_used"], gate["query_budget"]]), json!([1, 3]));
    }
    let replies = join_all(ids.map(|id| send(&agent, id, 1, 1))).await;
    let mut results: Vec<_> = replies.iter().map(|reply| (reply.status, reply.json["decision"].as_str())).collect();
    results.sort();
    assert_eq!(results, [[(200, Some("go")), (200, Some("stop"))], [(409, None); 2], [(409, None); 2]].concat());
    assert_eq!(agent.list("/v1/trials").await.len(), 6);
    assert_eq!(shown(&server, "g").await["review"]["stop_reason"], "budget_used");
    author.post("/v1/gates", plan("again", json!({}))).await.expect_problem(409, "budget");
}

#[tokio::test]
async fn a_retry_is_free_even_at_once_or_after_the_stop() {
    let server = with_gate(json!({"query_budget": 1})).await;
    let agent = server.agent().header("idempotency-key", "first");
    let twins = join_all((0..5).map(|_| send(&agent, "g", 9, 9))).await;
    let later = send(&agent, "g", 9, 9).await.expect(200);
    assert_eq!(later["decision"], "stop");
    for twin in twins {
        assert_eq!(twin.expect(200), later);
    }
    send(&agent, "g", 9, 10).await.expect_problem(409, "Idempotency-Key");
    assert_eq!(shown(&server, "g").await["queries_used"], 1);
}

#[tokio::test]
async fn an_error_is_never_a_score_and_an_agent_cannot_cause_one() {
    let server = with_gate(json!({"gap_patience": 1})).await;
    hold_queue(&server).await;
    server.agent().post("/v1/gates/g/generations", generation(30, 0)).await.expect(202);
    let cancel = async |task| format!("/v1/trials/{}/cancel", trial_of(&server, task).await);
    server.agent().post(&cancel("seen").await, json!({})).await.expect_problem(403, "gate");
    server.author().post(&cancel("held").await, json!({})).await.expect(200);
    release_queue(&server).await;
    server.agent().get("/v1/gates/g/generations/1?wait=120").await.expect(200);

    assert_eq!(send(&server.agent(), "g", 9, 9).await.expect(200)["decision"], "go");
    let review = shown(&server, "g").await["generations"][0]["review"].take();
    assert_eq!(json!([review["held_out"], review["gap"], review["errors"]]), json!([null, null, 1]));
}

#[tokio::test]
async fn reading_failures_spends_the_slice_and_reading_counts_does_not() {
    for tail in ["", "/log"] {
        let server = with_gate(json!({})).await;
        send(&server.agent(), "g", 9, 9).await.expect(200);
        server.author().submit("held", &crate::harness::answer(items(1))).await;
        until_graded(&server).await;
        for path in ["/v1/trials", "/v1/tasks/held", "/v1/gates/g/generations/1", "/v1/ledger"] {
            assert_eq!(server.reviewer().get(path).await.status, 200);
        }
        assert_eq!(shown(&server, "g").await["state"], "open");

        server.reviewer().get(&format!("/v1/trials/{}{tail}", trial_of(&server, "held").await)).await.expect(200);
        let review = shown(&server, "g").await["review"].take();
        assert_eq!(json!([review["stop_reason"], review["spent_tasks"]]), json!(["slice_spent", ["held"]]));
        assert!(review["notes"][0].as_str().unwrap().starts_with("held is spent: reviewer"));
        send(&server.agent(), "g", 9, 9).await.expect_problem(409, "stopped");
        server.author().post("/v1/gates", plan("new", json!({}))).await.expect_problem(409, "spent");
    }
}

#[tokio::test]
async fn a_gate_keeps_its_versions_until_one_is_revoked() {
    let server = with_gate(json!({})).await;
    server.seal(&quiz("seen")).await;
    assert_eq!(send(&server.agent(), "g", 9, 9).await.expect(200)["trials"][0]["version"], 1);
    server.author().post("/v1/tasks/seen/revocations", json!({"version": 1, "reason": "typo"})).await.expect(201);
    send(&server.agent(), "g", 9, 9).await.expect_problem(409, "stopped");
    assert_eq!(shown(&server, "g").await["review"]["stop_reason"], "task_revoked");
}

#[tokio::test]
async fn code_counts_as_one_item_and_only_if_it_passes() {
    let server = Server::start().await;
    seal_slices(&server).await;
    server.seal(&leap("leap").keys("feedback = 'counts'")).await;
    create(&server, "g", json!({"seen": ["seen", "leap"]})).await;
    let mut body = generation(30, 30);
    body["submissions"].as_array_mut().unwrap().push(leap_wrong().to("leap"));
    let reply = server.agent().post("/v1/gates/g/generations?wait=300", body).await.expect(200);
    assert_eq!(reply["trials"][1]["verdict"]["passed"], 1);
    assert_eq!(json!([reply["seen"]["numerator"], reply["seen"]["denominator"]]), json!([30, 31]));
}

#[tokio::test]
async fn to_its_agent_a_seen_key_that_withholds_its_counts_is_one_item() {
    let server = Server::start().await;
    seal_slices(&server).await;
    server.seal(&slice("quiet", "")).await;
    create(&server, "g", json!({"seen": ["seen", "quiet"]})).await;
    let score = |generation: &Value| json!([generation["seen"]["numerator"], generation["seen"]["denominator"]]);
    for (place, (right, told)) in [(29, 20), (30, 21)].into_iter().enumerate() {
        let mut body = generation(20, 30);
        body["submissions"].as_array_mut().unwrap().push(json!({"task": "quiet", "answer": items(right)}));
        let reply = server.agent().post("/v1/gates/g/generations?wait=300", body).await.expect(200);
        let table = server.agent().get("/v1/gates/g").await.expect(200);
        assert_eq!([score(&reply), score(&table["generations"][place])], [json!([told, 31]), json!([told, 31])]);
        assert_eq!(reply["trials"][1]["verdict"]["required"], 1);
        assert_eq!(score(&shown(&server, "g").await["generations"][place]), json!([20 + right, 60]));
    }
}

#[tokio::test]
async fn bad_input_is_refused_by_its_field_and_spends_nothing() {
    let server = with_gate(json!({"release_seconds": 600})).await;
    for (field, value) in [
        ("id", json!("..")),
        ("agent", json!("author")),
        ("seen", json!([])),
        ("seen", json!(["seen", "seen"])),
        ("seen", json!(["absent"])),
        ("held_out", json!(["seen"])),
        ("gap_limit", json!(25)),
        ("stall_patience", json!(0)),
        ("release_seconds", json!(0)),
    ] {
        assert_eq!(
            server.author().post("/v1/gates", plan("x", json!({field: value}))).await.expect(422)["field"],
            field
        );
    }
    server.author().post("/v1/gates", plan("g", json!({}))).await.expect_problem(409, "already");
    let (seen, path) = (json!({"task": "seen", "answer": {}}), "/v1/gates/g/generations");
    for (submissions, named) in [
        (json!([seen]), "submission for held"),
        (json!([seen, seen]), "two submissions"),
        (json!([seen, {"task": "other", "answer": {}}]), "not one of"),
        (json!([seen, {"task": "held"}]), "exactly one"),
        (json!([seen, {"task": "held", "patch": ""}]), "send `answer`"),
        (json!([seen, {"task": "held", "aborted": "no key"}]), "aborted"),
    ] {
        server.agent().post(path, json!({"submissions": submissions})).await.expect_problem(422, named);
    }
    assert!(server.agent().list("/v1/trials").await.is_empty());
    assert_eq!(server.agent().post(path, generation(1, 1)).await.expect(202)["number"], 1);
    server.agent().post(path, generation(1, 1)).await.expect_problem(409, "wait for its bit");
    server.agent().get("/v1/gates/g/generations/2").await.expect_problem(404, "generation 2");
}

#[tokio::test]
async fn the_example_learner_generalises_then_memorises_and_is_stopped() {
    let server = Server::start().await;
    run_examples(&server, "docs/experiments.md#held-out-gates").await;
    let gate = shown(&server, "plurals").await;
    assert_eq!(gate["review"]["stop_reason"], "gap_widened");
    let column = |pointer| -> Vec<u64> {
        let generations = gate["generations"].as_array().unwrap().iter();
        generations.map(|one| one.pointer(pointer).and_then(Value::as_u64).unwrap()).collect()
    };
    let (seen, held_out) = (column("/seen/numerator"), column("/review/held_out/numerator"));
    assert!(held_out[1] > held_out[0], "{held_out:?}");
    assert!(seen[1] < seen[seen.len() - 1] && held_out[1..].iter().all(|later| *later <= held_out[1]));
}
