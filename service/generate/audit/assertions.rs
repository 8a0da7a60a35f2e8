//! Required tests that can fail only by raising an error or panicking.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{python_checks, rust_checks, solution::utf8};
use crate::{
    domain::task::{
        Task,
        audit::{AuditFinding, Weakness},
    },
    generate::syntax::{Language, Syntax, is_function, line, lineage, walk},
};

/// What a piece of a test does for it, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Check {
    Nothing,
    /// An assertion that is always true, never reached, or whose failure is caught.
    Idle,
    Effective,
}

struct Function<'a> {
    file: &'a str,
    line: u32,
    name: &'a str,
    /// Every name that it uses, and so every helper and fixture.
    uses: BTreeSet<&'a str>,
    check: Check,
}

/// `tests` has the required ids of each file that defines some.
pub fn tests_without_assertions(task: &Task, tests: &BTreeMap<&str, Vec<&str>>) -> Vec<AuditFinding> {
    let graded = task.with_hidden(task.workspace.clone());
    let sources = task.trusted.iter().filter_map(|path| Some((path.as_str(), utf8(&graded, path)?)));
    let mut functions: Vec<Function> = sources.flat_map(|(file, source)| functions(file, source)).collect();
    let required: BTreeSet<(&str, &str)> =
        tests.iter().flat_map(|(file, ids)| ids.iter().map(move |id| (*file, function_name(id)))).collect();
    let is_test = |function: &Function| required.contains(&(function.file, function.name));
    loop {
        let effective = functions.iter().filter(|function| function.check == Check::Effective);
        let helpers: BTreeSet<&str> = effective.map(|function| function.name).collect();
        let mut raised = false;
        for function in functions.iter_mut().filter(|function| function.check != Check::Effective) {
            if function.uses.iter().any(|name| *name != function.name && helpers.contains(name)) {
                (function.check, raised) = (Check::Effective, true);
            }
        }
        if !raised {
            break;
        }
    }
    let findings = functions.iter().filter(|function| is_test(function)).filter_map(|test| {
        let lack = match test.check {
            Check::Nothing => "asserts nothing",
            Check::Idle => "has only assertions that cannot fail it",
            Check::Effective => return None,
        };
        let message = format!("{} {lack}, so any answer that does not crash passes it", test.name);
        Some(AuditFinding::new(Weakness::NoAssertion, format!("{}:{}", test.file, test.line), message))
    });
    findings.collect()
}

pub(super) fn function_name(id: &str) -> &str {
    id.split('[').next().and_then(|id| id.rsplit("::").next()).unwrap_or(id)
}

fn functions<'a>(file: &'a str, source: &'a str) -> Vec<Function<'a>> {
    let Some(syntax) = Syntax::parse(file, source) else { return Vec::new() };
    let check = |node: Node| {
        let check = match syntax.language {
            Language::Python => python_checks::check(&syntax, node),
            Language::Rust => rust_checks::check(&syntax, node),
        };
        if check == Check::Effective && follows_return(node) { Check::Idle } else { check }
    };
    let function = |node: Node| Function {
        file,
        line: line(node),
        name: syntax.field(node, "name"),
        uses: walk(node, |_| true)
            .filter(|part| part.kind().ends_with("identifier"))
            .map(|name| syntax.text(name))
            .collect(),
        check: walk(node, |_| true).map(check).max().unwrap_or(Check::Nothing),
    };
    walk(syntax.root(), |_| true).filter(|node| is_function(*node)).map(function).collect()
}

fn follows_return(node: Node) -> bool {
    let is_return = |statement: Node| match statement.kind() {
        "expression_statement" => statement.named_child(0).is_some_and(|value| value.kind() == "return_expression"),
        kind => kind == "return_statement",
    };
    let mut statements = lineage(node).take_while(|outer| !is_function(*outer));
    statements
        .any(|statement| std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling).any(is_return))
}
