//! Where Rust code can go wrong. The arguments of macros are not parsed, so they are left alone.

use tree_sitter::Node;

use super::sites::{Pair, Sites};
use crate::generate::syntax::{Syntax, lineage, parts, walk};

const WORDS: &[Pair] = &[("true", "false", "constant"), ("break", "continue", "loop_control")];
const NAMES: &[Pair] = &[
    ("min", "max", "min_max"),
    ("min_by_key", "max_by_key", "min_max"),
    ("any", "all", "any_all"),
    ("Less", "Greater", "comparison"),
    ("is_some", "is_none", "negation"),
    ("is_ok", "is_err", "negation"),
    ("starts_with", "ends_with", "method"),
    ("strip_prefix", "strip_suffix", "method"),
    ("trim_start", "trim_end", "method"),
    ("trim_start_matches", "trim_end_matches", "method"),
    ("to_lowercase", "to_uppercase", "method"),
    ("to_ascii_lowercase", "to_ascii_uppercase", "method"),
    ("split_once", "rsplit_once", "method"),
    ("floor", "ceil", "method"),
    ("checked_add", "checked_sub", "arithmetic"),
    ("saturating_add", "saturating_sub", "arithmetic"),
    ("wrapping_add", "wrapping_sub", "arithmetic"),
];
/// Methods whose result can stand where their subject does, so that the code still builds without them.
const TIDYING_METHODS: &[&str] = &["trim", "trim_start", "trim_end", "abs", "rev", "round"];

/// Whether a node is part of the program's behaviour, as opposed to its types and its tests.
pub(super) fn is_code(syntax: &Syntax, node: Node) -> bool {
    let kind = node.kind();
    let is_static = kind.ends_with("_type")
        || kind.ends_with("attribute_item")
        || kind.starts_with("macro_")
        || matches!(kind, "type_arguments" | "type_parameters" | "where_clause" | "use_declaration" | "enum_item");
    let may_have_attributes = kind.ends_with("_item") || kind.ends_with("_statement") || kind == "let_declaration";
    !(is_static || (may_have_attributes && syntax.attributes(node).iter().any(|attribute| is_for_tests(attribute))))
}

fn is_for_tests(attribute: &str) -> bool {
    let mut words = attribute.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '"');
    !attribute.starts_with("#[cfg_attr")
        && !attribute.contains("not(test)")
        && words.any(|word| matches!(word, "test" | "bench" | "rstest"))
}

pub(super) fn visit(sites: &mut Sites, node: Node) -> Option<()> {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "binary_expression" | "compound_assignment_expr" => {
            let (left, token) = (field("left")?, field("operator")?);
            // In `n as usize < m`, the `<` would open the type's arguments.
            let ends_in_type =
                walk(left, |part| part.end_byte() == left.end_byte()).any(|part| part.kind() == "type_cast_expression");
            sites.operator(token, |to| !(ends_in_type && matches!(to, "<" | "<<")));
            if matches!(token.kind(), "&&" | "||") {
                sites.keep(node, left, "dropped_condition");
                sites.keep(node, field("right")?, "dropped_condition");
            }
        }
        "unary_expression" => match node.child(0)?.kind() {
            "!" => sites.keep(node, *parts(node).first()?, "negation"),
            "-" => sites.keep(node, *parts(node).first()?, "sign"),
            _ => {}
        },
        "if_expression" => {
            let condition = field("condition")?;
            let text = sites.syntax.text(condition);
            let has_opposite =
                [".is_some()", ".is_none()", ".is_ok()", ".is_err()"].iter().any(|end| text.ends_with(end));
            if !has_opposite && matches!(condition.kind(), "identifier" | "field_expression" | "call_expression") {
                sites.replace(condition, &format!("!{text}"), "negation");
            }
        }
        "range_expression" if parts(node).len() == 2 => sites.counterpart(node.child(1)?, &[("..", "..=", "boundary")]),
        "integer_literal" if node.parent()?.kind() != "field_expression" => sites.integer(node),
        "boolean_literal" | "break_expression" | "continue_expression" => sites.counterpart(node, WORDS),
        "scoped_identifier" if !lineage(node).take(2).any(|outer| outer.kind().ends_with("_pattern")) => {
            sites.counterpart(field("name")?, NAMES);
        }
        "call_expression" => {
            let callee = field("function")?;
            let method = callee.child_by_field_name("field")?;
            sites.counterpart(method, NAMES);
            if TIDYING_METHODS.contains(&sites.syntax.text(method)) {
                sites.keep(node, callee.child_by_field_name("value")?, "dropped_call");
            }
        }
        "expression_statement" if sites.syntax.attributes(node).is_empty() => {
            let effects = ["call_expression", "try_expression", "assignment_expression", "compound_assignment_expr"];
            if effects.contains(&parts(node).first()?.kind()) {
                sites.drop_statement(node);
            }
        }
        _ => {}
    }
    Some(())
}
