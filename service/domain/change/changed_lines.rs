//! The lines of code that a change touches, and for each the place whose running shows that it ran.

use std::collections::BTreeMap;

use tree_sitter::Node;

use crate::domain::syntax::{Language, Syntax, is_comment, is_function, line, parts, walk};

/// Past this many lines on both sides together, finding the smallest diff can take too long.
const MAX_COMPARED: usize = 50_000;

/// Where a probe can go: before a Python statement, or at the start of a Rust function's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub byte: usize,
    /// A Python statement that has a block must start its own line.
    pub needs_own_line: bool,
}

/// By 1-based line at the head. A line with no site runs on import or at compile time, or has left nothing behind.
pub type ChangedLines = BTreeMap<u32, Option<Site>>;

#[derive(Clone, Default)]
struct CodeLine {
    site: Option<Site>,
    function: Option<String>,
    indent: usize,
}

pub fn changed_lines(path: &str, old: &str, new: &str) -> ChangedLines {
    if old.lines().count() + new.lines().count() > MAX_COMPARED {
        return [(1, None)].into();
    }
    let (before, after) = (code_lines(path, old), code_lines(path, new));
    let mut changed = ChangedLines::new();
    for hunk in diffy::DiffOptions::new().set_context_len(0).create_patch(old, new).hunks() {
        // An empty range names the line before it.
        let [removed, added] = [hunk.old_range(), hunk.new_range()].map(|range| {
            let first = (range.start() + usize::from(range.is_empty())) as u32;
            first..first + range.len() as u32
        });
        changed.extend(after.range(added.clone()).map(|(number, code)| (*number, code.site)));
        if after.range(added.clone()).next().is_none()
            && let Some((_, deleted)) = before.range(removed).next()
        {
            let (number, site) = place_of_deletion(deleted, added.start, &after);
            changed.entry(number).or_insert(site);
        }
    }
    changed
}

/// The statement that follows in the same block, or else the one before, if either is in the same function.
fn place_of_deletion(deleted: &CodeLine, at: u32, code: &BTreeMap<u32, CodeLine>) -> (u32, Option<Site>) {
    let is_beside = |(_, other): &(&u32, &CodeLine)| deleted.function.is_some() && other.function == deleted.function;
    let (next, previous) = (code.range(at..).next().filter(is_beside), code.range(..at).next_back().filter(is_beside));
    let neighbour = next.filter(|(_, next)| next.indent == deleted.indent).or(previous).or(next);
    neighbour.map_or((at, None), |(number, code)| (*number, code.site))
}

/// Blank lines, comments and docstrings are not code.
fn code_lines(path: &str, source: &str) -> BTreeMap<u32, CodeLine> {
    let Some(syntax) = Syntax::parse(path, source) else { return BTreeMap::new() };
    let texts = Vec::from_iter(source.lines());
    let rows = |node: Node| line(node)..=node.end_position().row as u32 + 1;
    let mut lines = BTreeMap::new();
    for node in walk(syntax.root(), |node| !is_docstring(node)) {
        if node.kind() == "string_content" || parts(node).is_empty() && node.parent().is_some() {
            lines.extend(rows(node).map(|number| (number, CodeLine::default())));
        } else if node.parent().is_some() && node.kind() != "block" {
            lines.insert(line(node), CodeLine::default());
        }
    }
    // Outer nodes come first, so each line ends with its innermost.
    for node in walk(syntax.root(), |node| !is_docstring(node)) {
        let site = match syntax.language {
            Language::Python if is_statement(node) || is_clause(node) => python_site(node),
            Language::Rust if is_function(node) => rust_site(&syntax, node),
            _ => continue,
        };
        let function = syntax.function_at(node.child_by_field_name("definition").unwrap_or(node));
        for (number, code) in lines.range_mut(rows(node)) {
            let text = texts.get(*number as usize - 1).unwrap_or(&"");
            let indent = text.len() - text.trim_start().len();
            *code = CodeLine { site: site.filter(|_| function.is_some()), function: function.clone(), indent };
        }
    }
    lines
}

fn is_statement(node: Node) -> bool {
    node.parent().is_some_and(|parent| matches!(parent.kind(), "block" | "module")) && !is_clause(node)
}

fn is_clause(node: Node) -> bool {
    node.kind().ends_with("_clause") && block_of(node).is_some()
}

pub(super) fn is_docstring(node: Node) -> bool {
    node.kind() == "expression_statement" && matches!(parts(node)[..], [only] if only.kind() == "string")
}

fn block_of(node: Node<'_>) -> Option<Node<'_>> {
    parts(node.child_by_field_name("definition").unwrap_or(node)).into_iter().find(|part| part.kind() == "block")
}

/// A signature or a clause's heading counts when its block is entered.
fn python_site(node: Node) -> Option<Site> {
    let is_heading = is_clause(node) || is_function(node.child_by_field_name("definition").unwrap_or(node));
    let statement = match is_heading {
        true => parts(block_of(node)?).into_iter().find(|part| !is_docstring(*part) && !is_comment(*part))?,
        false => node,
    };
    Some(Site { byte: statement.start_byte(), needs_own_line: block_of(statement).is_some() })
}

/// A `const fn` can have no side effect, and inner attributes must come first.
fn rust_site(syntax: &Syntax, function: Node) -> Option<Site> {
    let body = function.child_by_field_name("body")?;
    let is_const = |part: &Node| part.kind() == "function_modifiers" && syntax.text(*part).contains("const");
    let opening = parts(body).into_iter().take_while(|part| part.kind() == "inner_attribute_item").last();
    let byte = opening.map_or(body.start_byte() + 1, |attribute| attribute.end_byte());
    (!parts(function).iter().any(is_const)).then_some(Site { byte, needs_own_line: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each changed line, with the text that follows its site.
    fn sites(path: &str, old: &str, from: &str, to: &str) -> Vec<(u32, Option<String>)> {
        let new = old.replacen(from, to, 1);
        let following = |site: Site| new[site.byte..].trim_start().lines().next().unwrap().to_owned();
        changed_lines(path, old, &new).into_iter().map(|(line, site)| (line, site.map(following))).collect()
    }

    #[test]
    fn a_python_line_runs_with_its_statement_and_a_deletion_where_it_stood() {
        let old = "LIMIT = 1\ndef f(a):\n    'Doc.'\n    if a:\n        g(1)\n        g(2,\n          3)\n    else:\n        g(4)\n    \
                   return a\ndef g(b):\n    pass\n";
        for (from, to, expected) in [
            ("LIMIT = 1", "LIMIT = 2", &[(1, None)][..]),
            ("'Doc.'", "'Other.'\n    # A comment.\n", &[]),
            ("f(a)", "f(a=0)", &[(2, Some("if a:"))]),
            ("3)", "5)", &[(7, Some("g(2,"))]),
            ("else:", "elif a == 0:", &[(8, Some("g(4)"))]),
            ("        g(1)\n", "", &[(5, Some("g(2,"))]),
            ("        g(2,\n          3)\n", "", &[(5, Some("g(1)"))]),
            ("    return a\n", "", &[(9, Some("g(4)"))]),
            ("def g(b):\n    pass\n", "", &[(11, None)]),
        ] {
            let expected = Vec::from_iter(expected.iter().map(|(line, text)| (*line, text.map(str::to_owned))));
            assert_eq!(sites("a.py", old, from, to), expected, "{from:?} to {to:?}");
        }
    }

    #[test]
    fn a_rust_line_runs_with_its_function() {
        let old = "use a::b;\n/// Doc.\nfn f() {\n    g(1);\n    g(2);\n}\nconst fn c() -> u8 {\n    1\n}\n";
        for (from, to, expected) in [
            ("a::b", "a::c", &[(1, None)][..]),
            ("Doc.", "Other.", &[]),
            ("g(2)", "g(3)", &[(5, Some("g(1);"))]),
            ("    g(2);\n", "", &[(4, Some("g(1);"))]),
            ("    1\n", "    2\n", &[(8, None)]),
        ] {
            let expected = Vec::from_iter(expected.iter().map(|(line, text)| (*line, text.map(str::to_owned))));
            assert_eq!(sites("a.rs", old, from, to), expected, "{from:?} to {to:?}");
        }
    }
}
