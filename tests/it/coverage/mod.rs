//! Coverage says how much work somebody else checked, and an agent cannot raise it.

pub mod weekly;
pub mod weekly_support;

use serde_json::{Value, json};

use crate::harness::{Server, aborted, archive, files, fixtures::*, patch, run_examples, tar_gz};

const HEADLINE: [&str; 7] = ["closed", "excluded", "eligible", "strict", "loose", "self_only", "unverified"];

async fn counts<const N: usize>(server: &Server, query: &str, names: [&str; N]) -> [u64; N] {
    let coverage = server.reviewer().get(&format!("/v1/coverage?{query}")).await.expect(200);
    names.map(|name| coverage[name].as_u64().unwrap())
}

async fn register(server: &Server, deliverables: Value) {
    server.reviewer().post("/v1/deliverables", deliverables).await.expect(201);
}

fn work(key: &str) -> Value {
    json!({"key": key, "agent": "agent", "kind": "fix", "closed_at": "2026-10-01T12:00:00Z"})
}

fn with(mut object: Value, field: &str, value: impl Into<Value>) -> Value {
    object[field] = value.into();
    object
}

fn review(key: &str, outcome: &str) -> Value {
    json!({"deliverable": key, "outcome": outcome, "comment": "Read the diff."})
}

#[tokio::test]
async fn one_strict_and_six_loose_of_1079_and_no_agent_can_raise_that() {
    let server = Server::start().await;
    let (agent, reviewer) = (server.agent(), server.reviewer());
    register(&server, (1..=1079).map(|n| work(&format!("PR-{n}"))).collect()).await;
    server.seal(&leap("leap").keys("covers = ['PR-*']")).await;
    agent.submit("leap", &leap_right().with("deliverable", "PR-1")).await;
    for n in 2..=7 {
        reviewer.post("/v1/reviews", review(&format!("PR-{n}"), "pass")).await.expect(201);
    }
    assert_eq!(counts(&server, "", HEADLINE).await, [1079, 0, 1079, 1, 6, 0, 1072]);
    let rate = &reviewer.get("/v1/coverage").await.json["rates"]["strict"];
    assert_eq!((&rate["numerator"], &rate["denominator"]), (&json!(1), &json!(1079)));
    assert!((rate["interval"][1].as_f64().unwrap() - 0.005231).abs() < 1e-6);

    agent.post("/v1/reviews", review("PR-8", "pass")).await.expect_problem(403, "reviewer");
    agent.post("/v1/deliverables/PR-8/exclusions", json!({"reason": "hard"})).await.expect_problem(403, "reviewer");
    agent.upload("/v1/imports", "text/csv", "key,agent\n").await.expect_problem(403, "reviewer");
    agent.post("/v1/deliverables", work("PR-old")).await.expect_problem(422, "closed_at");
    agent.post("/v1/deliverables", json!({"key": "PR-x", "agent": "rival"})).await.expect_problem(403, "own work");
    agent
        .post("/v1/deliverables", json!({"key": "PR-8", "kind": "fix", "claim": "pass"}))
        .await
        .expect_problem(409, "claim");
    server.seal(&quiz("easy")).await;
    agent.try_submit("easy", &quiz_right().with("deliverable", "PR-8")).await.expect_problem(422, "covers");
    agent.submit("easy", &quiz_right()).await;
    agent.submit("leap", &leap_right().with("deliverable", "PR-1")).await;
    agent.submit("leap", &aborted("no budget").with("deliverable", "PR-8")).await;
    agent.try_submit("leap", &leap_right().with("class", "strict")).await.expect_problem(422, "class");
    server.seal(&quiz("covering").keys("covers = ['PR-*']")).await;
    for other in [server.principal("rival", &["agent"]).await, server.author()] {
        other.submit("covering", &quiz_right().with("deliverable", "PR-8")).await;
    }
    assert_eq!(counts(&server, "", HEADLINE).await, [1079, 0, 1079, 1, 6, 0, 1072]);
}

#[tokio::test]
async fn each_deliverable_counts_once_in_its_best_class_and_every_count_lists_them() {
    let server = Server::start().await;
    let (agent, reviewer) = (server.agent(), server.reviewer());
    server.seal(&quiz("quiz").keys("covers = ['*']")).await;
    server.seal(&quiz("bad").keys("covers = ['*']")).await;
    let on = |key: &str, right| if right { quiz_right() } else { quiz_wrong() }.with("deliverable", key);
    let hash = agent.submit("quiz", &on("pinned", true)).await["verdict"]["provenance"]["submission_hash"].clone();
    let mut all = Vec::from(["regressed", "reviewed", "revoked", "excluded", "bare"].map(work));
    all.push(with(work("claimed"), "claim", "pass"));
    all.push(with(with(work("boast"), "claim", "pass"), "labels", json!({"team": "a&b"})));
    all.extend(["pinned", "swapped"].map(|key| with(work(key), "submission_hash", hash.clone())));
    all.push(with(work("reviewer's own"), "agent", "reviewer"));
    register(&server, all.into()).await;
    agent.post("/v1/deliverables", json!({"key": "own"})).await.expect(201);
    agent.post("/v1/deliverables", json!({"key": "own"})).await.expect(200);
    for (key, right) in
        [("regressed", true), ("regressed", false), ("boast", false), ("swapped", false), ("excluded", true)]
    {
        agent.submit("quiz", &on(key, right)).await;
    }
    agent.submit("bad", &on("revoked", true)).await;
    reviewer.submit("quiz", &on("reviewer's own", true)).await;
    reviewer.post("/v1/reviews", review("reviewer's own", "pass")).await.expect_problem(403, "own work");
    for body in
        [review("regressed", "pass"), review("reviewed", "pass"), with(review("reviewed", "fail"), "model", "m1")]
    {
        reviewer.post("/v1/reviews", body).await.expect(201);
    }
    let before = reviewer.get("/v1/coverage").await;
    reviewer.post("/v1/deliverables/excluded/exclusions", json!({"reason": "a duplicate"})).await.expect(201);
    server.author().post("/v1/tasks/bad/revocations", json!({"reason": "the key leaked"})).await.expect(201);

    let coverage = reviewer.get("/v1/coverage?group_by=label:team").await.expect(200);
    let behind = async |tally: &Value, count: &str| {
        let items = reviewer.list(&format!("{}&count={count}&limit=3", tally["deliverables"].as_str().unwrap())).await;
        assert_eq!(tally[count], items.len(), "{count}");
        let mut keys: Vec<_> = items.iter().map(|item| item["key"].as_str().unwrap().to_owned()).collect();
        keys.sort();
        keys.join(" ")
    };
    for (count, keys) in [
        ("excluded", "excluded"),
        ("strict", "boast pinned regressed"),
        ("strict_no_code_fail", "boast regressed"),
        ("fix_proven", "pinned"),
        ("loose_fail", "reviewed"),
        ("loose_by_model", "reviewed"),
        ("self_only", "claimed reviewer's own"),
        ("unverified", "bare own revoked swapped"),
        ("contradicted", "boast"),
        ("self_registered", "own reviewer's own"),
        ("revoked", "revoked"),
        ("passed", "pinned"),
        ("failed_tests", "boast regressed"),
        ("failed_review", "reviewed"),
        ("needs_review", "bare boast claimed own regressed reviewer's own revoked swapped"),
    ] {
        assert_eq!(behind(&coverage, count).await, keys, "{count}");
    }
    for count in coverage["definitions"].as_object().unwrap().keys().filter(|name| *name != "interval") {
        behind(&coverage, count).await;
    }
    assert_eq!(behind(&coverage["groups"][0], "strict").await, "boast");
    assert_eq!(behind(&coverage["groups"][1], "strict").await, "pinned regressed");
    let again = reviewer.get(&format!("/v1/coverage?as_of={}", before.json["as_of"].as_str().unwrap())).await;
    assert_eq!((&again.json["strict"], again.body), (&json!(5), before.body));
}

#[tokio::test]
async fn looking_at_a_deliverables_change_does_not_open_a_held_out_trial() {
    let server = Server::start().await;
    for (key, slice) in [("open", "seen"), ("secret", "held_out")] {
        server.seal(&quiz(key).keys(&format!("covers = ['*']\nslice = '{slice}'"))).await;
        server.agent().enqueue(key, &quiz_right().with("deliverable", key)).await;
        register(&server, work(key)).await;
        let item = server.reviewer().get(&format!("/v1/deliverables/{key}/change")).await.expect(200);
        assert_eq!(item["trial"].is_null(), slice == "held_out", "{item:#}");
    }
}

#[tokio::test]
async fn a_window_is_half_open_in_the_services_zone_and_an_empty_one_is_undefined() {
    let server = Server::builder().flags("--time-zone Europe/Berlin").start().await;
    let times = ["2026-12-27T22:59:59.999999Z", "2026-12-27T23:00:00Z", "2027-01-03 23:59", "2027-01-04"];
    register(&server, times.iter().map(|at| with(work(at), "closed_at", *at)).collect()).await;
    for query in
        ["week=2026-W53", "from=2026-12-28&to=2027-01-04", "from=2026-12-28T00:00:00+01:00&to=2027-01-03T23:00:00Z"]
    {
        assert_eq!(counts(&server, query, ["closed"]).await, [2], "{query}");
    }
    let weeks = server.reviewer().get("/v1/coverage?group_by=week").await.expect(200);
    let weeks: Vec<_> =
        weeks["groups"].as_array().unwrap().iter().map(|week| json!([week["key"], week["closed"]])).collect();
    assert_eq!(Value::from(weeks), json!([["2026-W52", 1], ["2026-W53", 2], ["2027-W01", 1]]));
    let empty = server.reviewer().get("/v1/coverage?agent=nobody").await.expect(200);
    assert_eq!(empty["rates"]["strict"], json!({"numerator": 0, "denominator": 0, "rate": null, "interval": null}));
    let printed = server.cli("reviewer", &["coverage", "--agent", "nobody"]).await.stdout;
    assert!(String::from_utf8_lossy(&printed).contains("undefined"));
    for (query, field) in
        [("as_of=2999-01-01", "as_of"), ("from=soon", "from"), ("from=2026-02-01&to=2026-01-01", "to")]
    {
        server.reviewer().get(&format!("/v1/coverage?{query}")).await.expect_problem(422, field);
    }
}

#[tokio::test]
async fn one_as_of_gives_the_same_bytes_while_others_write() {
    let server = Server::start().await;
    let reviewer = server.reviewer();
    let write = async |writer: usize| {
        for n in 0..15 {
            let key = format!("{writer}-{n}");
            register(&server, work(&key)).await;
            reviewer.post("/v1/reviews", review(&key, "pass")).await.expect(201);
        }
    };
    let read = async {
        let mut answers = Vec::new();
        for _ in 0..25 {
            answers.push(reviewer.get("/v1/coverage?group_by=agent").await);
        }
        answers
    };
    let (_, answers) = tokio::join!(futures_util::future::join_all((0..4).map(write)), read);
    assert_ne!(answers[0].json["ledger_seq"], answers[24].json["ledger_seq"]);
    for first in answers {
        let again =
            reviewer.get(&format!("/v1/coverage?group_by=agent&as_of={}", first.json["as_of"].as_str().unwrap())).await;
        assert_eq!(again.text(), first.text());
    }
}

#[tokio::test]
async fn a_standing_suite_grades_the_whole_tree_of_a_moving_repository() {
    let server = Server::start().await;
    let suite = leap("suite").keys("noop_passes = true\ncovers = ['PR-*']").without("reference/leap.py");
    server.seal(&suite.file("workspace/leap.py", LEAP_FIX).file("wrong/old/leap.py", LEAP_BUG)).await;
    let moved = [("leap.py", "from rules.years import is_leap\n"), ("rules/years.py", LEAP_FIX)];
    let trees =
        [moved.to_vec(), vec![moved[0], ("rules/years.py", LEAP_BUG)], [&moved[..], &[("conftest.py", "")]].concat()];
    for (n, tree) in trees.into_iter().enumerate() {
        let key = format!("PR-{n}");
        let trial = server.agent().submit("suite", &archive(tar_gz(tree)).with("deliverable", &*key)).await;
        let hash = trial["verdict"]["provenance"]["submission_hash"].as_str().unwrap();
        assert!(trial["not_counted"].as_str().unwrap().ends_with(hash), "{trial:#}");
        register(&server, with(work(&key), "submission_hash", hash)).await;
    }
    let untouched = [("leap.py", LEAP_FIX)];
    for (key, submission, is_tied, why) in [
        ("PR-untied", archive(tar_gz(moved)), false, "standing suite"),
        ("PR-untouched", archive(tar_gz(untouched)), true, "no test reaches"),
        ("PR-readme", files(&[("README.md", "Done.")]), true, "no test reaches"),
        ("PR-prose", patch("All done."), true, ""),
    ] {
        let trial = server.agent().submit("suite", &submission.with("deliverable", key)).await;
        assert!(trial["not_counted"].as_str().unwrap().contains(why), "{trial:#}");
        let hash = is_tied.then(|| trial["verdict"]["provenance"]["submission_hash"].clone());
        register(&server, with(work(key), "submission_hash", hash)).await;
    }
    let names = ["strict", "nothing_broke", "fix_proven", "strict_shared_fail", "tree_differs"];
    assert_eq!(counts(&server, "", names).await, [3, 2, 0, 1, 1]);
}

#[tokio::test]
async fn an_import_is_whole_or_nothing_is_shown_apart_and_can_be_repeated() {
    let server = Server::start().await;
    let import = async |file: String| server.reviewer().upload("/v1/imports", "text/csv", file).await;
    let file = "\u{feff}Key;Agent;Closed At;Class;Outcome;Team;Excluded\r\n\r\n\
        a;bot;01/10/2026;loose;pass;x;\r\na;bot;01/10/2026;Strict;FAIL;x;\r\nb;bot;13/10/2026 09:00;;;y;\r\nc;bot;2026-10-14;;;;spam\r\n";
    for (row, status, named) in [
        ("d;bot;yesterday", 422, "line 7: `closed_at`"),
        ("d;bot;2026-10-01;strict", 422, "line 7: `class`"),
        ("d;reviewer;2026-10-01;strict;pass", 403, "line 7: this is reviewer's own"),
        ("b;other;13/10/2026 09:00", 409, "line 7: b is already registered with another `agent`"),
    ] {
        import(format!("{file}{row}")).await.expect_problem(status, named);
    }
    assert_eq!(counts(&server, "", ["closed"]).await, [0]);
    let added = import(file.to_owned()).await.expect(201);
    assert_eq!(added, json!({"deliverables": 3, "already_registered": 0, "verdicts": 2, "exclusions": 1}));
    let again = r#"{"key": "a", "agent": "bot", "closed_at": "2026-10-01", "class": "loose", "outcome": "pass"}"#;
    assert_eq!(import(again.to_owned()).await.expect(200)["verdicts"], 0);
    let names = ["closed", "excluded", "strict", "strict_imported_fail", "imported", "fix_proven", "unverified"];
    assert_eq!(counts(&server, "", names).await, [3, 1, 1, 1, 1, 0, 1]);
    assert_eq!(counts(&server, "label=Team=x&week=2026-W40", ["closed"]).await, [1]);
}

#[tokio::test]
async fn an_agent_sees_only_the_annotations_that_it_wrote() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let path = format!("/v1/trials/{}/annotations", server.agent().enqueue("quiz", &quiz_wrong()).await);
    server.reviewer().post(&path, json!({"comment": IN_KEY})).await.expect(201);
    server.agent().post(&path, json!({"primary_failure": "F04"})).await.expect(201);
    server.principal("rival", &["agent"]).await.post(&path, json!({"comment": "x"})).await.expect_problem(404, "trial");
    let authors = |items: Vec<Value>| items.iter().map(|item| item["author"].clone()).collect::<Vec<_>>();
    assert_eq!(authors(server.agent().list(&path).await), ["agent"]);
    assert_eq!(authors(server.reviewer().list(&path).await), ["reviewer", "agent"]);
}

#[tokio::test]
async fn the_examples_of_the_coverage_page_run() {
    assert!(!run_examples(&Server::start().await, "docs/coverage.md").await.is_empty());
}

#[tokio::test]
async fn weeks_follow_summer_time_in_a_zone_whose_name_is_also_an_abbreviation() {
    let server = Server::builder().flags("--time-zone CET").start().await;
    let times = ["2026-07-05T21:59:59Z", "2026-07-05T22:00:00Z", "2026-07-05T22:30:00Z", "2026-01-04T22:30:00Z"];
    register(&server, times.iter().map(|at| with(work(at), "closed_at", *at)).collect()).await;
    let groups = async |query: &str| {
        let coverage = server.reviewer().get(&format!("/v1/coverage?group_by=week&{query}")).await.expect(200);
        Value::from_iter(coverage["groups"].as_array().unwrap().iter().map(|week| json!([week["key"], week["closed"]])))
    };
    assert_eq!(groups("").await, json!([["2026-W01", 1], ["2026-W27", 1], ["2026-W28", 2]]));
    assert_eq!(groups("week=2026-W28").await, json!([["2026-W28", 2]]));
    assert_eq!(groups("week=2026-W30").await, json!([]));
}
