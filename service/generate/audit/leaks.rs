//! Lines of the hidden tests or of the reference that an agent can read.

use std::collections::{BTreeSet, HashSet};

use super::solution::{Change, changes, is_test, public_texts};
use crate::{
    domain::{
        Globs, Tree, TreePath,
        task::{
            Task,
            audit::{AuditFinding, Weakness},
        },
        text,
    },
    generate::syntax::Language,
};

/// Lines that a prompt must give, or that any two files share.
const COMMON: &[&str] = &[
    "import ",
    "from ",
    "use ",
    "def ",
    "async def ",
    "class ",
    "fn ",
    "pub fn ",
    "pub struct ",
    "impl",
    "@",
    "#",
    "//",
    "if __name__",
];
/// Fewer characters than this can be the same in two source files by chance.
const BEYOND_CHANCE: usize = 60;

/// A text's distinctive lines, without blanks.
type Lines = BTreeSet<String>;

/// A file or the prompt, as an agent gets it.
struct Public<'a> {
    place: String,
    path: Option<&'a TreePath>,
    /// Each line, also without the marks of a comment, quotation or diff, and each span of inline code.
    fragments: HashSet<String>,
}

/// `test_files` are those that define a required test.
pub fn leaks(task: &Task, reference: &Tree, test_files: &BTreeSet<&str>) -> Vec<AuditFinding> {
    let hidden: Vec<(&TreePath, Lines)> = task
        .hidden
        .iter()
        .filter_map(|(path, file)| {
            let lines = distinctive(&text::decode(file.content()).ok()?);
            // A hidden file that replaces a visible one keeps only its own lines secret.
            let visible = task.workspace.get(path.as_str()).and_then(|file| text::decode(file.content()).ok());
            Some((path, &lines - &distinctive(&visible.unwrap_or_default())))
        })
        .collect();
    let added: Vec<(Change, Lines)> = changes(task, reference)
        .filter(|change| !is_test(change.path))
        .map(|change| {
            let lines = &distinctive(change.after) - &distinctive(change.before);
            (change, lines)
        })
        .collect();
    let mut found = copies_in_place(task, test_files);
    for (place, path, text) in public_texts(task) {
        let public = Public { place, path, fragments: fragments(&text) };
        found.extend(hidden.iter().filter_map(|(path, lines)| public.shows_hidden(path, lines)));
        // Code that the reference moves out of a file was never a secret.
        let is_rewritten = path.is_some_and(|path| reference.get(path.as_str()) != task.workspace.get(path.as_str()));
        let secrets = added.iter().filter(|(change, _)| !is_rewritten || path == Some(change.path));
        found.extend(secrets.filter_map(|(change, lines)| public.shows_reference(change, lines)));
    }
    found
}

/// Hidden files that decide the verdict and stand in the workspace too, where the manifest does not say so.
fn copies_in_place(task: &Task, test_files: &BTreeSet<&str>) -> Vec<AuditFinding> {
    let protected = Globs::paths(&task.manifest.protected).ok();
    let copies = task.hidden.iter().filter(|(path, file)| {
        let path = path.as_str();
        (test_files.contains(path) || path == "cases.jsonl")
            && task.workspace.get(path).is_some_and(|copy| copy.content() == file.content())
            && !protected.as_ref().is_some_and(|globs| globs.matches(path))
    });
    let finding = |path: &TreePath| {
        let message =
            format!("it is a copy of hidden/{path}: delete it, or list it under `protected` if agents may see it");
        AuditFinding::new(Weakness::Leak, format!("workspace/{path}"), message)
    };
    copies.map(|(path, _)| finding(path)).collect()
}

impl Public<'_> {
    fn shared<'l>(&self, lines: &'l Lines) -> Vec<&'l String> {
        lines.iter().filter(|line| self.fragments.contains(*line)).collect()
    }

    fn shows_hidden(&self, path: &TreePath, lines: &Lines) -> Option<AuditFinding> {
        let shared = self.shared(lines);
        let assertions = shared.iter().filter(|line| line.trim_start_matches("self.").starts_with("assert")).count();
        let enough_assertions = match self.path {
            None => 1,
            // Visible tests share examples with hidden ones as a matter of course.
            Some(path) if is_test(path) => usize::MAX,
            Some(_) => 3,
        };
        let is_most = 2 * shared.len() > lines.len();
        (is_most || assertions >= enough_assertions).then(|| {
            let message =
                format!("it holds {} of the {} distinctive lines of hidden/{path}", shared.len(), lines.len());
            AuditFinding::new(Weakness::Leak, &self.place, message)
        })
    }

    fn shows_reference(&self, change: &Change, added: &Lines) -> Option<AuditFinding> {
        let shared = self.shared(added);
        if shared.is_empty() || 2 * shared.len() < added.len() {
            return None;
        }
        let is_other_source =
            self.path.is_some_and(|path| path != change.path && Language::of(path.as_str()).is_some());
        let is_copy = || {
            let whole = distinctive(change.after);
            10 * self.shared(&whole).len() >= 9 * whole.len()
        };
        let is_long = shared.len() > 1 && shared.iter().map(|line| line.len()).sum::<usize>() >= BEYOND_CHANCE;
        (!is_other_source || is_long || is_copy()).then(|| {
            let (held, all, path) = (shared.len(), added.len(), change.path);
            let message = format!("it holds {held} of the {all} distinctive lines that the reference adds to {path}");
            AuditFinding::new(Weakness::Leak, &self.place, message)
        })
    }
}

fn squeezed(line: &str) -> String {
    line.chars().filter(|c| !c.is_whitespace() && *c != '\u{feff}').map(|c| if c == '\'' { '"' } else { c }).collect()
}

fn distinctive(text: &str) -> Lines {
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let code = lines.filter(|line| line.contains(['=', '(', '[', '{', ',']) || line.starts_with("return "));
    let own = code.filter(|line| !COMMON.iter().any(|start| line.starts_with(start)));
    own.map(squeezed).filter(|line| line.len() >= 9).collect()
}

fn fragments(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    for line in text.lines().map(squeezed) {
        found.extend(line.split('`').skip(1).step_by(2).map(str::to_owned));
        found.insert(line.trim_start_matches(['#', '/', '!', '+', '-', '>', '*']).to_owned());
        // As in "Hint: return a + b".
        found.extend(line.split_once(':').map(|(_, rest)| rest.to_owned()));
        found.insert(line);
    }
    found
}
