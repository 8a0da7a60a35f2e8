//! `proctor import ledger`, and the files that people bring to it.

use proctor::{
    domain::InvalidInput,
    importers::ledger::{self, OldLedger, Options},
};
use serde_json::json;

use super::{Desk, mentions};

fn read(text: &str, columns: &[(&str, &str)]) -> Result<OldLedger, InvalidInput> {
    let columns = columns.iter().map(|(field, column)| (field.to_string(), column.to_string())).collect();
    ledger::read(text.as_bytes(), 1 << 20, &Options { zone: chrono_tz::UTC, date_order: None, columns, class: None })
}

/// What one row with these further columns gives: its verdict and its exclusion, or why it is bad.
fn row(headings: &str, cells: &str) -> String {
    match read(&format!("key,agent,closed_at,{headings}\nk,bot,2026-10-13,{cells}\n"), &[]) {
        Ok(OldLedger { entries, .. }) if !entries.is_empty() => {
            json!([entries[0].verdict, entries[0].excluded]).to_string()
        }
        Ok(OldLedger { bad_rows, .. }) => bad_rows[0].1.clone(),
        Err(cause) => cause.into(),
    }
}

#[test]
fn only_a_reason_excludes_a_row() {
    for cell in ["N/A", "-", "N", "—", "#N/A", "No.", "FALSE", "FALSCH", "0.0", "None", "not excluded"] {
        assert_eq!(row("excluded", cell), "[null,null]", "{cell}");
    }
    for cell in ["Y", "x", "TRUE", "✓", "?", "2", "TBD"] {
        mentions(&row("excluded", cell), &["`excluded` holds the reason", cell]);
    }
    assert_eq!(row("excluded", "no code changed"), r#"[null,"no code changed"]"#);
}

#[test]
fn a_verdict_is_read_or_refused_and_never_lost() {
    for (headings, cells, read) in [
        ("class,Verdict", "strict,FAIL", r#"["strict","fail"]"#),
        ("verdict", "Approved", r#"["loose","pass"]"#),
        ("outcome", "Changes requested", r#"["loose","fail"]"#),
        ("class,outcome", "N/A,-", "[null,null]"),
        ("class,outcome,judge", "self,pass,bot", r#"["self","pass"]"#),
        ("verdict", "fail", "`class` or `--class` must be"),
        ("class,outcome", "loose,-1", "\"-1\" is not pass"),
        ("class,outcome,verdict", "strict,pass,fail", "choose one"),
        ("CI", "failed", "--column 'outcome=CI'"),
        ("Approved", "no", "--column 'outcome=Approved'"),
        ("class,outcome,judge", "strict,pass,Bot", "its own agent"),
        ("outcome,judge", "approved,@bot", "its own agent"),
    ] {
        mentions(&row(headings, cells), &[read]);
    }
    let kept = read("key,agent,closed_at,CI\nk,bot,2026-10-13,failed\n", &[("outcome", "")]).unwrap();
    assert_eq!(json!([kept.entries[0].labels, kept.entries[0].verdict]), json!([{"CI": "failed"}, null]));
}

#[test]
fn a_second_spelling_of_an_agent_is_a_bad_row() {
    let ledger =
        read("key,agent,closed_at\na,José,2026-10-13\nb,JOSE\u{301},2026-10-13\nc,Jose,2026-10-13\n", &[]).unwrap();
    assert_eq!(ledger.entries.len(), 2);
    mentions(&ledger.bad_rows[0].1, &["another spelling of \"José\" in line 2"]);
}

#[test]
fn pull_requests_are_read_as_gh_prints_them() {
    let review = |login, state, day| json!({"author": {"login": login}, "state": state, "submittedAt": format!("2026-10-{day}T09:00:00Z")});
    let pull = |number, decision, reviews| {
        json!({"number": number, "author": {"login": "bot", "is_bot": false}, "closedAt": "2026-10-13T13:30:00Z",
               "url": format!("https://example.com/pull/{number}"), "body": "long ".repeat(500),
               "reviewDecision": decision, "reviews": reviews})
    };
    let mended =
        json!([review("ann", "CHANGES_REQUESTED", 10), review("ann", "APPROVED", 11), review("ann", "COMMENTED", 12)]);
    let split = json!([review("bo", "CHANGES_REQUESTED", 10), review("ann", "APPROVED", 11)]);
    let open = json!({"number": 5, "author": {"login": "bot"}, "closedAt": null});
    let pulls = json!([
        pull(1, "APPROVED", json!([])),
        pull(2, "", mended),
        pull(3, "", split.clone()),
        pull(4, "REVIEW_REQUIRED", split),
        open
    ]);
    let ledger = read(&pulls.to_string(), &[]).unwrap();
    let rows: Vec<_> = ledger.entries.iter().map(|it| json!([it.key, it.agent, it.verdict, it.judge])).collect();
    let want = json!([
        ["PR-1", "bot", ["loose", "pass"], null],
        ["PR-2", "bot", ["loose", "pass"], "ann"],
        ["PR-3", "bot", ["loose", "fail"], "bo"],
        ["PR-4", "bot", null, null]
    ]);
    assert_eq!(json!(rows), want);
    assert_eq!(json!(ledger.entries[0].labels), json!({"url": "https://example.com/pull/1"}));
    assert_eq!(ledger.bad_rows, [(ledger::Place::Item(5), "`closed_at` is missing".to_owned())]);
    let by_url = read(&pulls.to_string(), &[("key", "url"), ("kind", "author.login")]).unwrap().entries.remove(0);
    assert_eq!(json!([by_url.key, by_url.kind]), json!(["https://example.com/pull/1", "bot"]));
}

#[tokio::test]
async fn a_dry_run_names_every_bad_row_and_imports_nothing() {
    let desk = Desk::with_server().await;
    let good = "Ticket,Who,Done,Result\nA,bot,Tue Oct 13 15:30:00 2026 +0200,pass\nB,bot,46308.5,fail\n";
    let import = "import ledger old.csv --column key=ticket --column agent=Who --column closed_at=Done \
                  --column outcome=Result --class strict";
    let dry_run = format!("{import} --dry-run");
    let undated: String = (0..1100).map(|number| format!("K{number},bot,soon,\n")).collect();
    desk.write(
        "old.csv",
        format!("{good}C,,2026-10-13,maybe\nA,other,2026-10-13,\nD,reviewer,2026-10-13,pass\nE,bot,,,extra\n{undated}"),
    );
    let named = [
        "1104 rows are bad",
        "line 4: `agent` is missing; `outcome`",
        "line 5: A is already registered",
        "line 6: this is reviewer's own work",
        "line 7: cell 5",
        "line 1003: `closed_at`",
        "and also line 1004 to 1107",
    ];
    mentions(&desk.text("reviewer", &dry_run, 2).await, &named);
    mentions(&desk.text("reviewer", &format!("{import} --column jugde=Who"), 2).await, &["did you mean `judge`"]);
    mentions(&desk.text("reviewer", &format!("{import} --column judge=By"), 2).await, &["no column `By`"]);

    desk.write("old.csv", good);
    let said = desk.text("reviewer", &dry_run, 0).await;
    mentions(
        &said,
        &["Would import 2 deliverables, 2 verdicts", "1 strict pass", "2026-10-13 12:00:00 UTC to 2026-10-13 13:30:00"],
    );
    let reviewer = desk.server.as_ref().unwrap().reviewer();
    let file = "key,agent,closed_at\nk,bot,2026-10-13\n";
    reviewer.upload("/v1/imports?dry_run=true", "text/csv", file).await.expect(200);
    reviewer.upload("/v1/imports?dryrun=true", "text/csv", file).await.expect_problem(422, "dryrun");
    assert_eq!(desk.json("reviewer", "coverage", 0).await["closed"], 0);
    mentions(&desk.text("reviewer", import, 0).await, &["Imported 2 deliverables, 2 verdicts", "Excel"]);
}
