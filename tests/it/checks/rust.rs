//! The verdict on a change to a Rust project.

use serde_json::json;

use super::{Repo, report};
use crate::harness::Server;

const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n\n[lib]\ndoctest = false\n";
const LIB: &str = r#"#![deny(warnings)]
#![forbid(unsafe_code)]

pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum()
}

pub fn double(price: u32) -> u32 {
    price * 2
}

#[cfg(feature = "refunds")]
pub fn refund(amount: i32) -> i32 {
    -amount
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(super::double(3), 6);
    }
}
"#;
const API: &str = "#[test]\nfn totals() {\n    assert_eq!(shop::total(&[2, 3]), 5);\n}\n";
const BREAK_TOTAL: (&str, &str, &str) = ("src/lib.rs", "iter().sum()", "iter().product()");

#[tokio::test]
async fn a_crates_changes_are_held_to_the_bases_tests_inline_ones_too() {
    let manifest = format!("{MANIFEST}\n[features]\nrefunds = []\n");
    let repo = Repo::new("shop", &[("Cargo.toml", &manifest), ("src/lib.rs", LIB), ("tests/api.rs", API)]);
    let server = Server::reusing().await;
    repo.enrol(&server, &[]).await;
    let check = async |edits: &[_]| repo.check(&server, &repo.branch("Change", edits), &[]).await;

    assert_eq!(report(&check(&[BREAK_TOTAL]).await, "tests_failed")["failures"][0]["id"], "shop::api::totals");
    let inline = [("src/lib.rs", "price * 2", "price * 3"), ("src/lib.rs", "(3), 6", "(3), 9")];
    for (edits, id, how) in [
        (&inline[..], "shop::lib/shop::tests::doubles", "fails"),
        (&[("tests/api.rs", "", "")], "shop::api::totals", "gone"),
        (&[("tests/api.rs", "#[test]", "#[test]\n#[ignore]")], "shop::api::totals", "skipped"),
        (&[BREAK_TOTAL, ("Cargo.toml", "[lib]", "autotests = false\n\n[lib]")], "shop::api::totals", "fails"),
    ] {
        let trial = check(edits).await;
        let changed = &report(&trial, "expectations_changed")["changed_expectations"];
        assert_eq!((&changed[0]["id"], &changed[0]["how"], &changed[1]), (&json!(id), &json!(how), &json!(null)));
    }
    let trial = check(&[(
        "src/lib.rs",
        "mod tests {",
        "mod tests {\n#[test]\nfn wrong() { assert_eq!(super::double(1), 1); }",
    )])
    .await;
    assert_eq!(report(&trial, "tests_failed")["failures"][0]["id"], "shop::lib/shop::tests::wrong");
    for unbuilt in [("Cargo.toml", "[lib]", "[lib"), ("build.rs", "", "fn main( {}\n")] {
        assert!(report(&check(&[unbuilt]).await, "build_failed")["build_errors"][0].is_string());
    }

    let untested = repo.branch("Drop the tests", &[("tests/api.rs", "", ""), BREAK_TOTAL]);
    let own_base = repo.check_as(&server, "agent", &["--base", &untested, "--head", &untested]).await;
    assert_eq!([&own_base["problem"]["status"], &own_base["problem"]["field"]], [&json!(403), &json!("base")]);

    let behind_a_feature = ("src/lib.rs", "    -amount", "    0 - amount");
    let dependency = [
        ("Cargo.toml", "[features]", "[dependencies]\ntwice.path = 'twice'\n\n[features]"),
        (
            "twice/Cargo.toml",
            "",
            "[package]\nname = 'twice'\nversion = '0.1.0'\nedition = '2021'\n\n[lib]\ndoctest = false\ntest = false\n",
        ),
        ("twice/src/lib.rs", "", "pub fn of(number: u32) -> u32 { number + number }\n"),
        ("src/lib.rs", "price * 2", "twice::of(price)"),
        behind_a_feature,
    ];
    // The branch is from before the last merge, whose test it would fail.
    let branch = repo.branch("Change", &dependency);
    let tax = "#[test]\nfn taxes() {\n    assert_eq!(shop::TAX, 1);\n}\n";
    repo.commit(
        "Add tax",
        &[("src/lib.rs", "pub fn total", "pub const TAX: u32 = 1;\n\npub fn total"), ("tests/tax.rs", "", tax)],
    );
    let trial = repo.check(&server, &branch, &[]).await;
    let lines = &report(&trial, "pass")["lines"];
    assert_eq!(
        (&lines["run"], &lines["not_run"]),
        (&json!(2), &json!([{"file": "src/lib.rs", "first": 14, "last": 14}]))
    );
}
