//! Trials as JUnit XML.

use proctor::{domain::verdict::Status, formats::junit};
use serde_json::json;

use crate::harness::{Server, aborted, fixtures, run_examples};

#[tokio::test]
async fn only_a_standing_pass_is_unmarked_and_an_agent_sees_no_held_out_verdict() {
    let server = Server::start().await;
    let odd = "a <&\"> ]]>";
    for task in [fixtures::quiz(odd), fixtures::quiz("held").keys("slice = 'held_out'"), fixtures::quiz("old")] {
        server.seal(&task).await;
    }
    for (task, submission) in [
        (odd, fixtures::quiz_right().with("labels", json!({"model": "m<1>"}))),
        (odd, fixtures::quiz_wrong()),
        (odd, aborted("no key \u{1b}</error>")),
        ("old", fixtures::quiz_right()),
    ] {
        server.agent().submit(task, &submission).await;
    }
    server.author().finished(&server.agent().enqueue("held", &fixtures::quiz_wrong()).await).await;
    assert!(server.cli("author", &["task", "revoke", "old", "--reason", "weak"]).await.status.success());
    let export = async |role, more: &[&str]| {
        let output = server.cli(role, &[&["trial", "export", "--format", "junit"], more].concat()).await;
        String::from_utf8(output.stdout).unwrap()
    };

    let report = export("agent", &[]).await;
    let cases = junit::read(report.as_bytes()).unwrap();
    let statuses: Vec<_> = cases.iter().map(|case| (case.class.as_str(), case.status)).collect();
    let (passed, failed, skipped) = (Status::Passed, Status::Failed, Status::Skipped);
    assert_eq!(statuses, [(odd, passed), (odd, failed), (odd, failed), ("held", skipped), ("old", skipped)]);
    assert!(report.contains(r#"tests="5" failures="1" errors="1" skipped="2""#), "{report}");
    assert!(report.contains(r#"<error type="aborted""#) && !report.contains('\u{1b}'), "{report}");
    assert!(!export("agent", &["--task", "held"]).await.contains("wrong_answer"));
    assert!(export("reviewer", &["--task", "held"]).await.contains(r#"<failure type="wrong_answer""#));

    // The match is the oldest trial, so a limit applied before the filter would lose it.
    let listed = server.cli("agent", &["trial", "list", "--label", "model=m<1>", "--limit", "1", "--json"]).await;
    let listed: Vec<serde_json::Value> = serde_json::from_slice(&listed.stdout).unwrap();
    assert_eq!((listed.len(), &listed[0]["verdict"]["outcome"]), (1, &json!("pass")));
    run_examples(&server, "docs/harness.md#exporting-trials").await;
}
