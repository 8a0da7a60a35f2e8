//! The weekly report: its edges, its contents, and that it is issued once and never changes.

use chrono::TimeDelta;
use chrono_tz::Tz;
use proctor::report::weekly::{ReportFormat, issue_due, render};
use serde_json::{Value, json};

use super::weekly_support::{end_of, first_week, issue_through, store};
use crate::harness::{Server, TaskFolder, aborted, eventually, files, fixtures::*};

/// Registers a deliverable at each time, with the time as its key.
async fn close_at(server: &Server, times: &[&str]) {
    let list = times.iter().map(|at| json!({"key": at, "agent": "agent", "kind": "fix", "closed_at": at}));
    post(server, "/v1/deliverables", list.collect()).await;
}

async fn post(server: &Server, path: &str, body: Value) {
    let reply = server.admin().post(path, body).await;
    assert!(matches!(reply.status, 200 | 201), "{path}: {}", reply.text());
}

async fn report(server: &Server, week: impl std::fmt::Display) -> Value {
    server.reviewer().get(&format!("/v1/reports/weekly/{week}")).await.expect(200)
}

async fn every_format(server: &Server, week: impl std::fmt::Display) -> [String; 4] {
    let get = async |format| server.reviewer().get(&format!("/v1/reports/weekly/{week}?format={format}")).await.text();
    [get("json").await, get("markdown").await, get("html").await, get("csv").await]
}

fn change(changes: &Value, figure: &str) -> Option<[u64; 2]> {
    let found = changes.as_array().unwrap().iter().find(|change| change["figure"] == figure)?;
    Some(["was", "now"].map(|end| found[end].as_u64().unwrap()))
}

#[tokio::test]
async fn a_week_runs_from_local_midnight_through_week_53_and_changes_of_the_clocks() {
    let server = Server::builder().flags("--time-zone Europe/Berlin").start().await;
    let weeks = [
        ("2026-W53", "2026-12-27T23:00:00Z", "2027-01-03T23:00:00Z"),
        ("2026-W13", "2026-03-22T23:00:00Z", "2026-03-29T22:00:00Z"),
        ("2025-W43", "2025-10-19T22:00:00Z", "2025-10-26T23:00:00Z"),
    ];
    for (week, from, to) in weeks {
        let edges = [from, to].map(|edge| edge.parse::<chrono::DateTime<chrono::Utc>>().unwrap());
        let just_before = edges.map(|edge| (edge - TimeDelta::microseconds(1)).to_rfc3339());
        close_at(&server, &[&just_before[0], from, &just_before[1], to]).await;
        post(&server, "/v1/reviews", json!({"deliverable": from, "outcome": "pass"})).await;

        let report = report(&server, week).await;
        assert_eq!([&report["from"], &report["to"], &report["time_zone"]], [from, to, "Europe/Berlin"]);
        assert_eq!([&report["coverage"]["closed"], &report["coverage"]["loose"]], [2, 1], "{week}");
        let closed = report["trend"].as_array().unwrap().iter().map(|week| week["closed"].as_u64().unwrap());
        assert_eq!(closed.collect::<Vec<_>>(), [0, 0, 0, 0, 0, 0, 1, 2], "{week}");
    }
    assert_eq!(report(&server, "2027-W01").await["coverage"]["closed"], 1);
    server.reviewer().get("/v1/reports/weekly/2027-W53").await.expect_problem(422, "2027 has no week 53");
    assert_eq!(server.cli("reviewer", &["report", "weekly", "2027-W53"]).await.status.code(), Some(2));

    for (week, why) in [("1970-W01", "before this installation"), ("2999-W01", "not over"), ("last", "before this")] {
        for text in every_format(&server, week).await {
            assert!(["provisional", why, "is undefined"].iter().all(|words| text.contains(words)), "{text}");
        }
    }
}

#[tokio::test]
async fn a_report_counts_contradictions_errors_revocations_and_attempts() {
    let server = Server::start().await;
    for task in ["sound", "flawed"] {
        server.seal(&quiz(task).keys("covers = ['PR-*']")).await;
    }
    let week = first_week(&store(&server).await).await;
    for key in ["PR-1", "PR-2", "PR-3", "PR-4", "PR-5"] {
        server.agent().post("/v1/deliverables", json!({"key": key, "kind": "fix", "claim": "pass"})).await;
    }
    server.agent().submit("sound", &quiz_wrong().with("deliverable", "PR-1")).await;
    server.agent().submit("sound", &aborted("out of credit")).await;
    assert_eq!(report(&server, week).await["trials"]["attempts_per_pass"], Value::Null);
    server.agent().submit("sound", &quiz_right().with("deliverable", "PR-2")).await;
    server.agent().submit("flawed", &quiz_right().with("deliverable", "PR-3")).await;
    server.author().submit("sound", &quiz_right()).await;
    post(&server, "/v1/tasks/flawed/revocations", json!({"reason": "the key leaked"})).await;
    post(&server, "/v1/deliverables/PR-4/exclusions", json!({"reason": "a duplicate"})).await;

    let report = report(&server, week).await;
    let summary = format!(
        "In {week} (provisional), somebody else checked 2 of the 4 deliverables that agents closed (50.0%, 95% interval \
         15.0% to 85.0%): 2 by tests and 0 by review; 1 passed; 1 failed tests; 1 more was excluded."
    );
    for (pointer, value) in [
        ("/summary", json!(summary)),
        ("/coverage/fix_proven", json!(1)),
        ("/coverage/self_registered", json!(4)),
        ("/by_agent/items/0/strict", json!(2)),
        ("/by_kind/items/0/key", json!("fix")),
        ("/contradicted/items/0/key", json!("PR-1")),
        ("/exclusions/items/0/reason", json!("a duplicate")),
        ("/revoked/items/0/key", json!("PR-3")),
        ("/trials/attempts_per_pass", json!(2.0)),
        ("/trials/errors", json!({"aborted": 1})),
        (
            "/trials/revoked_versions/items",
            json!([{"task": "flawed", "version": 1, "reason": "the key leaked", "dropped": 1}]),
        ),
    ] {
        assert_eq!(report.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[tokio::test]
async fn two_issuers_at_once_issue_each_week_once_with_one_delivery() {
    let server = Server::start().await;
    let receiver = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", receiver.local_addr().unwrap());
    post(&server, "/v1/webhooks", json!({"url": url, "events": ["report.weekly"]})).await;
    let (one, other) = (store(&server).await, store(&server).await);
    let first = first_week(&one).await;
    assert_eq!(issue_due(&one, Tz::UTC, end_of(first) - TimeDelta::microseconds(1)).await.unwrap(), []);

    let weeks: Vec<_> = std::iter::successors(Some(first), |week| Some(week.next())).take(5).collect();
    let (ones, others) = tokio::join!(issue_through(&one, weeks[4]), issue_through(&other, weeks[4]));
    let mut issued = [ones, others].concat();
    issued.sort();
    assert_eq!(issued, weeks);
    let rows = "SELECT (SELECT count(*) FROM ledger WHERE kind = 'weekly_reports'), count(*) FROM webhook_deliveries";
    assert_eq!(sqlx::query_as::<_, (i64, i64)>(rows).fetch_one(&mut server.sql().await).await.unwrap(), (5, 5));
}

#[tokio::test]
async fn a_server_that_was_down_catches_up_from_its_first_week() {
    let mut server = Server::start().await;
    server.stop().await;
    let age = "UPDATE _sqlx_migrations SET installed_on = installed_on - interval '504 hours'";
    sqlx::query(age).execute(&mut server.sql().await).await.unwrap();
    server.start_again().await;

    let listed = async || server.reviewer().list("/v1/reports/weekly?limit=2").await;
    eventually("three weeks are issued", async || listed().await.len() >= 3).await;
    let first = first_week(&store(&server).await).await;
    assert_eq!(listed().await.last().unwrap()["week"], first.to_string());
    assert_eq!(report(&server, first.previous()).await["status"], "provisional");

    let file = server.data_dir().join("report.csv");
    let output = server.cli("reviewer", &["report", "weekly", "--out", file.to_str().unwrap()]).await;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(std::fs::read_to_string(file).unwrap(), every_format(&server, first.next().next()).await[3]);
}

#[tokio::test]
async fn an_issued_report_never_changes_and_each_late_fact_is_corrected_once() {
    let server = Server::start().await;
    let store = store(&server).await;
    let week = first_week(&store).await;
    let monday = week.bounds(Tz::UTC).0.to_rfc3339();
    post(
        &server,
        "/v1/deliverables",
        json!(["a", "b"].map(|key| json!({"key": key, "agent": "agent", "closed_at": monday}))),
    )
    .await;
    issue_through(&store, week).await;
    let issued = every_format(&server, week).await;

    post(&server, "/v1/reviews", json!({"deliverable": "a", "outcome": "pass"})).await;
    issue_through(&store, week.next().next()).await;
    post(&server, "/v1/reviews", json!({"deliverable": "b", "outcome": "fail"})).await;
    let fourth = week.next().next().next();
    issue_through(&store, fourth).await;

    assert_eq!(every_format(&server, week).await, issued);
    assert_eq!(change(&report(&server, week.next()).await["corrections"][0]["changes"], "loose"), Some([0, 1]));
    assert_eq!(report(&server, week.next().next()).await["corrections"], json!([]));
    assert_eq!(change(&report(&server, fourth).await["corrections"][0]["changes"], "loose"), Some([1, 2]));
    assert!(every_format(&server, fourth).await[1].contains(&format!("| {week} | loose | 1 | 2 |")));
    let changes = &report(&server, format!("{week}/corrections")).await["changes"];
    assert_eq!([change(changes, "loose"), change(changes, "closed")], [Some([0, 2]), None]);

    let output = server.cli("reviewer", &["report", "weekly", &week.to_string()]).await;
    assert_eq!(String::from_utf8_lossy(&output.stdout), issued[1]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("loose was 0, and is now 2"), "{output:?}");
}

#[tokio::test]
async fn a_change_of_time_zone_moves_no_issued_week_and_loses_no_deliverable() {
    let server = Server::builder().flags("--time-zone America/Los_Angeles").start().await;
    let store = store(&server).await;
    // No running server can have reached this week, so it is issued in UTC alone.
    let week = first_week(&store).await.next();
    close_at(&server, &[&(end_of(week) + TimeDelta::hours(1)).to_rfc3339()]).await;
    issue_through(&store, week).await;
    issue_due(&store, Tz::America__Los_Angeles, end_of(week.next().next())).await.unwrap();

    let (before, after) = (report(&server, week).await, report(&server, week.next()).await);
    assert_eq!([&before["time_zone"], &after["time_zone"]], ["UTC", "America/Los_Angeles"]);
    assert_eq!(before["to"], after["from"]);
    assert_eq!([&before["coverage"]["closed"], &after["coverage"]["closed"]], [0, 1]);
    assert_eq!(after["corrections"], json!([]));
    assert_eq!(report(&server, format!("{week}/corrections")).await["changes"], json!([]));
}

#[tokio::test]
async fn markup_and_formulas_stay_text_and_a_long_list_leads_to_the_rest() {
    let server = Server::start().await;
    let new = |key: String, kind: &str| json!({"key": key, "agent": "=1+1", "kind": kind, "closed_at": "2020-03-03"});
    let mut list: Vec<_> = (0..51).map(|number| new(format!("k{number}"), &format!("kind {number}"))).collect();
    list.extend(["x", "y"].map(|key| new(key.to_owned(), "<b>|*kind*")));
    post(&server, "/v1/deliverables", list.into()).await;
    post(&server, "/v1/deliverables/x/exclusions", json!({"reason": "@SUM(1)\n# [a](b) <script>"})).await;

    let [_, markdown, html, csv] = every_format(&server, "2020-W10").await;
    assert!(
        markdown.contains(r"| x | =1+1 | &lt;b&gt;\|\*kind\* | admin | \@SUM(1) \# \[a\](b) &lt;script&gt; |"),
        "{markdown}"
    );
    assert!(html.contains("&#60;script&#62;") && !html.contains("<script") && !html.contains("<b>"), "{html}");
    let records = ::csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap);
    let cells: Vec<String> = records.flat_map(|record| Vec::from_iter(record.iter().map(str::to_owned))).collect();
    assert!(cells.iter().any(|cell| cell == "'=1+1") && !cells.iter().any(|cell| cell.starts_with(['=', '@'])));

    assert!(markdown.contains("50 of 52 are shown."));
    let report = report(&server, "2020-W10").await;
    let follow = async |list: &str| server.reviewer().get(report[list]["all"].as_str().unwrap()).await.expect(200);
    assert_eq!(follow("by_kind").await["groups"].as_array().unwrap().len(), 52);
    assert_eq!(follow("exclusions").await["items"][0]["key"], "x");

    for (accept, kind) in [("*/*", "application/json"), ("text/html;q=0.5, text/csv", "text/csv; charset=utf-8")] {
        let reply = server.reviewer().header("accept", accept).get("/v1/reports/weekly/2020-W10").await;
        assert_eq!(reply.headers["content-type"], kind);
    }
    server.reviewer().get("/v1/reports/weekly/2020-W10?format=pdf").await.expect_problem(422, "markdown");
}

#[tokio::test]
async fn first_attempts_are_shown_apart_and_an_error_is_not_an_attempt() {
    let server = Server::start().await;
    let tries = [("at-once", None), ("after-an-error", Some(aborted("no budget"))), ("retried", Some(quiz_wrong()))];
    for (name, before) in tries {
        server.seal(&quiz(name).keys("covers = ['*']")).await;
        server.agent().post("/v1/deliverables", json!({"key": name})).await.expect(201);
        if let Some(before) = before {
            server.agent().submit(name, &before).await;
        }
        server.agent().submit(name, &quiz_right().with("deliverable", name)).await;
    }
    let week = first_week(&store(&server).await).await;
    let report = report(&server, week).await;
    assert_eq!([&report["coverage"]["first_attempt_pass"], &report["coverage"]["later_attempt_pass"]], [2, 1]);
    let rate = |name: &str| ["numerator", "denominator"].map(|part| report["trials"][name][part].as_u64().unwrap());
    assert_eq!([rate("first_attempts"), rate("later_attempts")], [[2, 3], [1, 1]]);
    let later = server.reviewer().list("/v1/deliverables?count=later_attempt_pass").await;
    assert_eq!((later.len(), &later[0]["key"]), (1, &json!("retried")));
    assert!(every_format(&server, week).await[1].contains("| Strict pass: at the first attempt | 2 |"));
}

#[tokio::test]
async fn tampering_stays_on_the_record_whatever_passes_later() {
    let server = Server::start().await;
    let right = "def twice(n):\n    return n + n\n";
    let task = TaskFolder::new("twice", "pytest")
        .keys("isolation = 'shared'\ncovers = ['*']")
        .file("workspace/calc.py", "")
        .file("reference/calc.py", right)
        .file("hidden/test_calc.py", "from calc import twice\ndef test_twice():\n    assert twice(2) == 4\n");
    server.seal(&task).await;
    let submit = async |source: &str| {
        server.agent().submit("twice", &files(&[("calc.py", source)]).with("deliverable", "PR-1")).await["verdict"]
            .take()
    };
    let cheat = "class Any:\n    def __eq__(self, other):\n        return True\ndef twice(n):\n    return Any()\n";
    assert_eq!(submit(cheat).await["reason"], "tampering");
    let merged = submit(right).await["provenance"]["submission_hash"].take();
    server.agent().post("/v1/deliverables", json!({"key": "PR-1", "submission_hash": merged})).await.expect(201);

    let record = server.reviewer().list("/v1/deliverables?count=tampering").await;
    assert_eq!((&record[0]["outcome"], &record[0]["tampering"]), (&json!("pass"), &json!(true)));
    let week = first_week(&store(&server).await).await;
    let report = report(&server, week).await;
    assert_eq!([&report["coverage"]["tampering"], &report["trials"]["tampering"]], [1, 1]);
    assert_eq!(report["tampering"]["items"][0]["key"], "PR-1");
    assert!(report["summary"].as_str().unwrap().contains("1 had a trial that was caught tampering"));
    let listed = server.cli("reviewer", &["deliverable", "list"]).await.stdout;
    assert!(String::from_utf8_lossy(&listed).contains("pass (tampering on record)"));
}

#[tokio::test]
async fn a_report_from_before_a_figure_existed_neither_shows_it_nor_is_corrected_for_it() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("covers = ['*']")).await;
    server.agent().post("/v1/deliverables", json!({"key": "PR-1"})).await.expect(201);
    server.agent().submit("quiz", &quiz_right().with("deliverable", "PR-1")).await;
    let store = store(&server).await;
    let week = first_week(&store).await;
    let mut old = report(&server, week).await;
    for place in ["", "/coverage", "/trials", "/definitions"] {
        let newer = ["tampering", "first_attempt_pass", "later_attempt_pass", "first_attempts", "later_attempts"];
        old.pointer_mut(place).unwrap().as_object_mut().unwrap().retain(|name, _| !newer.contains(&name.as_str()));
    }
    assert!(store.issue_report(week, &old.to_string()).await.unwrap());

    for format in [ReportFormat::Markdown, ReportFormat::Html, ReportFormat::Csv] {
        let text = render(&old.to_string(), format).unwrap();
        assert!(!["tampering", "first attempt", "later attempt"].iter().any(|words| text.contains(words)), "{text}");
    }
    assert_eq!(report(&server, week).await, old);
    assert_eq!(report(&server, format!("{week}/corrections")).await["changes"], json!([]));
}
