//! Trial records, annotations and the export of trials.

use serde_json::{Value, json};

use crate::harness::{Server, Visitor, fixtures::*, run_examples};

#[tokio::test]
async fn a_bad_record_is_refused_by_field_and_spends_no_attempt() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("max_attempts = 1")).await;
    for (record, field) in [
        (json!({"cost_usd": -1}), "cost_usd"),
        (json!({"api_cost_usd": "0.5"}), "api_cost_usd"),
        (json!({"api_cost_usd": 1, "cost_usd": 2}), "cost_usd"),
        (json!({"tokens": 1.5}), "tokens"),
        (json!({"novelty_distance": "close"}), "novelty_distance"),
        (json!({"intervention_fired": "yes"}), "intervention_fired"),
        (json!({"scores": {"recall": "high"}}), "scores"),
        (json!({"tools_used": "grep"}), "tools_used"),
        (json!({"lesson_available_at": "soon"}), "lesson_available_at"),
        (json!({"failure_class": "F13"}), "primary_failure"),
        (json!({"secondary_failures": ["F01", "F02", "F03"]}), "secondary_failures"),
        (json!({"secondary_failures": ["wrong_rootcause"]}), "secondary_failures"),
    ] {
        let problem = server.agent().try_submit("quiz", &quiz_right().with("record", record)).await.expect(422);
        assert_eq!(problem["field"], format!("record.{field}"), "{problem}");
    }
    let record = json!({"family": "a", "api_cost_usd": 0.5, "cost_usd": null, "failure_class": "F04", "mine": [1],
        "secondary_failures": ["premature_patch"], "hidden_success": true});
    let trial = server.agent().submit("quiz", &quiz_wrong().with("record", record)).await;
    let stored = json!({"family_id": "a", "cost_usd": 0.5, "primary_failure": "F04", "mine": [1],
        "secondary_failures": ["premature_patch"], "passed": true});
    assert_eq!([&trial["record"], &trial["verdict"]["outcome"]], [&stored, &json!("fail")]);
}

#[tokio::test]
async fn annotations_show_on_the_trial_its_page_and_the_export_but_not_to_the_agent() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("slice = 'held_out'")).await;
    let id = server.agent().enqueue("quiz", &quiz_wrong().with("record", json!({"passed": true}))).await;
    server.author().finished(&id).await;
    server.expect_cli(&["trial", "annotate", &id, "--cause", "wrong_rootcause"], 2, "`wrong_root_cause`").await;
    let path = format!("/v1/trials/{id}/annotations");
    for number in 0..21 {
        server.reviewer().post(&path, json!({"comment": number})).await.expect(201);
    }
    let comment = format!("<b>{IN_KEY}");
    server.expect_cli(&["trial", "annotate", &id, "--cause", "F04", "--comment", &comment], 0, "as reviewer").await;
    server.expect_cli(&["trial", "show", &id], 0, "primary_failure=\"F04\"").await;
    let page = Visitor::signed_in(&server.url, &server.reviewer()).await.read(&format!("/ui/trials/{id}")).await;
    assert!(page.contains(IN_KEY) && !page.contains(&comment));

    let export =
        async |role| serde_json::from_slice::<Value>(&server.cli(role, &["trial", "export"]).await.stdout).unwrap();
    let (full, own) = (export("reviewer").await, export("agent").await);
    assert_eq!(full["annotations"].as_array().unwrap().len(), 22);
    assert_eq!(["outcome", "class", "verdict_origin"].map(|key| &full[key]), ["fail", "strict", "proctor"]);
    assert!(full["passed"] == false && full["verifier_hash"].is_string() && full["submission_hash"].is_string());
    assert!(["passed", "outcome", "reason", "edited", "verdict_origin"].iter().all(|key| own[key].is_null()), "{own}");
    assert_eq!([&own["state"], &own["annotations"]], [&json!("accepted"), &json!([])]);
    for path in [format!("/v1/trials/{id}"), "/v1/trials".to_owned()] {
        assert!(!server.agent().get(&path).await.text().contains("annotations"));
    }
}

#[tokio::test]
async fn an_export_is_analysed_by_its_verdicts_and_not_by_what_the_harness_said() {
    let server = Server::start().await;
    for task in ["a", "b", "c"] {
        server.seal(&quiz(task)).await;
        let boast = json!({"arm": "old", "hidden_success": true, "task_id": "same"});
        server.agent().submit(task, &quiz_wrong().with("record", boast)).await;
        server.agent().submit(task, &quiz_right().with("labels", json!({"arm": "new"}))).await;
    }
    server.author().post("/v1/tasks/c/revocations", json!({"reason": "bad key"})).await.expect(201);
    let file = server.path("trials.jsonl");
    server.expect_cli(&["trial", "export", &file, "--arm", "new", "--task", "a"], 0, "Wrote 1 trial ").await;
    server.expect_cli(&["trial", "export", &file], 0, "Wrote 6 trials").await;
    let report = server.expect_cli(&["analyze", &file, "--control", "old", "--json"], 0, "revoked: lines 5, 6").await;
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(["wins", "losses", "ties"].map(|key| &report["comparisons"][0][key]), [2, 0, 0]);
}

#[tokio::test]
async fn the_examples_of_the_records_page_run() {
    assert!(!run_examples(&Server::start().await, "docs/experiments.md#analysing-a-file").await.is_empty());
}
