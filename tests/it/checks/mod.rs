//! Checks of changes to enrolled repositories.

mod access;
mod dependencies;
mod python;
mod recipes;
pub mod repo;
mod review;
mod rust;

use serde_json::Value;

pub use self::repo::Repo;

pub const SHOP: &str = "\
RATE = 2


def total(prices):
    result = 0
    for price in prices:
        result += price
    return result


def refund(amount):
    return -amount
";
pub const SHOP_TESTS: &str = "\
from shop import total


def test_total():
    assert total([2, 3]) == 5
    assert total([]) == 0
";
pub const BREAK_TOTAL: (&str, &str, &str) = ("shop.py", "result += price", "result += price + 1");
pub const REWORD_TOTAL: (&str, &str, &str) = ("shop.py", "result += price", "result = result + price");

/// A Python project that needs no image of its own.
pub fn shop() -> Repo {
    Repo::new("shop", &[("shop.py", SHOP), ("tests/test_shop.py", SHOP_TESTS), ("README.md", "A shop.\n")])
}

/// `pass`, `unexercised`, or the reason.
#[track_caller]
pub fn standing(trial: &Value) -> &str {
    let verdict = &trial["verdict"];
    let outcome = verdict["outcome"].as_str().unwrap_or_else(|| panic!("{trial:#}"));
    verdict["reason"].as_str().unwrap_or(if verdict["unexercised"] == true { "unexercised" } else { outcome })
}

/// Asserts the standing, and gives the report.
#[track_caller]
pub fn report<'a>(trial: &'a Value, expected: &str) -> &'a Value {
    assert_eq!(standing(trial), expected, "{trial:#}");
    &trial["verdict"]["report"]
}
