//! One change to one file, and the list of them.

use std::ops::Range;

use super::{python, rust, sites::Sites};
use crate::generate::syntax::{Language, Syntax, is_function, walk};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    /// 1-based.
    pub line: u32,
    /// The kind of bug, such as `boundary`.
    pub operator: &'static str,
    /// Such as `Version.__lt__` or `Version::cmp`; `None` outside a function.
    pub function: Option<String>,
    /// The bytes of the source that are replaced.
    pub span: Range<usize>,
    pub replacement: String,
}

impl Mutant {
    /// `source` must be the text in which the mutant was found.
    pub fn apply(&self, source: &str) -> String {
        [&source[..self.span.start], &self.replacement, &source[self.span.end..]].concat()
    }
}

/// All the mutants of a `.py` or `.rs` file, in source order. Each parses, but may not type-check or change behaviour.
pub fn mutants(path: &str, source: &str) -> Vec<Mutant> {
    let Some(syntax) = Syntax::parse(path, source) else { return Vec::new() };
    let mut sites = Sites { syntax: &syntax, found: Vec::new() };
    let is_code = |node| match syntax.language {
        Language::Python => python::is_code(&syntax, node),
        Language::Rust => rust::is_code(&syntax, node),
    };
    let is_broken = |node: tree_sitter::Node| node.is_error() || (is_function(node) && node.has_error());
    for node in walk(syntax.root(), |node| !is_broken(node) && is_code(node)).filter(|node| !node.has_error()) {
        match syntax.language {
            Language::Python => python::visit(&mut sites, node),
            Language::Rust => rust::visit(&mut sites, node),
        };
    }
    let mut found = sites.found;
    found.sort_by(|a, b| (a.span.start, a.span.end, &a.replacement).cmp(&(b.span.start, b.span.end, &b.replacement)));
    found.dedup_by(|a, b| a.span == b.span && a.replacement == b.replacement);
    found
}
