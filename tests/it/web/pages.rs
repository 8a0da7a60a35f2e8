//! The pages over HTTP: sessions, forgery, roles, and text that must stay text.

use serde_json::{Map, json};

use crate::harness::{Server, TaskFolder, Visitor, answer, fixtures};

const REVIEW: &str = "/ui/deliverable/review?key=PR-1";
const PASS: &[(&str, &str)] = &[("outcome", "pass"), ("comment", "Fine.")];

async fn with_a_deliverable() -> (Server, Visitor) {
    let server = Server::start().await;
    server.agent().post("/v1/deliverables", json!({"key": "PR-1"})).await.expect(201);
    let visitor = Visitor::signed_in(&server.url, &server.reviewer()).await;
    (server, visitor)
}

async fn counted(server: &Server, count: &str) -> u64 {
    server.reviewer().get("/v1/coverage").await.expect(200)[count].as_u64().unwrap()
}

#[tokio::test]
async fn a_session_opens_only_pages_and_ends_at_sign_out_expiry_or_revocation() {
    let server = Server::start().await;
    let (mut visitor, token) = (Visitor::new(&server.url), server.reviewer().token.unwrap());
    assert_eq!(
        visitor.get("/ui/trials?task=a").await.headers["location"],
        "/ui/sign-in?next=%2Fui%2Ftrials%3Ftask%3Da"
    );
    assert_eq!(visitor.sign_in("proctor_unknown", "").await.status, 401);
    assert_eq!(visitor.sign_in(&server.agent().token.unwrap(), "").await.status, 403);
    assert!(!visitor.cookies.contains_key("proctor_session"));

    let reply = visitor.sign_in(&token, "/ui/trials?task=a").await;
    assert_eq!(reply.headers["location"], "/ui/trials?task=a");
    let secret = visitor.cookies["proctor_session"].clone();
    assert_eq!(reply.headers["set-cookie"], format!("proctor_session={secret}; Path=/ui; HttpOnly; SameSite=Lax"));
    assert_eq!(visitor.get("/v1/tasks").await.status, 401);
    assert_eq!(server.with_token(Some(&secret)).get("/v1/tasks").await.status, 401);
    let stored = sqlx::query_scalar::<_, String>("SELECT sessions::text FROM sessions");
    assert!(!stored.fetch_one(&mut server.sql().await).await.unwrap().contains(&secret));

    visitor.read("/ui/tasks").await;
    let mut copy = visitor.clone();
    assert_eq!(visitor.post("/ui/sign-out", &[]).await.status, 303);
    assert_eq!(copy.get("/ui/tasks").await.status, 303);

    visitor.headers.push(("x-forwarded-proto", "https".to_owned()));
    for elsewhere in ["//example.invalid", "https://example.invalid/ui/", "/ui/..//x", "/ui/\\x", "/ui/tasks?\r\nx: y"]
    {
        let reply = visitor.sign_in(&token, elsewhere).await;
        assert_eq!(reply.headers["location"], "/ui");
        assert!(reply.headers["set-cookie"].to_str().unwrap().ends_with("; Secure"));
    }
    sqlx::query("UPDATE sessions SET expires_at = now()").execute(&mut server.sql().await).await.unwrap();
    assert_eq!(visitor.get("/ui/tasks").await.status, 303);

    let made = server.admin().post("/v1/tokens", json!({"principal": "reviewer"})).await.expect(201);
    let mut visitor = Visitor::signed_in(&server.url, &server.with_token(made["token"].as_str())).await;
    server.admin().delete(&format!("/v1/tokens/{}", made["id"].as_str().unwrap())).await.expect(200);
    assert_eq!(visitor.get("/ui/tasks").await.status, 303);
}

#[tokio::test]
async fn a_form_needs_its_own_token_and_our_origin() {
    let (server, mut visitor) = with_a_deliverable().await;
    let token = server.reviewer().token.unwrap();
    let mut newcomer = Visitor::new(&server.url);
    newcomer.read("/ui/sign-in").await;
    let others = Visitor::signed_in(&server.url, &server.reviewer()).await.csrf;
    for (honest, path, fields) in [
        (&visitor, REVIEW, PASS),
        (&visitor, "/ui/deliverable/exclude?key=PR-1", &[("reason", "None.")]),
        (&visitor, "/ui/sign-out", &[]),
        (&newcomer, "/ui/sign-in", &[("token", token.as_str())]),
    ] {
        for (csrf, header) in [
            ("", None),
            (others.as_str(), None),
            (&honest.csrf, Some(("origin", "http://example.invalid"))),
            (&honest.csrf, Some(("origin", "null"))),
            (&honest.csrf, Some(("sec-fetch-site", "same-site"))),
        ] {
            let mut forged = honest.clone();
            forged.csrf = csrf.to_owned();
            forged.headers.extend(header.map(|(name, value)| (name, value.to_owned())));
            assert_eq!(forged.post(path, fields).await.status, 403, "{path} with {header:?}");
        }
    }
    assert_eq!(counted(&server, "unverified").await, 1);
    visitor.headers.push(("origin", server.url.clone()));
    assert_eq!(visitor.post(REVIEW, PASS).await.status, 303);
    assert_eq!(counted(&server, "loose").await, 1);
}

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed_and_a_good_one_clears_the_queue() {
    let (server, mut visitor) = with_a_deliverable().await;
    let (long, exclude) = ("word ".repeat(5000), "/ui/deliverable/exclude?key=PR-1");
    for (path, fields, kept) in [
        (REVIEW, &[("comment", "Half a thought")][..], "Half a thought"),
        (REVIEW, &[("outcome", "fail"), ("comment", &long)], r#"value="fail" required checked"#),
        (exclude, &[("reason", &long)], &long),
    ] {
        let reply = visitor.post(path, fields).await;
        assert_eq!(reply.status, 422);
        assert!(reply.text().contains(kept) && reply.text().contains(r#"role="alert""#), "{}", reply.text());
    }
    assert!(visitor.read("/ui/queue").await.contains("PR-1"));
    assert_eq!(visitor.post(exclude, &[("reason", "A duplicate.")]).await.status, 303);
    assert_eq!(counted(&server, "excluded").await, 1);
    assert!(!visitor.read("/ui/queue").await.contains("PR-1"));
    assert!(visitor.read("/ui/deliverable?key=PR-1").await.contains("A duplicate."));
}

#[tokio::test]
async fn an_author_sees_only_tasks_and_trials_and_every_page_has_the_policy() {
    let (server, mut reviewer) = with_a_deliverable().await;
    let mut author = Visitor::signed_in(&server.url, &server.author()).await;
    assert_eq!(author.get("/ui").await.headers["location"], "/ui/tasks");
    assert_eq!(author.post(REVIEW, PASS).await.status, 403);
    for (page, expected) in [
        ("sign-in", [200, 200]),
        ("tasks", [200, 200]),
        ("trials?task=&outcome=", [200, 200]),
        ("coverage", [200, 403]),
        ("queue", [200, 403]),
        ("deliverables", [200, 403]),
        ("deliverable?key=PR-1", [200, 403]),
        ("weekly", [200, 403]),
        ("trials?outcome=maybe", [422, 422]),
        ("trials/7", [404, 404]),
        ("task?id=none", [404, 404]),
        ("nowhere", [404, 404]),
    ] {
        for (visitor, status) in [&mut reviewer, &mut author].into_iter().zip(expected) {
            let reply = visitor.get(&format!("/ui/{page}")).await;
            assert_eq!(reply.status, status, "{page}: {}", reply.text());
            assert_eq!(reply.headers["content-type"], "text/html; charset=utf-8");
            let policy = reply.headers["content-security-policy"].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        }
    }
    for (format, ending) in [("json", "json"), ("markdown", "md"), ("html", "html"), ("csv", "csv")] {
        let path = format!("/ui/weekly/download?week=2025-W02&format={format}");
        let saved = format!("attachment; filename=\"proctor-2025-W02.{ending}\"");
        assert_eq!(reviewer.get(&path).await.headers["content-disposition"], saved);
        assert_eq!(author.get(&path).await.status, 403);
    }
}

#[tokio::test]
async fn markup_stays_text_wherever_it_was_put() {
    let server = Server::start().await;
    let mark = |place: &str| format!("\"><x-{place}>");
    let task = fixtures::leap("leap").keys("covers = ['*']").file("prompt.md", mark("prompt"));
    server.seal(&task).await;
    let (agent, key) = (server.principal(&mark("agent"), &["agent"]).await, mark("key"));
    agent.post("/v1/deliverables", json!({"key": key, "kind": mark("kind")})).await.expect(201);
    let source = format!("# {}\ndef is_leap(year):\n    raise ValueError('\"><x-' + 'log>')\n", mark("diff"));
    let body =
        json!({"task": "leap", "files": {"leap.py": source}, "deliverable": key, "labels": {"m": mark("label")}});
    let trial = agent.post("/v1/trials?wait=300", body).await.expect(200);
    let review = json!({"deliverable": key, "outcome": "fail", "comment": mark("comment")});
    server.reviewer().post("/v1/reviews", review).await.expect(201);

    let mut visitor = Visitor::signed_in(&server.url, &server.reviewer()).await;
    let query = |name| serde_urlencoded::to_string([(name, &key)]).unwrap();
    let trial = format!("trials/{}", trial["id"].as_str().unwrap());
    for (page, places) in [
        (trial.as_str(), &["key", "label", "diff", "log", "agent"][..]),
        (&format!("deliverable?{}", query("key")), &["key", "kind", "comment", "agent"]),
        (&format!("trials?{}", query("deliverable")), &["key"]),
        ("deliverables", &["key", "kind"]),
        ("coverage", &["agent"]),
        (&chrono::Utc::now().format("weekly?week=%G-W%V").to_string(), &["agent", "kind"]),
        ("task?id=leap", &["prompt"]),
    ] {
        let html = visitor.read(&format!("/ui/{page}")).await;
        assert!(!html.contains("<x-"), "{page}: {html}");
        for place in places {
            assert!(html.contains(&format!("&#60;x-{place}&#62;")), "{page} does not show the {place}: {html}");
        }
    }
    let html = visitor.read(&format!("/ui/{trial}")).await;
    assert!(html.contains(r#"<span class="removed">-    return leap"#), "{html}");
}

#[tokio::test]
async fn a_large_trial_shows_its_failure_first_and_stays_small() {
    let server = Server::start().await;
    let mut items: Map<_, _> = (0..27_000).map(|item| (format!("item-{item:05}"), json!(item))).collect();
    server.seal(&TaskFolder::new("large", "answer").file("hidden/key.json", json!(items).to_string())).await;
    items["item-26999"] = json!("wrong");
    let trial = server.agent().submit("large", &answer(json!(items))).await;

    let mut visitor = Visitor::signed_in(&server.url, &server.author()).await;
    let html = visitor.read(&format!("/ui/trials/{}", trial["id"].as_str().unwrap())).await;
    let (submission, tests) = html.split_once(r#"id="tests""#).unwrap();
    assert!(submission.contains("too long to show") && submission.contains("The first 200 of 27,000"));
    assert!(tests.split_once("item-").unwrap().1.starts_with("26999"));
    assert!(html.len() < 400_000 && visitor.read("/ui/task?id=large").await.len() < 100_000);
    assert!(server.reviewer().list("/v1/reads").await.iter().any(|read| read["what"] == "submission"));
}

#[tokio::test]
async fn bidirectional_controls_are_shown_as_escapes_and_forms_still_send_them() {
    let server = Server::start().await;
    server.seal(&fixtures::quiz("quiz")).await;
    let text = "a\u{202e}b\u{2066}c value=\"\u{200f}";
    let trial =
        server.agent().submit("quiz", &answer(json!({"moons": text})).with("labels", json!({"note": text}))).await;
    let mut visitor = Visitor::signed_in(&server.url, &server.reviewer()).await;
    let html = visitor.read(&format!("/ui/trials/{}", trial["id"].as_str().unwrap())).await;
    assert!(!html.contains(['\u{202e}', '\u{2066}', '\u{200f}']), "{html}");
    assert_eq!(html.matches(r"a\u{202e}b\u{2066}c").count(), 2, "{html}");
    assert!(visitor.read("/ui/trials?task=a%E2%80%AEb").await.contains("value=\"a\u{202e}b\""));
}
