//! Submitting and waiting for many trials at once.

use serde_json::{Value, json};

use crate::harness::{Server, fixtures::*, outcome};

/// No worker takes the jobs that are queued from now on.
pub async fn hold_queue(server: &Server) {
    let hold = "ALTER TABLE jobs ALTER available_at SET DEFAULT now() + interval '1 day'";
    sqlx::raw_sql(hold).execute(&mut server.sql().await).await.unwrap();
}

pub async fn release_queue(server: &Server) {
    let mut sql = server.sql().await;
    for release in ["ALTER TABLE jobs ALTER available_at SET DEFAULT now()", "UPDATE jobs SET available_at = now()"] {
        sqlx::raw_sql(release).execute(&mut sql).await.unwrap();
    }
}

fn statuses(reply: &Value) -> Vec<u64> {
    reply["items"].as_array().unwrap().iter().map(|item| item["status"].as_u64().unwrap()).collect()
}

fn ids(reply: &Value) -> Vec<Value> {
    reply["items"].as_array().unwrap().iter().map(|item| item["trial"]["id"].clone()).collect()
}

#[tokio::test]
async fn each_item_gets_its_own_result_in_order_and_a_bad_one_loses_no_other() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("max_attempts = 2")).await;
    let (agent, right) = (server.agent(), quiz_right().to("quiz"));
    let misspelt = quiz_right().with("lables", json!({})).to("quiz");
    let trials = json!([right, misspelt, 7, quiz_right().to("nothing"), quiz_wrong().to("quiz"), right]);
    let reply = agent.post("/v1/trials/batch?wait=300", json!({"trials": trials})).await.expect(200);

    assert_eq!(statuses(&reply), [200, 422, 422, 404, 200, 409]);
    assert_eq!(outcome(&reply["items"][0]["trial"]), "strict pass");
    assert_eq!(reply["items"][4]["trial"]["verdict"]["reason"], "wrong_answer");
    assert_eq!(reply["items"][1]["problem"]["field"], "lables");
    for (body, named) in [(json!(vec![&right; 1001]), "at most 1000"), (json!({}), "trials"), (json!(7), "list")] {
        server.author().post("/v1/trials/batch", body).await.expect_problem(422, named);
    }
    let marked = agent.upload("/v1/trials/batch", "application/json", "\u{feff}[\r\n]\r\n").await;
    assert_eq!(marked.expect(200), json!({"items": []}));
    assert_eq!(server.author().list("/v1/trials").await.len(), 2);
}

#[tokio::test]
async fn a_repeated_batch_makes_only_the_trials_that_were_refused_before() {
    let server = Server::builder().flags("--max-queued-trials 2").start().await;
    server.seal(&quiz("quiz")).await;
    hold_queue(&server).await;
    let (keyed, right) = (server.agent().header("idempotency-key", "step"), quiz_right().to("quiz"));
    let own = quiz_wrong().with("idempotency_key", "own").to("quiz");
    let batch = json!([right, own, right]);
    let (first, twin) =
        tokio::join!(keyed.post("/v1/trials/batch", batch.clone()), keyed.post("/v1/trials/batch", batch.clone()));
    let first = first.expect(200);
    assert_eq!((statuses(&first), ids(&first)), (vec![202, 202, 429], ids(&twin.expect(200))));

    release_queue(&server).await;
    keyed.post("/v1/trials/wait?wait=300", json!({"ids": ids(&first)[..2]})).await.expect(200);
    let again = keyed.post("/v1/trials/batch?wait=300", json!({"trials": batch})).await.expect(200);
    assert_eq!((statuses(&again), &ids(&again)[..2]), (vec![200; 3], &ids(&first)[..2]));
    keyed.post("/v1/trials/batch", json!([right])).await.expect_problem(409, "Idempotency-Key");
    keyed.post("/v1/trials", own.clone()).await.expect_problem(422, "idempotency_key");

    let alone = server.agent().header("idempotency-key", "own").submit("quiz", &quiz_wrong()).await;
    assert_eq!(alone["id"], ids(&first)[1]);
    let changed = json!([own, quiz_right().with("idempotency_key", "own").to("quiz")]);
    assert_eq!(statuses(&server.agent().post("/v1/trials/batch", changed).await.expect(200)), [200, 409]);
    assert_eq!(server.agent().list("/v1/trials").await.len(), 3);
}

#[tokio::test]
async fn a_wait_ends_with_any_or_all_and_never_waits_on_what_the_caller_may_not_see() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    server.seal(&quiz("secret").keys("slice = 'held_out'")).await;
    hold_queue(&server).await;
    let (agent, author) = (server.agent(), server.author());
    let (one, two) = (agent.enqueue("quiz", &quiz_right()).await, agent.enqueue("quiz", &quiz_right()).await);
    let (held, foreign) = (agent.enqueue("secret", &quiz_right()).await, author.enqueue("quiz", &quiz_right()).await);
    let wait = async |body: Value| {
        let reply =
            tokio::time::timeout(std::time::Duration::from_secs(120), agent.post("/v1/trials/wait?wait=600", body));
        statuses(&reply.await.unwrap().expect(200))
    };

    assert_eq!(wait(json!({"ids": [held, foreign, held]})).await, [202, 404, 202]);
    assert_eq!(statuses(&agent.post("/v1/trials/wait?wait=0.1", json!({"ids": [one]})).await.expect(200)), [202]);
    let cancel = format!("/v1/trials/{two}/cancel");
    let (any, _) = tokio::join!(wait(json!({"ids": [one, two], "until": "any"})), agent.post(&cancel, json!({})));
    assert_eq!(any, [202, 200]);
    let (all, ()) = tokio::join!(wait(json!({"ids": [one, two, held]})), release_queue(&server));
    assert_eq!(all, [200, 200, 202]);

    assert_eq!(statuses(&author.post("/v1/trials/wait?wait=300", json!({"ids": [held]})).await.expect(200)), [200]);
    assert!(server.reviewer().get("/v1/reads").await.text().contains(&held));
    assert_eq!(wait(json!({"ids": [held]})).await, [202]);
    agent.post("/v1/trials/wait", json!({"ids": vec![&one; 1001]})).await.expect_problem(422, "at most 1000");
}
