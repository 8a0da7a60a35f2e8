//! What checked changes do to coverage, and how a reviewer settles them.

use serde_json::{Value, json};

use super::{BREAK_TOTAL, REWORD_TOTAL, shop};
use crate::harness::{Browser, Server};

const MARKUP: &str = "Charge <b>a fee</b>";

async fn keys(server: &Server, count: &str) -> Value {
    let items = server.reviewer().list(&format!("/v1/deliverables?repo=shop&count={count}")).await;
    items.iter().rev().map(|item| item["key"].clone()).collect()
}

#[tokio::test]
async fn changed_expectations_go_through_the_queue_and_no_fail_hides_behind_a_pass() {
    let (server, repo, browser) = (Server::reusing().await, shop(), Browser::start().await);
    repo.enrol(&server, &[]).await;
    let rewritten = [BREAK_TOTAL, ("tests/test_shop.py", "== 5", "== 7"), ("shop.py", "-amount", "1 - amount")];
    for (key, subject, edits) in [
        ("fee", MARKUP, &rewritten[..]),
        ("reworded", "Reword", &[REWORD_TOTAL]),
        ("broken", "Break", &[BREAK_TOTAL]),
        ("docs", "Explain", &[("README.md", "shop", "small shop")]),
        ("nothing", "All done", &[]),
    ] {
        let flags = ["--deliverable", key, "--link", "https://example.com/pull/1"];
        let head = repo.branch(subject, edits);
        if key == "docs" {
            repo.check(&server, &head, &[]).await;
        }
        let trial = repo.check(&server, &head, &flags).await;
        assert_eq!(trial["not_counted"].is_null(), ["reworded", "broken"].contains(&key), "{trial:#}");
    }
    let reviewer = server.reviewer();
    reviewer.post("/v1/deliverables", json!({"key": "elsewhere", "agent": "agent"})).await.expect(201);
    reviewer.post("/v1/reviews", json!({"deliverable": "reworded", "outcome": "fail"})).await.expect(201);
    let item = reviewer.get("/v1/deliverables/fee/change").await.expect(200);
    let (diff, test_diff) = (item["diff"].as_str().unwrap(), item["test_diff"].as_str().unwrap());
    assert!(
        diff.contains("+        result += price + 1") && test_diff.contains("== 7") && !test_diff.contains("price")
    );
    assert_eq!(item["trial"]["verdict"]["report"]["changed_expectations"][0]["id"], "tests/test_shop.py::test_total");

    browser.open(&server.url).await;
    browser.tab_to("[name=token]").await;
    browser.press(&(reviewer.token.clone().unwrap() + Browser::ENTER)).await;
    browser.sees("Somebody else checked 2 of 6").await;
    browser.open(&format!("{}/ui/queue?repo=shop", server.url)).await;
    for shown in [MARKUP, "expectations changed", "failed review", "unexercised"] {
        browser.sees(shown).await;
    }
    browser.tab_to("tbody a[href*=fee]").await;
    browser.press(Browser::ENTER).await;
    for shown in
        [MARKUP, "tests/test_shop.py::test_total", "+    assert total([2, 3]) == 7", "shop.py:12", "example.com/pull/1"]
    {
        browser.sees(shown).await;
    }
    browser.tab_to("[name=outcome]").await;
    browser.press(&format!(" {0}The fee is wanted.{0}{1}", Browser::TAB, Browser::ENTER)).await;
    browser.sees("The review is recorded").await;

    for (count, expected) in [
        ("strict", json!(["reworded", "broken"])),
        ("loose_pass", json!(["fee"])),
        ("passed", json!(["fee"])),
        ("unexercised", json!(["docs"])),
        ("failed_tests", json!(["broken"])),
        ("failed_review", json!(["reworded"])),
        ("contradicted", json!([])),
        ("needs_review", json!(["reworded", "broken", "docs", "nothing"])),
    ] {
        assert_eq!(keys(&server, count).await, expected, "{count}");
    }
    let groups = reviewer.get("/v1/coverage?group_by=repo").await.expect(200)["groups"].clone();
    assert_eq!((&groups[0]["key"], &groups[0]["closed"], &groups[1]["key"]), (&json!("shop"), &json!(5), &json!(null)));
    assert_eq!(reviewer.list(groups[1]["deliverables"].as_str().unwrap()).await[0]["key"], "elsewhere");

    let week = chrono::Utc::now().format("%G-W%V");
    for format in ["json", "markdown", "html", "csv"] {
        let report = reviewer.get(&format!("/v1/reports/weekly/{week}?repo=shop&format={format}")).await.text();
        for said in ["checked 3 of the 5", "1 passed; 1 failed tests; 1 failed a review", "reworded", "broken"] {
            assert!(report.contains(said), "{said:?} is not in {report}");
        }
    }
}
