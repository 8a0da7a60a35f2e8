//! What counts as an assertion in a Rust test.

use tree_sitter::Node;

use super::assertions::Check;
use crate::generate::syntax::{Syntax, parts};

/// Any other macro may assert.
const PLAIN_MACROS: &[&str] =
    &["print", "println", "eprint", "eprintln", "format", "vec", "dbg", "matches", "include_str"];
const CHECKING_METHODS: &[&str] = &["unwrap", "expect", "unwrap_err", "expect_err"];

pub(super) fn check(syntax: &Syntax, node: Node) -> Check {
    let is_check = match node.kind() {
        "function_item" => {
            let gives_verdict = syntax.field(node, "return_type").contains("Result");
            gives_verdict || syntax.attributes(node).iter().any(|attribute| attribute.starts_with("#[should_panic"))
        }
        "field_expression" => CHECKING_METHODS.contains(&syntax.field(node, "field")),
        "macro_invocation" => {
            let name = syntax.field(node, "macro").rsplit("::").next().unwrap_or_default();
            if parts(node).last().is_some_and(|tokens| always_holds(name, syntax.text(*tokens))) {
                return Check::Idle;
            }
            !PLAIN_MACROS.contains(&name)
        }
        _ => false,
    };
    if is_check { Check::Effective } else { Check::Nothing }
}

/// `tokens` are a macro's arguments with their brackets. Two equal calls may be a test of `PartialEq`.
fn always_holds(name: &str, tokens: &str) -> bool {
    let inside: String = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default().split_whitespace().collect();
    let mut arguments = inside.split(',');
    let (first, second) = (arguments.next().unwrap_or_default(), arguments.next().unwrap_or_default());
    let is_constant = |text: &str| !text.contains(char::is_alphabetic);
    let are_same = |one: &str, other: &str| one == other && !one.contains(['(', '[', '{']);
    match name.trim_start_matches("debug_") {
        "assert" => {
            first == "true"
                || is_constant(&inside)
                || (first.ends_with("||true") || first.ends_with(".len()>=0")) && !first.contains("&&")
                || first.split_once("==").is_some_and(|(one, other)| are_same(one, other))
        }
        "assert_eq" => are_same(first, second) || is_constant(&inside),
        _ => false,
    }
}
