//! Where Python code can go wrong.

use tree_sitter::Node;

use super::sites::{Pair, Sites};
use crate::generate::syntax::{Syntax, is_function, lineage, parts};

const WORDS: &[Pair] = &[("True", "False", "constant"), ("break", "continue", "loop_control")];
const FUNCTIONS: &[Pair] = &[("min", "max", "min_max"), ("any", "all", "any_all")];
const METHODS: &[Pair] = &[
    ("startswith", "endswith", "method"),
    ("lstrip", "rstrip", "method"),
    ("lower", "upper", "method"),
    ("find", "rfind", "method"),
    ("partition", "rpartition", "method"),
    ("ljust", "rjust", "method"),
    ("floor", "ceil", "method"),
    ("union", "intersection", "method"),
    ("issubset", "issuperset", "method"),
];
/// Methods and functions whose result can stand where their subject does, so that forgetting them raises no error.
const TIDYING_METHODS: &[&str] = &["lower", "upper", "casefold", "strip", "lstrip", "rstrip", "replace", "copy"];
const TIDYING_FUNCTIONS: &[&str] = &["abs", "sorted", "reversed", "round"];

/// Whether a node runs as part of the program's behaviour.
pub(super) fn is_code(syntax: &Syntax, node: Node) -> bool {
    let last_name = |field| syntax.field(node, field).rsplit('.').next().unwrap_or_default();
    match node.kind() {
        "string"
        | "concatenated_string"
        | "type"
        | "type_parameter"
        | "type_alias_statement"
        | "decorator"
        | "assert_statement"
        | "case_pattern" => false,
        "subscript" => !matches!(last_name("value"), "Literal" | "Annotated"),
        "call" => !matches!(last_name("function"), "TypeVar" | "ParamSpec" | "NewType" | "TypedDict"),
        "assignment" => last_name("type") != "TypeAlias" && last_name("left") != "TYPE_CHECKING",
        "if_statement" => {
            let condition = syntax.field(node, "condition");
            let is_main = condition.contains("__name__") && condition.contains("__main__");
            !is_main && !condition.contains("TYPE_CHECKING")
        }
        _ => true,
    }
}

pub(super) fn visit(sites: &mut Sites, node: Node) -> Option<()> {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "comparison_operator" => {
            for token in node.children_by_field_name("operators", &mut node.walk()) {
                sites.operator(token, |_| true);
            }
        }
        "boolean_operator" => {
            sites.operator(field("operator")?, |_| true);
            sites.keep(node, field("left")?, "dropped_condition");
            sites.keep(node, field("right")?, "dropped_condition");
        }
        "binary_operator" | "augmented_assignment" => {
            let token = field("operator")?;
            // Outside a function, `|` nearly always joins types.
            let joins_types = token.kind() == "|" && !lineage(node).any(is_function);
            let is_arithmetic = !joins_types && !parts(node).into_iter().any(is_sequence);
            sites.operator(token, |to| is_arithmetic || to == "=");
        }
        "not_operator" => sites.keep(node, field("argument")?, "negation"),
        "unary_operator" if field("operator")?.kind() == "-" => sites.keep(node, field("argument")?, "sign"),
        "if_statement" | "elif_clause" => negate(sites, field("condition")?),
        "conditional_expression" => negate(sites, *parts(node).get(1)?),
        "if_clause" => negate(sites, *parts(node).first()?),
        "integer" => sites.integer(node),
        "true" | "false" | "break_statement" | "continue_statement" => sites.counterpart(node, WORDS),
        "call" => call(sites, node)?,
        "expression_statement" if lineage(node).any(is_function) => {
            let effect = *parts(node).first()?;
            // Dropping the assignment of a plain name would mostly leave it undefined.
            let stores = effect.child_by_field_name("left").is_some_and(|left| left.kind() == "subscript");
            if stores || matches!(effect.kind(), "call" | "augmented_assignment") {
                sites.drop_statement(node);
            }
        }
        _ => {}
    }
    Some(())
}

fn call(sites: &mut Sites, node: Node) -> Option<()> {
    let callee = node.child_by_field_name("function")?;
    if let Some(method) = callee.child_by_field_name("attribute") {
        sites.counterpart(method, METHODS);
        if TIDYING_METHODS.contains(&sites.syntax.text(method)) {
            sites.keep(node, callee.child_by_field_name("object")?, "dropped_call");
        }
        return Some(());
    }
    sites.counterpart(callee, FUNCTIONS);
    let arguments = node.child_by_field_name("arguments").filter(|list| list.kind() == "argument_list")?;
    let subject = *parts(arguments).first()?;
    if TIDYING_FUNCTIONS.contains(&sites.syntax.text(callee)) && is_primary(subject) {
        sites.keep(node, subject, "dropped_call");
    }
    Some(())
}

/// Only where `not` reads naturally. Comparisons and negations have mutants of their own.
fn negate(sites: &mut Sites, condition: Node) {
    if is_primary(condition) {
        sites.replace(condition, &format!("not {}", sites.syntax.text(condition)), "negation");
    }
}

fn is_primary(node: Node) -> bool {
    matches!(node.kind(), "identifier" | "attribute" | "call" | "subscript")
}

fn is_sequence(node: Node) -> bool {
    matches!(node.kind(), "string" | "concatenated_string" | "list" | "tuple" | "list_comprehension")
}
