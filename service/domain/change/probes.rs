//! Measuring which tests run the changed lines. A probe is a statement that notes its number and the running test.
//!
//! That needs no tool beyond the compiler, costs nothing in unchanged code, and follows threads and subprocesses.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    changed_lines::{Site, changed_lines, is_docstring},
    layout::text_of,
    report::{LineRange, MAX_ITEMS},
};
use crate::domain::{
    syntax::{Language, Syntax, parts},
    task::alteration::{self, Replacement},
    tree::{Tree, TreePath},
    verdict::{Results, Status, TestResult},
};

/// The file that probes append to, and the variable that tells the runner to report it.
pub const HITS: (&str, &str) = ("PROCTOR_PROBES", "/tmp/proctor-probes");
const PYTHON_PROBE: &str = include_str!("../../../sandbox-images/probes/probe.py");
const RUST_PROBE: &str = include_str!("../../../sandbox-images/probes/probe.rs");

/// The numbers of the probes that were passed.
pub type Reached = BTreeSet<usize>;

#[derive(Default)]
pub struct Probes {
    /// Each changed line, with the number of its probe.
    lines: Vec<(TreePath, u32, Option<usize>)>,
    insertions: Vec<Replacement>,
}

impl Probes {
    /// For the lines of these files that differ between two trees.
    pub fn between<'a>(old: &Tree, new: &Tree, paths: impl IntoIterator<Item = &'a TreePath>) -> Self {
        let (mut probes, mut count) = (Self::default(), 0);
        for path in paths {
            let [old, new] = [old, new].map(|tree| tree.get(path.as_str()).and_then(text_of).unwrap_or_default());
            let mut numbers = BTreeMap::new();
            for (line, site) in changed_lines(path.as_str(), old, new) {
                let next = count + numbers.len();
                probes.lines.push((path.clone(), line, site.map(|site| *numbers.entry(site).or_insert(next))));
            }
            count += numbers.len();
            let insertions = insertions(path.as_str(), new, &numbers).into_iter();
            probes.insertions.extend(insertions.map(|(at, text)| Replacement {
                file: path.clone(),
                bytes: at..at,
                text,
            }));
        }
        probes
    }

    /// Whether no changed line can be seen to run.
    pub fn is_empty(&self) -> bool {
        self.insertions.is_empty()
    }

    pub fn changed_lines(&self) -> usize {
        self.lines.len()
    }

    /// `tree` must have the new sources, each byte at its place.
    pub fn inserted_in(&self, tree: &Tree) -> Tree {
        let mut tree = tree.clone();
        alteration::apply(&mut tree, &self.insertions);
        tree
    }

    /// The changed lines that these probes do not stand for.
    pub fn missed(&self, reached: &Reached) -> Vec<LineRange> {
        let mut ranges = Vec::<LineRange>::new();
        for (path, line, _) in self.lines.iter().filter(|(.., probe)| probe.is_none_or(|one| !reached.contains(&one))) {
            match ranges.last_mut() {
                Some(range) if range.file == path.as_str() && range.last + 1 == *line => range.last = *line,
                _ => ranges.push(LineRange { file: path.to_string(), first: *line, last: *line }),
            }
        }
        ranges.truncate(MAX_ITEMS);
        ranges
    }

    pub fn lines_run(&self, reached: &Reached) -> usize {
        self.lines.iter().filter(|(.., probe)| probe.is_some_and(|one| reached.contains(&one))).count()
    }
}

fn insertions(path: &str, source: &str, numbers: &BTreeMap<Site, usize>) -> Vec<(usize, String)> {
    let Some(syntax) = Syntax::parse(path, source).filter(|_| !numbers.is_empty()) else { return Vec::new() };
    let filled = |template: &str| template.replace("HITS_FILE", HITS.1);
    if syntax.language == Language::Rust {
        // On one line, so that messages and doctests keep their line numbers.
        let probe = Vec::from_iter(filled(RUST_PROBE).split_whitespace().map(str::to_owned)).join(" ");
        return numbers
            .iter()
            .map(|(site, number)| (site.byte, probe.replace("NUMBER", &number.to_string())))
            .collect();
    }
    let calls = numbers.iter().map(|(site, number)| {
        let indent = &source[source[..site.byte].rfind('\n').map_or(0, |at| at + 1)..site.byte];
        let separator = if site.needs_own_line { format!("\n{indent}") } else { "; ".to_owned() };
        (site.byte, format!("_proctor_probe({number}){separator}"))
    });
    let may_follow = |node: &tree_sitter::Node| !is_docstring(*node) && node.kind() != "future_import_statement";
    let definition =
        parts(syntax.root()).into_iter().find(may_follow).map(|node| (node.start_byte(), filled(PYTHON_PROBE)));
    definition.into_iter().chain(calls).collect()
}

/// The probes that were passed by tests which `counts` accepts, and which passed themselves.
///
/// A hit on a nameless thread or in a doctest names only its cargo target, and counts if all of that target's tests do.
pub fn reached(results: &Results, counts: impl Fn(&str, &TestResult) -> bool) -> Reached {
    let is_credited = |name: &String| {
        let target = name.match_indices("::").nth(1).map_or(name.as_str(), |(at, _)| &name[..at + 2]);
        let tests = match results.tests.get_key_value(name) {
            Some(test) => vec![test],
            None => results
                .tests
                .iter()
                .filter(|(id, test)| id.starts_with(target) && test.status != Status::Skipped)
                .collect(),
        };
        !tests.is_empty() && tests.iter().all(|(id, test)| test.status.is_pass() && counts(id, test))
    };
    results
        .probes
        .iter()
        .filter(|(name, _)| is_credited(name))
        .flat_map(|(_, numbers)| numbers.iter().copied())
        .collect()
}
