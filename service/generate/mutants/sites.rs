//! The changes that both languages share.

use std::ops::Range;

use tree_sitter::Node;

use super::Mutant;
use crate::generate::syntax::{Syntax, line, parts};

/// Two words that are mistaken for each other, and the name of that bug.
pub(super) type Pair = (&'static str, &'static str, &'static str);

/// An operator, what it becomes, and the name of that bug.
const OPERATORS: &[Pair] = &[
    ("<", "<=", "boundary"),
    ("<=", "<", "boundary"),
    (">", ">=", "boundary"),
    (">=", ">", "boundary"),
    ("<", ">", "comparison"),
    ("<=", ">=", "comparison"),
    (">", "<", "comparison"),
    (">=", "<=", "comparison"),
    ("==", "!=", "comparison"),
    ("!=", "==", "comparison"),
    ("is", "is not", "comparison"),
    ("is not", "is", "comparison"),
    ("in", "not in", "comparison"),
    ("not in", "in", "comparison"),
    ("and", "or", "boolean"),
    ("or", "and", "boolean"),
    ("&&", "||", "boolean"),
    ("||", "&&", "boolean"),
    ("+", "-", "arithmetic"),
    ("-", "+", "arithmetic"),
    ("*", "+", "arithmetic"),
    ("/", "*", "arithmetic"),
    ("//", "%", "arithmetic"),
    ("%", "/", "arithmetic"),
    ("+=", "-=", "arithmetic"),
    ("+=", "=", "assignment"),
    ("-=", "+=", "arithmetic"),
    ("*=", "+=", "arithmetic"),
    ("/=", "*=", "arithmetic"),
    ("&", "|", "bitwise"),
    ("|", "&", "bitwise"),
    ("|=", "&=", "bitwise"),
    ("&=", "|=", "bitwise"),
    ("<<", ">>", "bitwise"),
    (">>", "<<", "bitwise"),
];

pub(super) struct Sites<'a> {
    pub syntax: &'a Syntax<'a>,
    pub found: Vec<Mutant>,
}

impl Sites<'_> {
    pub fn replace(&mut self, node: Node, replacement: &str, operator: &'static str) {
        self.splice(node, node.byte_range(), replacement, operator);
    }

    fn splice(&mut self, node: Node, span: Range<usize>, replacement: &str, operator: &'static str) {
        let (function, replacement) = (self.syntax.function_at(node), replacement.to_owned());
        self.found.push(Mutant { line: line(node), operator, function, span, replacement });
    }

    /// Changes an operator to each of its likely mistakes that `fits`.
    pub fn operator(&mut self, token: Node, fits: impl Fn(&str) -> bool) {
        for (_, to, operator) in OPERATORS.iter().filter(|(from, to, _)| *from == token.kind() && fits(to)) {
            self.replace(token, to, operator);
        }
    }

    /// Changes a word to the other of its pair.
    pub fn counterpart(&mut self, node: Node, pairs: &[Pair]) {
        let word = self.syntax.text(node);
        for (one, other, operator) in pairs.iter().filter(|(one, other, _)| word == *one || word == *other) {
            self.replace(node, if word == *one { other } else { one }, operator);
        }
    }

    /// Puts a plain decimal off by one.
    pub fn integer(&mut self, node: Node) {
        if let Ok(value) = self.syntax.text(node).parse::<u32>() {
            let off = if value == 1 { 0 } else { u64::from(value) + 1 };
            self.replace(node, &off.to_string(), "constant");
        }
    }

    /// Keeps one part of an expression in place of the whole, unless it needs the whole's brackets to span lines.
    pub fn keep(&mut self, whole: Node, part: Node, operator: &'static str) {
        if part.start_position().row == part.end_position().row {
            self.replace(whole, self.syntax.text(part), operator);
        }
    }

    /// Removes a statement with its lines, if they hold nothing else and its block holds something else.
    pub fn drop_statement(&mut self, statement: Node) {
        let source = self.syntax.source;
        let start = source[..statement.start_byte()].rfind('\n').map_or(0, |at| at + 1);
        let end = source[statement.end_byte()..].find('\n').map_or(source.len(), |at| statement.end_byte() + at + 1);
        let around = [&source[start..statement.start_byte()], &source[statement.end_byte()..end]];
        let has_company = statement.parent().is_some_and(|block| block.kind() == "block" && parts(block).len() > 1);
        if has_company && around.iter().all(|text| text.trim().is_empty()) {
            self.splice(statement, start..end, "", "dropped_statement");
        }
    }
}
