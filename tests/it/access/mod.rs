//! Who may call what.

pub mod secrecy;
pub mod task_tokens;

use std::{collections::BTreeSet, os::unix::fs::PermissionsExt};

use proctor::domain::Role;
use serde_json::{Value, json};

use crate::{
    checks::Repo,
    gates,
    harness::{Server, fixtures::*, tar_gz},
};

const ROLES: [&str; 4] = ["admin", "author", "reviewer", "agent"];
const OPEN: &str = "admin author reviewer agent nobody";
const ALL: &str = "admin author reviewer agent";

/// Every route, who may call it, and the status that they get.
const ROUTES: &[(&str, &str, u16)] = &[
    ("GET /healthz", OPEN, 200),
    ("GET /readyz", OPEN, 200),
    ("GET /openapi.json", OPEN, 200),
    ("GET /metrics", "admin reviewer", 200),
    ("GET /v1/me", ALL, 200),
    ("POST /v1/principals", "admin", 201),
    ("GET /v1/principals", "admin", 200),
    ("POST /v1/tokens", "admin", 201),
    ("GET /v1/tokens", "admin", 200),
    ("DELETE /v1/tokens/{id}", "admin", 200),
    ("POST /v1/webhooks", "admin", 201),
    ("GET /v1/webhooks", "admin", 200),
    ("GET /v1/webhooks/{id}/deliveries", "admin", 200),
    ("DELETE /v1/webhooks/{id}", "admin", 200),
    ("GET /v1/reports/weekly", "admin reviewer", 200),
    ("GET /v1/reports/weekly/{week}", "admin reviewer", 200),
    ("GET /v1/reports/weekly/{week}/corrections", "admin reviewer", 200),
    ("GET /v1/reads", "admin reviewer", 200),
    ("POST /v1/tasks", "admin author", 200),
    ("GET /v1/seals/{seal}", "admin author", 200),
    ("GET /v1/seals", "admin author", 200),
    ("POST /v1/seals/{seal}/cancel", "admin author", 409),
    ("GET /v1/tasks", ALL, 200),
    ("GET /v1/tasks/{id}", ALL, 200),
    ("GET /v1/tasks/{id}/workspace", ALL, 200),
    ("POST /v1/tasks/{id}/tokens", "agent", 201),
    ("POST /v1/trials", ALL, 200),
    ("POST /v1/trials/batch", ALL, 200),
    ("POST /v1/trials/wait", ALL, 200),
    ("POST /v1/trials/{id}/cancel", ALL, 409),
    ("GET /v1/trials", ALL, 200),
    ("GET /v1/trials/{id}", ALL, 200),
    ("GET /v1/trials/{id}/log", "admin author reviewer", 200),
    ("POST /v1/trials/{id}/annotations", ALL, 201),
    ("GET /v1/trials/{id}/annotations", ALL, 200),
    ("POST /v1/deliverables", ALL, 201),
    ("GET /v1/deliverables", "admin reviewer", 200),
    ("GET /v1/deliverables/{key}", "admin reviewer", 200),
    ("GET /v1/deliverables/{key}/change", "admin reviewer", 200),
    ("GET /v1/repos", "admin author reviewer", 200),
    ("PUT /v1/repos/{repo}/bases/{commit}", "admin author", 200),
    ("GET /v1/repos/{repo}/bases/{commit}", ALL, 200),
    ("POST /v1/checks", "admin author agent", 200),
    ("POST /v1/reviews", "admin reviewer", 201),
    ("POST /v1/deliverables/{key}/exclusions", "admin reviewer", 201),
    ("POST /v1/imports", "admin reviewer", 201),
    ("GET /v1/coverage", "admin reviewer", 200),
    ("GET /v1/trials/{id}/attestation", ALL, 200),
    ("POST /v1/trials/{id}/replays", "admin author reviewer", 200),
    ("GET /v1/trials/{id}/replays/{replay}", "admin author reviewer", 200),
    ("POST /v1/runs", ALL, 201),
    ("GET /v1/runs", ALL, 200),
    ("GET /v1/runs/{id}/trials", ALL, 200),
    ("GET /v1/runs/{id}/comparisons/{other}", ALL, 200),
    ("POST /v1/runs/{id}/regrades", ALL, 200),
    ("POST /v1/gates", "admin author", 201),
    ("GET /v1/gates", ALL, 200),
    ("GET /v1/gates/{id}", ALL, 200),
    ("POST /v1/gates/{id}/generations", "agent", 202),
    ("GET /v1/gates/{id}/generations/{number}", ALL, 200),
    ("POST /v1/experiments", "admin author reviewer", 201),
    ("GET /v1/experiments", "admin author reviewer", 200),
    ("GET /v1/experiments/{id}", "admin author reviewer", 200),
    ("GET /v1/experiments/{id}/cells", ALL, 200),
    ("POST /v1/experiments/{id}/amendments", "admin author reviewer", 201),
    ("POST /v1/experiments/{id}/decisions", "admin author reviewer", 201),
    ("GET /v1/experiments/{id}/report", "admin author reviewer", 200),
    ("GET /v1/keys", ALL, 200),
    ("GET /v1/ledger", "admin reviewer", 200),
    ("POST /v1/tasks/{id}/audits", "admin author reviewer", 200),
    ("GET /v1/tasks/{id}/audits/{audit}", "admin author reviewer", 200),
    ("POST /v1/tasks/{id}/revocations", "admin author", 201),
];

#[tokio::test]
async fn every_route_admits_its_roles_and_no_one_else() {
    let server = Server::start().await;
    let listed: BTreeSet<String> = ROUTES.iter().map(|(route, ..)| route.to_string()).collect();
    assert_eq!(listed, server.routes().await, "every route needs a row in ROUTES");

    server.seal(&quiz("quiz").file("prompt.md", "One version for each caller who may revoke.")).await;
    let seal = server.seal(&quiz("quiz")).await;
    let trial = server.agent().submit("quiz", &quiz_right()).await;
    let webhook = server.admin().post("/v1/webhooks", body_for("POST /v1/webhooks").unwrap()).await.expect(201);
    let replays = format!("/v1/trials/{}/replays?wait=60", trial["id"].as_str().unwrap());
    let replay = server.author().post(&replays, json!({})).await.expect(200);
    let audits = "/v1/tasks/quiz/audits?wait=60";
    let audit = server.author().post(audits, json!({})).await.expect(200);
    gates::seal_slices(&server).await;
    let repo = Repo::new("tiny", &[("test_a.py", "def test_a(): pass\n")]);
    repo.enrol(&server, &[]).await;
    let base = repo.git(&["rev-parse", "main"]);
    let spare = server.admin().post("/v1/tokens", json!({"principal": "agent"})).await.expect(201);
    let mut callers = Vec::from(ROLES.map(|role| (role, server.as_role(role))));
    callers.extend([("nobody", server.with_token(None)), ("nobody", server.with_token(Some("made-up")))]);

    for (route, admitted, success) in ROUTES {
        let (method, template) = route.split_once(' ').unwrap();
        let id = match template.split('/').nth(2) {
            Some("webhooks") => &webhook["id"],
            Some("experiments") => &json!("author"),
            Some("reports") => &json!("2020-W10"),
            Some("gates") => &json!("author"),
            Some("runs") => &json!("{key}"),
            Some("tokens") => &spare["id"],
            Some("trials") => &trial["id"],
            Some("seals") => &seal["seal"],
            _ => &seal["id"],
        };
        let path = ["{id}", "{seal}", "{week}"]
            .iter()
            .fold(template.to_owned(), |path, hole| path.replace(hole, id.as_str().unwrap()));
        let path = path.replace("{replay}", replay["id"].as_str().unwrap()).replace("{number}", "1");
        let path = path.replace("{other}", "{key}").replace("{repo}", "tiny").replace("{commit}", &base);
        let path = path.replace("{audit}", audit["id"].as_str().unwrap());
        for (role, client) in &callers {
            let reply = match *route {
                "POST /v1/tasks" => client.upload("/v1/tasks?wait=60", "application/gzip", quiz(role).packed()).await,
                "POST /v1/trials" => client.try_submit("quiz", &quiz_right()).await,
                "POST /v1/trials/{id}/replays" => client.post(&replays, json!({})).await,
                "POST /v1/tasks/{id}/audits" => client.post(audits, json!({})).await,
                "POST /v1/deliverables" => client.post(&path, json!({"key": role, "agent": "agent"})).await,
                "PUT /v1/repos/{repo}/bases/{commit}" => {
                    client.put(&path, tar_gz([("test_a.py", "def test_a(): pass\n")])).await
                }
                "POST /v1/checks" => {
                    let nothing = json!({"repo": "tiny", "base": base, "agent": "agent", "files": {}});
                    client.post("/v1/checks?wait=60", nothing).await
                }
                "POST /v1/runs" => client.post(&path, json!({"name": role})).await,
                "POST /v1/gates" => client.post(&path, gates::plan(role, json!({"release_seconds": 60}))).await,
                "POST /v1/gates/{id}/generations" => client.post(&path, gates::generation(0, 0)).await,
                "POST /v1/experiments" => {
                    let plan = json!({"id": role, "hypothesis": "h", "prediction": "p", "change": "c", "rollback": "r",
                        "arms": ["a"], "tasks": ["quiz"], "agents": ["agent"]});
                    client.post(&path, plan).await
                }
                "POST /v1/imports" => {
                    client
                        .post(&path, json!({"key": format!("old {role}"), "agent": "a", "closed_at": "2026-01-01"}))
                        .await
                }
                _ => client.call(method.parse().unwrap(), &path.replace("{key}", role), body_for(route)).await,
            };
            let refusal = if *role == "nobody" { 401 } else { 403 };
            let wanted = if admitted.contains(role) { *success } else { refusal };
            assert_eq!(reply.status, wanted, "{route} as {role}: {}", reply.text());
            if wanted == refusal {
                reply.expect_problem(refusal, "");
            }
        }
    }
}

fn body_for(route: &str) -> Option<Value> {
    match route {
        "POST /v1/principals" => Some(json!({"name": "newcomer", "roles": ["agent"]})),
        "POST /v1/webhooks" => Some(json!({"url": "http://127.0.0.1:9/", "events": ["report.weekly"]})),
        "POST /v1/trials/batch" => Some(json!([quiz_right().to("quiz")])),
        "POST /v1/trials/wait" => Some(json!({"ids": []})),
        "POST /v1/runs/{id}/regrades" => Some(json!({"trials": []})),
        "POST /v1/tasks/{id}/tokens" => Some(json!({})),
        "POST /v1/tokens" => Some(json!({"principal": "agent"})),
        "POST /v1/trials/{id}/annotations" => Some(json!({"comment": "noted"})),
        "POST /v1/experiments/{id}/amendments" => Some(json!({"reason": "noted"})),
        "POST /v1/experiments/{id}/decisions" => Some(json!({"choice": "keep", "reason": "it helped"})),
        "POST /v1/reviews" => Some(json!({"deliverable": "agent", "outcome": "pass"})),
        "POST /v1/tasks/{id}/revocations" | "POST /v1/deliverables/{key}/exclusions" => {
            Some(json!({"reason": "superseded"}))
        }
        _ => None,
    }
}

#[tokio::test]
async fn a_token_is_shown_once_stored_as_a_hash_and_dead_once_revoked() {
    let server = Server::start().await;
    let made = server.admin().post("/v1/tokens", json!({"principal": "agent", "label": "laptop"})).await.expect(201);
    let (secret, id) = (made["token"].as_str().unwrap(), made["id"].as_str().unwrap());
    let holder = server.with_token(Some(secret));
    assert_eq!(holder.get("/v1/me").await.expect(200), json!({"name": "agent", "roles": ["agent"]}));

    let rows: Vec<String> =
        sqlx::query_scalar("SELECT t::text FROM tokens t").fetch_all(&mut server.sql().await).await.unwrap();
    assert_eq!(rows.len(), Role::ALL.len() + 1);
    for place in [rows.concat(), server.admin().get("/v1/tokens").await.text(), server.log()] {
        assert!(!place.contains(secret) && !place.contains(&hex::encode(secret)), "{place}");
    }

    let revoked = server.admin().delete(&format!("/v1/tokens/{id}")).await.expect(200);
    assert!(revoked["revoked_at"].is_string());
    holder.get("/v1/me").await.expect_problem(401, "token");
    server.agent().get("/v1/me").await.expect(200);
}

#[tokio::test]
async fn the_first_tokens_are_for_their_owners_eyes_only() {
    let server = Server::start().await;
    for role in ROLES {
        let mode = server.data_dir().join("tokens").join(role).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{role}");
        assert_eq!(server.as_role(role).get("/v1/me").await.expect(200), json!({"name": role, "roles": [role]}));
    }
}

#[tokio::test]
async fn an_agent_never_holds_another_role() {
    let server = Server::start().await;
    let make =
        async |name: &str, roles| server.admin().post("/v1/principals", json!({"name": name, "roles": roles})).await;
    for other in ["admin", "author", "reviewer"] {
        make("both", vec!["agent", other]).await.expect_problem(422, "roles");
    }
    make("neither", vec![]).await.expect_problem(422, "roles");
    make("agent", vec!["author"]).await.expect_problem(409, "agent");
    make("editor", vec!["author", "reviewer"]).await.expect(201);
}

#[tokio::test]
async fn the_command_line_acts_with_its_tokens_role() {
    let server = Server::start().await;
    for (role, status) in [("admin", 0), ("agent", 2)] {
        let output = server.cli(role, &["token", "list"]).await;
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}
