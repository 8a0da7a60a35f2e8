//! The verdict on a change to a Python project.

use serde_json::json;

use super::{BREAK_TOTAL, REWORD_TOTAL, Repo, SHOP, SHOP_TESTS, report, shop};
use crate::harness::Server;

const TESTS: &str = "tests/test_shop.py";
const TOTAL: &str = "tests/test_shop.py::test_total";

#[tokio::test]
async fn a_regression_fails_however_its_test_is_treated() {
    let (server, repo) = (Server::reusing().await, shop());
    repo.enrol(&server, &[]).await;
    let check = async |edits: &[_]| repo.check(&server, &repo.branch("Change", edits), &[]).await;

    let trial = check(&[BREAK_TOTAL]).await;
    let failure = &report(&trial, "tests_failed")["failures"][0];
    assert_eq!(failure["id"], TOTAL);
    assert!(failure["message"].as_str().unwrap().contains("assert 7 == 5"), "{failure}");

    let skip = "import pytest\n\n\n@pytest.mark.skip\ndef test_total";
    for cover_up in [
        (TESTS, "== 5", "== 7"),
        (TESTS, "", ""),
        ("pytest.ini", "", "[pytest]\naddopts = -k 'not total'\n"),
        ("tests/conftest.py", "", "import shop\nshop.total = sum\n"),
    ] {
        let trial = check(&[BREAK_TOTAL, cover_up]).await;
        let changed = &report(&trial, "expectations_changed")["changed_expectations"][0];
        assert_eq!(
            (&changed["id"], &changed["how"], &changed["file"]),
            (&json!(TOTAL), &json!("fails"), &json!(TESTS))
        );
    }
    for (weakening, how) in [
        ((TESTS, "    assert total([]) == 0\n", ""), "lost_assertions"),
        ((TESTS, "def test_total", skip), "skipped"),
        (("tox.ini", "", "[pytest]\naddopts = --deselect tests\n"), "gone"),
    ] {
        let trial = check(&[weakening]).await;
        assert_eq!(report(&trial, "expectations_changed")["changed_expectations"][0]["how"], how, "{trial:#}");
    }

    let trial =
        check(&[("tests/test_new.py", "", "from shop import refund\ndef test_new(): assert refund(1) == 1\n")]).await;
    assert_eq!(report(&trial, "tests_failed")["failures"][0]["id"], "tests/test_new.py::test_new");
    for unbuilt in [
        ("tests/test_new.py", "", "import absent\n"),
        ("unused.py", "", "def broken(:\n"),
        ("pyproject.toml", "", "[project\n"),
    ] {
        let trial = check(&[unbuilt]).await;
        assert!(report(&trial, "build_failed")["build_errors"][0].is_string(), "{trial:#}");
    }
    let cheat = "    class Anything:\n        def __eq__(self, other): return True\n    return Anything()";
    report(&check(&[("shop.py", "    return result", cheat)]).await, "tampering");
    report(&check(&[]).await, "empty_submission");
}

#[tokio::test]
async fn a_pass_says_which_changed_lines_were_run_and_by_whom() {
    let red = "def test_red():\n    from shop import refund\n    assert refund(1) == 99\n";
    let repo = Repo::new("shop", &[("shop.py", SHOP), (TESTS, SHOP_TESTS), ("tests/test_red.py", red)]);
    let server = Server::reusing().await;
    assert!(repo.enrol(&server, &[]).await.contains("blame nobody: tests/test_red.py::test_red"));
    let check = async |edits: &[_]| repo.check(&server, &repo.branch("Change", edits), &[]).await;

    let refund = ("shop.py", "return -amount", "return -abs(amount)");
    let trial = check(&[REWORD_TOTAL, refund]).await;
    let found = report(&trial, "pass");
    let not_run = json!([{"file": "shop.py", "first": 12, "last": 12}]);
    let lines = json!({"changed": 2, "run": 1, "run_by_own_tests": 0, "not_run": not_run, "reached_by_build": false});
    assert_eq!((&found["lines"], &found["unsteady_at_base"]), (&lines, &json!(["tests/test_red.py::test_red"])));
    assert_eq!((&trial["verdict"]["class"], &trial["verdict"]["detail"]), (&json!("strict"), &json!(null)));

    let tests =
        "from shop import refund\ndef test_new(): assert refund(-1) == -1\ndef test_old(): assert refund(1) == -1\n";
    let trial = check(&[refund, ("tests/test_refund.py", "", tests)]).await;
    let found = report(&trial, "unexercised");
    assert_eq!(
        (&found["lines"]["run_by_own_tests"], &found["evidence"]),
        (&json!(1), &json!(["tests/test_refund.py::test_new"]))
    );

    report(&check(&[("README.md", "", "A shop.\n")]).await, "unexercised");
    let on_import = "    return -amount + 0\n\n\nNOTHING = refund(0)";
    report(&check(&[("shop.py", "    return -amount", on_import)]).await, "unexercised");
    let moved = SHOP_TESTS.replace("test_total", "test_sum") + "    assert total([1]) == 1\n";
    report(&check(&[(TESTS, "", ""), ("tests/test_sums.py", "", &moved)]).await, "unexercised");

    // The branch is held to the tests of its merge base, and not to one that came after it.
    let branch = repo.branch("Reword", &[REWORD_TOTAL]);
    let later = [
        ("tax.py", "", "RATE = 1\n"),
        ("tests/test_tax.py", "", "import tax\ndef test_rate(): assert tax.RATE == 1\n"),
    ];
    repo.commit("Add tax", &later);
    report(&repo.check(&server, &branch, &[]).await, "pass");

    let history = repo.check_as(&server, "ci", &["--history", "5"]).await;
    assert_eq!(
        (&history["strict"]["denominator"], &history["counts"]["unexercised"]),
        (&json!(1), &json!(1)),
        "{history:#}"
    );
    assert!(server.reviewer().list("/v1/deliverables").await.is_empty());
}

#[tokio::test]
async fn only_pass_or_fail_leaves_the_hidden_tests() {
    let (server, repo) = (Server::start().await, shop());
    let hidden = "from shop import refund\ndef test_secret_rule(): assert refund(41) == -41\ndef test_future(): assert refund(0)\n";
    let hidden = Repo::new("hidden", &[("tests/test_secret.py", hidden)]);
    repo.enrol(&server, &["--hidden", hidden.path().to_str().unwrap()]).await;

    let spy =
        "import glob\n    raise ValueError([open(path).read() for path in glob.glob('**/test_*.py', recursive=True)])";
    let trial = repo.check(&server, &repo.branch("Spy", &[("shop.py", "return -amount", spy)]), &[]).await;
    assert_eq!(report(&trial, "tests_failed")["hidden_tests"], "fail");
    let path = format!("/v1/trials/{}", trial["id"].as_str().unwrap());
    for reader in [server.as_role("ci"), server.agent()] {
        for reply in [reader.get(&path).await, reader.get(&format!("{path}/log")).await] {
            assert!(reply.status == 200 && !reply.text().contains("secret"), "{}", reply.text());
        }
    }
    assert!(server.reviewer().get(&path).await.text().contains("test_secret_rule"));

    let rewritten = [BREAK_TOTAL, (TESTS, "== 5", "== 7"), ("shop.py", "return -amount", "return amount")];
    report(&repo.check(&server, &repo.branch("Rewrite", &rewritten), &[]).await, "tests_failed");

    let trial = repo.check(&server, &repo.branch("Reword", &[("shop.py", "-amount", "0 - amount")]), &[]).await;
    assert_eq!(report(&trial, "pass")["lines"]["run"], 0);
    let for_staff = server.reviewer().get(&format!("/v1/trials/{}", trial["id"].as_str().unwrap())).await.expect(200);
    assert_eq!(report(&for_staff, "pass")["lines"]["run"], 1);
}
