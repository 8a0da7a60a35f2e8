//! What a task's reference changes.

use std::{collections::BTreeSet, ops::RangeInclusive};

use crate::{
    domain::{Tree, TreePath, task::Task, text},
    generate::syntax::{Language, Syntax, is_function, line, walk},
};

/// Larger files are data, and comparing them line by line can take too long.
const MAX_LINES: usize = 20_000;

/// A text file that the reference adds or alters.
pub(super) struct Change<'a> {
    pub path: &'a TreePath,
    pub before: &'a str,
    pub after: &'a str,
}

/// The parts of a file, as the reference has it, that its change touches.
#[derive(Default)]
pub(super) struct Touched {
    /// The changed lines, and all of each function that holds one.
    pub lines: Vec<RangeInclusive<u32>>,
    pub functions: BTreeSet<String>,
}

pub(super) fn utf8<'a>(tree: &'a Tree, path: &TreePath) -> Option<&'a str> {
    std::str::from_utf8(tree.get(path.as_str())?.content()).ok()
}

pub(super) fn changes<'a>(task: &'a Task, reference: &'a Tree) -> impl Iterator<Item = Change<'a>> {
    reference.paths().filter_map(move |path| {
        let (before, after) = (utf8(&task.workspace, path).unwrap_or_default(), utf8(reference, path)?);
        (before != after).then_some(Change { path, before, after })
    })
}

/// Whether a file is Python or Rust that an agent may write, and is not a test.
pub(super) fn is_source(task: &Task, path: &TreePath) -> bool {
    Language::of(path.as_str()).is_some() && task.is_editable(path) && !is_test(path)
}

/// Benchmarks and helpers such as `test_utils.rs` count too, since they are no part of a solution.
pub(super) fn is_test(path: &TreePath) -> bool {
    crate::domain::test_place(path).is_some()
        || path.name().starts_with("test_")
        || path.as_str().split('/').any(|part| part == "benches")
}

/// All the text that an agent is given, by its path in the task's folder, with the workspace's path for it.
pub(super) fn public_texts(task: &Task) -> impl Iterator<Item = (String, Option<&TreePath>, String)> {
    let files = task
        .workspace
        .iter()
        .filter_map(|(path, file)| Some((format!("workspace/{path}"), Some(path), text::decode(file.content()).ok()?)));
    std::iter::once(("prompt.md".to_owned(), None, task.prompt.clone())).chain(files)
}

impl Change<'_> {
    pub fn touched(&self) -> Touched {
        let edits = self.edited_lines();
        let mut touched = Touched { lines: edits.clone(), ..Touched::default() };
        let Some(syntax) = Syntax::parse(self.path.as_str(), self.after) else { return touched };
        for function in walk(syntax.root(), |_| true).filter(|node| is_function(*node)) {
            let (first, last) = (line(function), function.end_position().row as u32 + 1);
            if edits.iter().any(|edit| *edit.start() <= last && first <= *edit.end()) {
                touched.lines.push(first..=last);
                touched.functions.insert(syntax.field(function, "name").to_owned());
            }
        }
        touched
    }

    /// A deletion counts as an edit of the line before it.
    fn edited_lines(&self) -> Vec<RangeInclusive<u32>> {
        if self.before.lines().count() + self.after.lines().count() > MAX_LINES {
            return Vec::from([1..=u32::MAX]);
        }
        let [before, after] = [self.before, self.after].map(|text| text.replace("\r\n", "\n"));
        let patch = diffy::DiffOptions::new().set_context_len(0).create_patch(&before, &after);
        let ranges = patch.hunks().iter().map(|hunk| hunk.new_range());
        ranges.map(|range| range.start() as u32..=(range.start() + range.len().max(1) - 1) as u32).collect()
    }
}
