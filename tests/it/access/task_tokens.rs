//! A token that a harness hands to a model opens one task, for a while.

use serde_json::json;

use crate::harness::{Client, Server, fixtures::*, outcome, untar};

/// Every other route under `/v1` refuses a task token.
const OPEN: [&str; 16] = [
    "GET /v1/me",
    "GET /v1/keys",
    "GET /v1/tasks",
    "GET /v1/tasks/{id}",
    "GET /v1/tasks/{id}/workspace",
    "GET /v1/trials",
    "POST /v1/checks",
    "POST /v1/trials",
    "POST /v1/trials/batch",
    "POST /v1/trials/wait",
    "GET /v1/trials/{id}",
    "GET /v1/trials/{id}/log",
    "GET /v1/trials/{id}/attestation",
    "GET /v1/trials/{id}/annotations",
    "POST /v1/trials/{id}/annotations",
    "POST /v1/trials/{id}/cancel",
];

async fn exchanged(server: &Server, harness: &Client) -> Client {
    server.with_token(harness.post("/v1/tasks/own/tokens", json!({})).await.expect(201)["token"].as_str())
}

#[tokio::test]
async fn a_task_token_opens_its_task_and_nothing_else() {
    let server = Server::start().await;
    for id in ["own", "other"] {
        server.seal(&quiz(id).keys("feedback = 'full'").file("workspace/name", id)).await;
    }
    let elsewhere = server.agent().enqueue("other", &quiz_right().with("idempotency_key", "k")).await;
    let printed = server.cli("agent", &["token", "exchange", "own"]).await.stdout;
    let model = server.with_token(Some(str::from_utf8(&printed).unwrap().trim()));

    assert_eq!(model.get("/v1/me").await.expect(200), json!({"name": "agent", "roles": ["agent"], "task": "own"}));
    assert_eq!(untar(&model.get("/v1/tasks/own/workspace").await.body).len(), 1);
    let trial = model.submit("own", &quiz_right()).await;
    assert_eq!(outcome(&trial), "strict pass");
    for (list, only) in [("/v1/tasks", &json!("own")), ("/v1/trials", &trial["id"])] {
        assert_eq!(model.list(list).await.iter().map(|item| &item["id"]).collect::<Vec<_>>(), [only]);
    }

    for path in ["other", "other/workspace", "other/workspace?version=1", "absent"] {
        model.get(&format!("/v1/tasks/{path}")).await.expect_problem(403, "only the task own");
    }
    let repeat = quiz_right().with("idempotency_key", "k");
    model.try_submit("other", &repeat).await.expect_problem(403, "only the task own");
    assert_eq!(model.post("/v1/trials/batch", json!([repeat.to("other")])).await.json["items"][0]["status"], 403);
    assert_eq!(model.post("/v1/trials/wait", json!({"ids": [elsewhere]})).await.json["items"][0]["status"], 404);
    assert!(model.list("/v1/trials?task=other").await.is_empty());
    for route in server.routes().await.iter().filter(|route| route.contains(" /v1/")) {
        let (method, path) = route.split_once(' ').unwrap();
        let path = path.replace("{id}", &elsewhere);
        let call = model.call(method.parse().unwrap(), &path, Some(json!({"comment": "mine"})));
        if !OPEN.contains(&route.as_str()) {
            call.await.expect_problem(403, "only the task own");
        } else if route.contains("/trials/{id}") {
            call.await.expect_problem(404, "no trial");
        }
    }
}

#[tokio::test]
async fn a_task_token_ends_with_its_time_or_with_the_token_that_made_it() {
    let server = Server::start().await;
    server.seal(&quiz("own")).await;
    for seconds in [0, 86_401] {
        server.agent().post("/v1/tasks/own/tokens", json!({"seconds": seconds})).await.expect_problem(422, "seconds");
    }
    server.agent().post("/v1/tasks/absent/tokens", json!({})).await.expect_problem(404, "absent");
    let made = server.admin().post("/v1/tokens", json!({"principal": "agent"})).await.expect(201);
    let orphan = exchanged(&server, &server.with_token(made["token"].as_str())).await;
    let model = exchanged(&server, &server.agent()).await;

    orphan.get("/v1/me").await.expect(200);
    server.admin().delete(&format!("/v1/tokens/{}", made["id"].as_str().unwrap())).await.expect(200);
    orphan.get("/v1/me").await.expect(401);
    model.get("/v1/me").await.expect(200);
    let an_hour_passes = "UPDATE task_tokens SET expires_at = expires_at - interval '1 hour'";
    sqlx::query(an_hour_passes).execute(&mut server.sql().await).await.unwrap();
    model.get("/v1/me").await.expect_problem(401, "expired");
}
