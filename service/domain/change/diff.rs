//! All that can be said of a change before anything runs.

use std::collections::BTreeSet;

use super::{
    layout::{Layout, Split, is_prose, text_of},
    probes::{Probes, Reached},
    report::LineCoverage,
    test_source::TestSource,
};
use crate::domain::{
    syntax::{Language, Syntax},
    tree::{Tree, TreePath, is_test_file},
};

pub struct Diff<'a> {
    pub head: &'a Tree,
    pub base_split: Split,
    head_split: Split,
    /// The base, in the form in which its tests are run.
    pub base_form: Tree,
    /// The base's tests with the head's sources.
    pub old_form: Tree,
    /// Whether the head's own suite is anything but `old_form`.
    pub changes_tests: bool,
    /// The Python test modules that differ, if nothing else in the tests does and no other file imports them.
    pub lone_test_modules: Option<BTreeSet<TreePath>>,
    /// Whether anything differs but tests and prose.
    pub changes_behaviour: bool,
    /// Python sources that seem to have gained a syntax error, which no test may notice.
    pub unparsed: Vec<TreePath>,
    pub probes: Probes,
    pub base_source: TestSource,
    pub head_source: TestSource,
    is_reached_by_build: bool,
}

impl<'a> Diff<'a> {
    pub fn of(layout: &Layout, base: &Tree, head: &'a Tree) -> Self {
        let (base_split, head_split) = (layout.split(base), layout.split(head));
        let (old, new) = (&base_split.sources, &head_split.sources);
        let (base_form, old_form) = (base_split.join(old), base_split.join(new));
        let test_changes = Vec::from_iter(old_form.changes_to(&head_split.join(new)).into_keys());
        let changed = Vec::from_iter(old.changes_to(new).into_keys());
        let source = |split: &Split| {
            TestSource::read(
                split.tests.iter(),
                changed.iter().filter_map(|path| Some((path, split.sources.get(path.as_str())?))),
            )
        };
        let weighty = Vec::from_iter(
            changed.iter().filter(|path| !is_prose(path) && !means_the_same(path, &base_form, &old_form)),
        );
        let code = Vec::from_iter(changed.iter().filter(|path| layout.is_code(path)));
        Self {
            head,
            changes_tests: !test_changes.is_empty(),
            lone_test_modules: test_changes
                .iter()
                .all(|path| is_lone_module(path, &head_split.tests))
                .then(|| test_changes.into_iter().collect()),
            changes_behaviour: !weighty.is_empty(),
            unparsed: code
                .iter()
                .filter(|path| is_unparsed(path, new) && !is_unparsed(path, old))
                .map(|path| (*path).clone())
                .collect(),
            probes: Probes::between(old, new, code),
            base_source: source(&base_split),
            head_source: source(&head_split),
            is_reached_by_build: !weighty.is_empty()
                && weighty.iter().all(|path| layout.is_build_file(path))
                && base_split.tests == head_split.tests,
            base_split,
            head_split,
            base_form,
            old_form,
        }
    }

    /// The head's tests with the base's sources.
    pub fn new_tests_at_base(&self) -> Tree {
        self.head_split.join(&self.base_split.sources)
    }

    pub fn coverage(&self, reached: &Reached, by_own_tests: &Reached) -> LineCoverage {
        LineCoverage {
            changed: self.probes.changed_lines(),
            run: self.probes.lines_run(reached),
            run_by_own_tests: self.probes.lines_run(by_own_tests),
            not_run: self.probes.missed(reached),
            reached_by_build: self.is_reached_by_build,
        }
    }
}

fn text<'t>(path: &TreePath, tree: &'t Tree) -> Option<&'t str> {
    tree.get(path.as_str()).and_then(text_of)
}

/// A manifest may differ in its comments alone, and a Rust file in the blanks that its tests left.
fn means_the_same(path: &TreePath, old: &Tree, new: &Tree) -> bool {
    let Some((old, new)) = text(path, old).zip(text(path, new)) else { return false };
    match path.name().rsplit('.').next() {
        Some("toml") => old.parse::<toml::Table>().is_ok_and(|old| Ok(old) == new.parse()),
        Some("rs") => {
            old.lines().filter(|line| !line.trim().is_empty()).eq(new.lines().filter(|line| !line.trim().is_empty()))
        }
        _ => false,
    }
}

fn is_lone_module(path: &TreePath, tests: &Tree) -> bool {
    let Some(name) = path.name().strip_suffix(".py").filter(|_| is_test_file(path)) else { return false };
    let imports_it = |line: &str| {
        let is_import = line.contains("import") || line.contains("pytest_plugins");
        is_import && line.split(|letter: char| letter != '_' && !letter.is_alphanumeric()).any(|word| word == name)
    };
    !tests.iter().any(|(_, file)| text_of(file).is_some_and(|text| text.lines().any(imports_it)))
}

/// A template for a project is not meant to parse.
fn is_unparsed(path: &TreePath, tree: &Tree) -> bool {
    let is_python = Language::of(path.as_str()) == Some(Language::Python) && !path.as_str().contains("{{");
    let syntax = text(path, tree).filter(|_| is_python).and_then(|text| Syntax::parse(path.as_str(), text));
    syntax.is_some_and(|syntax| syntax.root().has_error())
}
