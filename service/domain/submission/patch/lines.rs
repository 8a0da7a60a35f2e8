//! A patch's lines, and the parser's place among them.

use super::section::bare;
use crate::domain::tree::Tree;

pub struct Parser<'a, 't> {
    pub lines: &'a [&'a [u8]],
    /// The next line to read.
    pub at: usize,
    /// Whether a markdown fence is open.
    pub fenced: bool,
    /// The index of the last line if it had no newline.
    pub unterminated: Option<usize>,
    pub tree: &'t Tree,
}

impl<'a> Parser<'a, '_> {
    /// The line at `at` without its ending; empty past the end.
    pub fn line(&self, at: usize) -> &'a [u8] {
        self.lines.get(at).map_or(&[], |line| bare(line))
    }

    /// The names on a `---` line at `at` and the `+++` line after it.
    pub fn labels(&self, at: usize) -> Option<(&'a [u8], &'a [u8])> {
        Some((self.line(at).strip_prefix(b"--- ")?, self.line(at + 1).strip_prefix(b"+++ ")?))
    }

    /// The first line from `at` on that is not empty, or the end.
    pub fn past_blanks(&self, at: usize) -> usize {
        (at..self.lines.len()).find(|&at| !self.line(at).is_empty()).unwrap_or(self.lines.len())
    }
}

pub fn is_fence(line: &[u8]) -> bool {
    line.starts_with(b"```") || line.starts_with(b"~~~")
}

/// The first line of a commit from `git format-patch` or `git log -p`.
pub fn starts_commit(line: &[u8]) -> bool {
    let id = line.strip_prefix(b"From ").or(line.strip_prefix(b"commit ")).and_then(|rest| rest.get(..40));
    id.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}
