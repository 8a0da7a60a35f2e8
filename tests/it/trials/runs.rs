//! Named runs: who sees them, what they count, and grading them again.

use serde_json::{Value, json};
use sqlx::Executor;

use super::batches::{hold_queue, release_queue};
use crate::{
    cli::{Desk, column, mentions},
    harness::{Server, TaskFolder, Visitor, answer, eventually, fixtures::quiz},
};

fn key(id: &str, right: u32) -> TaskFolder {
    TaskFolder::new(id, "answer").file("hidden/key.json", json!({"n": right}).to_string())
}

#[tokio::test]
async fn runs_are_scored_compared_and_regraded() {
    let desk = Desk { server: Some(Server::builder().flags("--max-queued-trials 3").start().await), ..Desk::alone() };
    let server = desk.server.as_ref().unwrap();
    for task in [key("a", 1), key("b", 1), key("gone", 1), key("held", 1).keys("slice = 'held_out'\nmax_attempts = 0")]
    {
        server.seal(&task).await;
    }
    let (agent, other, odd) = (server.agent(), server.principal("other", &["agent"]).await, "<b>/new");
    for (run, answers) in [("old", [1, 2, 1, 1]), (odd, [1, 1, 1, 1])] {
        agent.post("/v1/runs", json!({"name": run})).await.expect(201);
        for (task, n) in ["a", "b", "gone", "held"].into_iter().zip(answers) {
            let work = answer(json!({"n": n})).with("labels", json!({"proctor.run": run}));
            let id = agent.try_submit(task, &work).await.json["id"].take();
            server.reviewer().finished(id.as_str().unwrap()).await;
        }
    }
    let intruding = other.submit("a", &answer(json!({"n": 2})).with("labels", json!({"proctor.run": "old"}))).await;
    desk.text("author", "task revoke gone --reason weak", 0).await;

    let runs = desk.json("agent", "run list", 0).await;
    assert_eq!(
        [column(&runs, "/score/pass_at_1"), column(&runs, "/score/unscored")],
        [json!([1.0, 0.5]), json!([2, 2])]
    );
    let trials = Value::from(agent.list("/v1/runs/old/trials").await);
    assert_eq!(column(&trials, "/outcome"), json!(["pass", "fail", "pass", null]));
    let said = desk.text("reviewer", &format!("run compare old {odd}"), 0).await;
    mentions(&said, &["50.0% (9.5% to 90.5%)", "1 won, 0 lost, 1 tied", "+50.0 points", "No difference", "Won: b."]);
    let mut visitor = Visitor::signed_in(&server.url, &server.author()).await;
    mentions(&visitor.read("/ui/runs").await, &["50.0% (9.5% to 90.5%)"]);
    let page = visitor.read("/ui/runs?first=old&second=%3Cb%3E%2Fnew").await;
    assert!(page.contains("1 won, 0 lost, 1 tied") && !page.contains(odd), "{page}");

    assert!(other.list("/v1/runs").await.is_empty());
    other.get("/v1/runs/old/trials").await.expect_problem(404, "no run");
    other.post("/v1/runs", json!({"name": "old"})).await.expect_problem(409, "another name");
    let foreign = json!({"trials": [intruding["id"]]});
    assert_eq!(agent.post("/v1/runs/old/regrades", foreign.clone()).await.json["items"][0]["status"], 404);
    server.author().post("/v1/runs/old/regrades", foreign).await.expect_problem(409, "your own");

    server.seal(&key("a", 2)).await;
    server.seal(&key("gone", 1).file("prompt.md", "Mended.")).await;
    // The queue has room for only three of the four.
    hold_queue(server).await;
    let release = async {
        eventually("three are queued", async || agent.list("/v1/trials").await.len() == 11).await;
        release_queue(server).await;
    };
    let regraded = tokio::join!(desk.json("agent", "run regrade old", 0), release).0;
    let changed = &regraded["changed"];
    assert_eq!([column(changed, "/after/task"), column(changed, "/after/version")], [json!(["a"]), json!([2])]);
    assert_eq!([&changed[0]["before"]["outcome"], &changed[0]["after"]["outcome"]], ["pass", "fail"]);
    assert_eq!([&regraded["regraded"]["score"]["trials"], &regraded["regraded"]["score"]["tasks"]], [4, 3]);
    mentions(&desk.text("agent", "run compare old old-regraded", 0).await, &["different versions: 1."]);

    server
        .sql()
        .await
        .execute("UPDATE trial_files SET content = NULL, expired_at = now() WHERE kind = 'submission'")
        .await
        .unwrap();
    mentions(&desk.text("author", "run regrade old", 3).await, &["old-regraded-20", "4 trials not graded", "expired"]);
}

#[tokio::test]
async fn seals_are_listed_and_cancelled() {
    let desk = Desk::with_server().await;
    let server = desk.server.as_ref().unwrap();
    let done = server.seal(&quiz("done")).await;
    hold_queue(server).await;
    let mut ids = Vec::new();
    for (client, task) in [(server.author(), "one"), (server.author(), "two"), (server.admin(), "anothers")] {
        ids.push(client.upload("/v1/tasks", "application/gzip", quiz(task).packed()).await.expect(202)["seal"].take());
    }
    let path = |at: usize| format!("/v1/seals/{}?wait=300", ids[at].as_str().unwrap());
    let (author, first) = (server.author(), path(0));
    let cancel = format!("seal cancel {} {}", ids[0].as_str().unwrap(), done["seal"].as_str().unwrap());
    let (waited, said) = tokio::join!(author.get(&first), desk.text("author", &cancel, 2));
    mentions(&said, &["Cancelled 1 seal.", "already ended as sealed"]);
    assert_eq!(waited.expect(200)["problems"], json!(["cancelled by author"]));
    assert_eq!(column(&desk.json("author", "seal list --state sealing", 0).await, "/id"), json!(["anothers", "two"]));
    desk.text("author", "seal cancel --all", 0).await;

    release_queue(server).await;
    author.get(&path(2)).await.expect(200);
    let listed = Value::from(author.list("/v1/seals?limit=1").await);
    assert_eq!(column(&listed, "/state"), json!(["sealed", "refused", "refused", "sealed"]));
}
