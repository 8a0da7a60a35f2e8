//! Who may check what, and what a check vouches for.

use reqwest::Method;
use serde_json::json;

use super::{BREAK_TOTAL, REWORD_TOTAL, report, shop};
use crate::harness::{Server, files};

#[tokio::test]
async fn only_ci_or_an_author_names_a_base_and_vouches_for_a_change() {
    let (server, repo) = (Server::reusing().await, shop());
    repo.enrol(&server, &[]).await;
    let (ci, agent) = (server.as_role("ci"), server.agent());

    let weakened = repo.branch("Drop the tests", &[("tests/test_shop.py", "", ""), BREAK_TOTAL]);
    let refused = repo.check_as(&server, "agent", &["--base", &weakened, "--head", &weakened]).await;
    assert_eq!(
        (&refused["problem"]["status"], &refused["problem"]["field"]),
        (&json!(403), &json!("base")),
        "{refused}"
    );
    agent
        .call(Method::PUT, &format!("/v1/repos/shop/bases/{weakened}"), None)
        .await
        .expect_problem(403, "ci or author");
    for (role, flags) in
        [("agent", ["--agent", "other"]), ("agent", ["--deliverable", "PR-1"]), ("reviewer", ["--agent", "agent"])]
    {
        let refused = repo.check_as(&server, role, &[&["--base", "main"], &flags[..]].concat()).await;
        assert_eq!(refused["problem"]["status"], 403, "{role} {flags:?}: {refused}");
    }
    agent.try_submit("repo:shop", &files(&[("a", "")])).await.expect_problem(422, "proctor check");
    agent.get("/v1/tasks/repo:shop/workspace").await.expect_problem(403, "repository");
    assert_eq!((agent.list("/v1/tasks").await.len(), ci.list("/v1/repos").await.len()), (0, 1));

    let for_one_task = agent.post("/v1/tasks/repo:shop/tokens", json!({})).await.expect(201);
    let for_one_task = server.with_token(for_one_task["token"].as_str());
    let base = repo.git(&["rev-parse", "main"]);
    for (name, status) in [("shop", 200), ("other", 403)] {
        let nothing = json!({"repo": name, "base": base, "agent": "agent", "files": {}});
        assert_eq!(for_one_task.post("/v1/checks?wait=60", nothing).await.status, status, "{name}");
    }

    let head = repo.branch("Reword the total", &[REWORD_TOTAL]);
    let own = repo.check_as(&server, "agent", &["--base", "main", "--head", &head]).await;
    let early = repo.check(&server, &head, &[]).await;
    assert_eq!((&own["verdict"]["class"], &early["verdict"]["class"]), (&json!("self"), &json!("strict")));
    assert_eq!((&own["change"]["first_attempt"], &early["change"]["first_attempt"]), (&json!(true), &json!(false)));
    report(&early, "pass");
    assert!(server.reviewer().list("/v1/deliverables").await.is_empty());

    // A squashed copy has the same files, so the earlier check stands for it.
    let squashed = repo.branch("Reword the total (#7)", &[REWORD_TOTAL]);
    let merged = repo.check(&server, &squashed, &["--deliverable", "PR-7", "--link", "https://example.com/7"]).await;
    assert_eq!(merged["id"], early["id"]);
    let row = sqlx::query_as("SELECT agent, repo, commit, title, url FROM deliverables WHERE key = 'PR-7'");
    let row: (String, String, String, String, String) = row.fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(json!(row), json!(["agent", "shop", squashed, "Reword the total (#7)", "https://example.com/7"]));
    let other = repo.branch("Other", &[BREAK_TOTAL]);
    assert_eq!(repo.check(&server, &other, &["--deliverable", "PR-7"]).await["problem"]["status"], 409);
    let scripted = repo.check(&server, &other, &["--deliverable", "PR-8", "--link", "javascript:alert(1)"]).await;
    assert_eq!(scripted["problem"]["field"], "deliverable.url");

    let path = format!("/v1/trials/{}", early["id"].as_str().unwrap());
    assert_eq!(
        (agent.get(&path).await.status, server.principal("other", &["agent"]).await.get(&path).await.status),
        (200, 404)
    );
    let replay = server.reviewer().post(&format!("{path}/replays?wait=300"), json!({})).await;
    assert_eq!(replay.json["result"]["held"], true, "{}", replay.text());

    let open = ["GET /v1/me", "GET /v1/repos", "POST /v1/checks", "POST /v1/deliverables", "GET /v1/keys"];
    for route in server.routes().await.iter().filter(|route| route.contains("/v1/") && !open.contains(&route.as_str()))
    {
        let (method, path) = route.split_once(' ').unwrap();
        let is_its_own = path.contains("/bases/") || matches!(path, "/v1/trials/{id}" | "/v1/trials/{id}/log");
        let status = ci.call(method.parse().unwrap(), &path.replace(['{', '}'], ""), None).await.status;
        assert!(is_its_own || status == 403, "{route} gives ci {status}");
    }
    let both = json!({"name": "both", "roles": ["ci", "author"]});
    server.admin().post("/v1/principals", both).await.expect_problem(422, "never go with another");
}
