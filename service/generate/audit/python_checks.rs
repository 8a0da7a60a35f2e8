//! What counts as an assertion in a Python test.

use tree_sitter::Node;

use super::assertions::Check;
use crate::generate::syntax::{Syntax, is_function, lineage, parts, walk};

const PYTEST_CHECKS: &[&str] = &["raises", "warns", "deprecated_call", "fail", "RaisesGroup"];
/// How the checks of `unittest`, `mock`, `numpy` and other libraries begin.
const CHECK_PREFIXES: &[&str] = &["assert", "check_call", "check_output", "check_returncode"];

pub(super) fn check(syntax: &Syntax, node: Node) -> Check {
    let is_idle = match node.kind() {
        "assert_statement" => parts(node).first().is_some_and(|claim| always_holds(syntax, *claim)),
        "raise_statement" => false,
        "call" => {
            let name = syntax.field(node, "function").rsplit('.').next().unwrap_or_default();
            if !PYTEST_CHECKS.contains(&name) && !CHECK_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                return Check::Nothing;
            }
            match (name, node.child_by_field_name("arguments").map(parts).unwrap_or_default().as_slice()) {
                ("assertTrue", [claim, ..]) => always_holds(syntax, *claim),
                ("assertEqual" | "assertIs", [one, other, ..]) => are_same(syntax, *one, *other),
                _ => false,
            }
        }
        _ => return Check::Nothing,
    };
    if is_idle || is_swallowed(syntax, node) { Check::Idle } else { Check::Effective }
}

fn always_holds(syntax: &Syntax, claim: Node) -> bool {
    let is_alternative =
        |node: Node| node.kind() == "parenthesized_expression" || syntax.field(node, "operator") == "or";
    let mut alternatives = walk(claim, |node| node == claim || node.parent().is_some_and(is_alternative));
    alternatives.any(|claim| match (claim.kind(), parts(claim).as_slice()) {
        // `assert (claim, "message")` asserts a tuple.
        ("tuple" | "list", [_, ..]) | ("true" | "lambda", _) => true,
        ("string", pieces) => pieces.iter().any(|piece| piece.kind() == "string_content"),
        ("integer", _) => syntax.text(claim) != "0",
        ("not_operator", [operand]) => matches!(operand.kind(), "false" | "none"),
        ("comparison_operator", [left, right]) => match syntax.field(claim, "operators") {
            ">=" if syntax.field(*left, "function") == "len" => syntax.text(*right) == "0",
            "==" | "is" | "<=" | ">=" if are_same(syntax, *left, *right) => true,
            // The reference passes, so a claim about constants alone is true.
            _ => !walk(claim, |_| true).any(|part| part.kind() == "identifier"),
        },
        ("call", [_, arguments]) if syntax.field(claim, "function") == "isinstance" => {
            parts(*arguments).last().is_some_and(|class| syntax.text(*class) == "object")
        }
        _ => false,
    })
}

/// Two equal calls may be a test of `__eq__` or of a cache.
fn are_same(syntax: &Syntax, one: Node, other: Node) -> bool {
    syntax.text(one) == syntax.text(other) && !walk(one, |_| true).any(|part| part.kind() == "call")
}

/// Whether a `try` around the node catches its failure and does not fail in turn.
fn is_swallowed(syntax: &Syntax, node: Node) -> bool {
    let swallows = |handler: Node| {
        let caught = parts(handler).into_iter().filter(|part| part.kind() != "block").collect::<Vec<_>>();
        let mut names = caught.iter().flat_map(|part| walk(*part, |_| true)).map(|name| syntax.text(name));
        let catches =
            caught.is_empty() || names.any(|name| matches!(name, "AssertionError" | "Exception" | "BaseException"));
        let is_quiet = |part: Node| !matches!(part.kind(), "raise_statement" | "assert_statement" | "assignment");
        let only_prints = |part: Node| part.kind() != "call" || syntax.field(part, "function") == "print";
        catches && walk(handler, |_| true).all(|part| is_quiet(part) && only_prints(part))
    };
    // `pytest.fail` and `pytest.raises` raise what `except Exception` does not catch.
    let escapes = syntax.field(node, "function").starts_with("pytest.");
    let mut around = lineage(node).take_while(|inner| !is_function(*inner));
    !escapes
        && around.any(|inner| {
            let attempt = inner.parent().filter(|outer| outer.kind() == "try_statement" && inner.kind() == "block");
            attempt
                .map(parts)
                .unwrap_or_default()
                .into_iter()
                .filter(|part| part.kind() == "except_clause")
                .any(swallows)
        })
}
