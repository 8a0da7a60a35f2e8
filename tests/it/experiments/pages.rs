//! An experiment's pages, with their plots.

use serde_json::json;

use crate::harness::{Server, Visitor, fixtures};

#[tokio::test]
async fn the_page_plots_an_experiment_to_scale_and_its_names_stay_text() {
    let (server, id, new) = (Server::start().await, "a/b <i>", "<b>new");
    for task in ["one", "two"] {
        server.seal(&fixtures::quiz(task)).await;
    }
    let plan = json!({
        "id": id, "hypothesis": "<script>It helps", "prediction": "p", "change": "c", "rollback": "r",
        "arms": ["old", new], "tasks": ["one", "two"], "agents": ["agent"],
    });
    server.author().post("/v1/experiments", plan).await.expect(201);
    let mut visitor = Visitor::signed_in(&server.url, &server.author()).await;
    let address = "/ui/experiments/a%2Fb%20%3Ci%3E";
    assert!(visitor.read(address).await.contains("There are no trials yet"));

    for (task, arm, right, tokens) in
        [("one", "old", true, 100), ("two", "old", false, 100), ("one", new, true, 200), ("two", new, true, 200)]
    {
        let mut trial = if right { fixtures::quiz_right() } else { fixtures::quiz_wrong() }.to(task);
        (trial["experiment"], trial["arm"]) = (json!(id), json!(arm));
        trial["record"] = json!({"tokens": tokens, "novelty_distance": "near"});
        server.agent().post("/v1/trials?wait=60", trial).await.expect(200);
    }
    let decision = json!({"choice": "revert", "reason": "Too dear."});
    server.author().post("/v1/experiments/a%2Fb%20%3Ci%3E/decisions", decision).await.expect(201);

    let (list, page) = (visitor.read("/ui/experiments").await, visitor.read(address).await);
    assert!(list.contains(&format!("href=\"{address}\"")) && list.contains(">revert<"), "{list}");
    for expected in [
        "<title>two: win</title>",
        "<title>one: tie</title>",
        "Distance: near",
        r#"<circle cx="50%" cy="26""#,
        r#"<circle cx="45%" cy="104""#,
        r#"<circle cx="90%" cy="14""#,
        "2 times the tokens",
    ] {
        assert!(page.contains(expected), "{expected} is not in {page}");
    }
    assert!(page.find("Raw outcomes") < page.find("<svg"));
    assert!(["<b>", "<i>", "<script"].iter().all(|tag| !page.contains(tag) && !list.contains(tag)));
    assert!(visitor.read(&format!("{address}/download?format=markdown")).await.contains("## Raw outcomes"));
    assert_eq!(visitor.get("/ui/experiments/unknown").await.status, 404);
}
