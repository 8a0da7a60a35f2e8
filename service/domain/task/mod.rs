//! A task folder, read and checked.

pub mod alteration;
pub mod audit;
mod calibration;
pub mod logged_ids;
mod manifest;
pub mod proof;
pub mod resolve;
pub mod runner_settings;
pub mod scope;

use std::collections::{BTreeMap, BTreeSet};

use self::scope::{Access, Scope};
pub use self::{
    calibration::{Calibration, ExistingTests},
    manifest::{Completion, Feedback, IsolationChoice, Manifest, Match, OutOfScope, SandboxSection, Slice, Verifier},
};
use super::{
    digest::Digest,
    globs::Globs,
    submission::Edit,
    text,
    tree::{File, FileKind, Tree, TreePath},
};
use crate::domain::error::{InvalidInput, invalid};

pub const MANIFEST: &str = "task.toml";

#[derive(Clone, Debug)]
pub struct Task {
    pub manifest: Manifest,
    pub prompt: String,
    pub workspace: Tree,
    pub hidden: Tree,
    pub reference: Option<Edit>,
    pub wrong: BTreeMap<String, Edit>,
    pub scope: Scope,
    /// The files of the graded tree whose tests count.
    pub trusted: BTreeSet<TreePath>,
    /// Set where the tests are a repository's own, and run as its settings have them.
    pub own_suite: Option<OwnSuite>,
    removed: Globs,
}

#[derive(Clone, Debug, Default)]
pub struct OwnSuite {
    /// Python files that must compile, whether or not a test imports them.
    pub must_compile: Vec<TreePath>,
}

impl Task {
    /// Reads a folder, or lists all that is wrong with it whatever its verifier is.
    pub fn from_folder(folder: &Tree) -> Result<Self, Vec<String>> {
        Self::checked(Manifest::in_folder(folder).map_err(|problem| vec![problem.into()])?, folder)
    }

    /// As `from_folder`, with the manifest already read.
    pub fn checked(manifest: Manifest, folder: &Tree) -> Result<Self, Vec<String>> {
        let task = Self::assemble(manifest, folder).map_err(|problem| vec![problem.into()])?;
        let problems = task.problems(folder);
        if problems.is_empty() { Ok(task) } else { Err(problems) }
    }

    /// Reads a folder without judging it, as a sealed version is read: later rules never close an older version.
    pub fn assemble(manifest: Manifest, folder: &Tree) -> Result<Self, InvalidInput> {
        let (workspace, hidden) = (folder.subtree("workspace"), folder.subtree("hidden"));
        let prompt = folder.get("prompt.md").map(|file| text::decode(file.content())).transpose();
        let scope = Scope::new(&manifest, &workspace)?;
        let removed = Globs::paths(&manifest.remove).map_err(|cause| invalid!("`remove`: {cause}"))?;
        let protected = scope.protected_files().filter(|path| !removed.matches(path.as_str()));
        let planted = folder.subtree("wrong");
        let names = planted.paths().filter_map(|path| path.folders().next().or(path.as_str().strip_suffix(".patch")));
        let names: BTreeSet<&str> = names.collect();
        Ok(Self {
            prompt: prompt.map_err(|cause| invalid!("prompt.md: {cause}"))?.unwrap_or_default(),
            reference: answer(folder, "reference"),
            wrong: names.into_iter().filter_map(|name| Some((name.to_owned(), answer(&planted, name)?))).collect(),
            trusted: protected.chain(hidden.paths()).cloned().collect(),
            manifest,
            workspace,
            hidden,
            scope,
            own_suite: None,
            removed,
        })
    }

    /// A repository's enrolment, at another commit. Only its hidden tests count.
    pub fn with_workspace(&self, workspace: Tree) -> Self {
        Self { workspace, trusted: self.hidden.paths().cloned().collect(), ..self.clone() }
    }

    /// Whether a submission's version of this file is the one that is graded.
    pub fn is_editable(&self, path: &TreePath) -> bool {
        let is_hidden = self.hidden.contains(path.as_str()) || self.hidden.obstacles(path).next().is_some();
        self.scope.access(path) == Access::Writable && !is_hidden
    }

    /// The tree that is graded: a submission's, with `hidden/` laid last.
    pub fn with_hidden(&self, tree: Tree) -> Tree {
        let mut tree = self.without_hidden(tree);
        tree.overlay(&self.hidden);
        tree
    }

    /// A submission's tree with the task's own runner settings, and with `remove` applied.
    pub fn without_hidden(&self, mut tree: Tree) -> Tree {
        for (path, file) in self.restored_settings(&tree) {
            tree.insert(path, file);
        }
        tree.retain(|path| !self.removed.matches(path.as_str()));
        tree
    }

    /// The files in which a submission changed what configures the test runner, each with that put back.
    pub fn restored_settings(&self, submitted: &Tree) -> BTreeMap<TreePath, File> {
        let paths = submitted.paths().chain(self.workspace.paths());
        let shared = paths.filter(|path| runner_settings::may_hold_some(path) && !self.scope.names_outright(path));
        let restored = |path: &TreePath| {
            let (sealed, given) = (self.workspace.get(path.as_str()), submitted.get(path.as_str()));
            Some((path.clone(), runner_settings::restored(path, sealed, given)?))
        };
        shared.filter_map(restored).collect()
    }

    /// A hash of all that decides a verdict, apart from the image and the start state. `tests` stands for the ids.
    pub fn verifier_digest(&self, tests: Digest) -> Digest {
        let own = &self.manifest;
        let sections = [&own.answer, &own.cases, &own.command].into_iter();
        // Only where they are set, so that the hash of a task without them is what its verdicts recorded.
        let moved_hunks = own.moved_hunks.map(|moved| moved.as_str().into());
        let sections =
            sections.chain([&own.unittest, &own.rebuild, &moved_hunks].into_iter().filter(|section| section.is_some()));
        let settings = serde_json::json!([
            [own.verifier.as_str(), own.isolation.as_str(), own.out_of_scope.as_str()],
            [&own.protected, &own.remove, &own.run, &own.args, &own.require, &own.require_logged, &own.exclude],
            Vec::from_iter(sections),
            (&own.writable, own.noop_passes, &own.completion),
            (&own.sandbox.env, own.sandbox.limits(), own.sandbox.workdir()),
        ]);
        let mut files = self.with_hidden(self.workspace.clone());
        files.retain(|path| {
            let is_protected = self.scope.access(path) == Access::Protected;
            is_protected || self.trusted.contains(path) || runner_settings::may_hold_some(path)
        });
        Digest::of_parts([Digest::of(settings.to_string()), files.digest(), tests])
    }

    /// What is wrong with the task, whatever its verifier is.
    pub fn problems(&self, folder: &Tree) -> Vec<String> {
        let manifest = &self.manifest;
        let mut problems = manifest.problems();
        let mut require = |holds: bool, problem: &str| problems.extend((!holds).then(|| problem.to_owned()));
        require(
            !manifest.noop_passes || !self.wrong.is_empty(),
            "`noop_passes` needs a planted answer in wrong/, to prove that the grader can fail",
        );
        for name in std::iter::once("reference".to_owned()).chain(self.wrong.keys().map(|name| format!("wrong/{name}")))
        {
            let twice = folder.contains(&format!("{name}.patch")) && folder.below(&name).next().is_some();
            require(!twice, &format!("{name}/ and {name}.patch are both given: keep one"));
        }
        for path in folder.subtree("wrong").paths().filter(|path| path.folders().next().is_none()) {
            let misplaced = !path.name().ends_with(".patch") && !path.name().starts_with('.');
            require(!misplaced, &format!("wrong/{path} is not an answer: use wrong/NAME/{path} or wrong/NAME.patch"));
        }
        if let Some(completion) = &manifest.completion {
            let writable = TreePath::new(&completion.file).is_ok_and(|path| self.is_editable(&path));
            require(
                writable,
                &format!("`completion.file` names {}, which a submission may not write", completion.file),
            );
        }
        for (path, _) in self.hidden.iter().filter(|(_, file)| file.kind == FileKind::Link) {
            let inside = !self.with_hidden(self.workspace.clone()).escapes(path);
            require(inside, &format!("hidden/{path} is a link that points out of the tree: copy the file instead"));
        }
        problems
    }
}

/// An answer given as `NAME/` or as `NAME.patch`.
fn answer(folder: &Tree, name: &str) -> Option<Edit> {
    let files = folder.subtree(name);
    match folder.get(&format!("{name}.patch")) {
        Some(patch) => Some(Edit::Patch(patch.content().clone())),
        None => (!files.is_empty()).then(|| Edit::Files(Tree::default().changes_to(&files))),
    }
}

/// Never part of a task or a submission. Adding a name changes the digest of every task that holds it.
pub const GIT_AND_CACHE_FOLDERS: &[&str] = &[".git", "__pycache__", ".pytest_cache"];

/// An uploaded folder as it is stored: with `task.toml` at its top, and with no repository history.
pub fn tidied(upload: Tree) -> Tree {
    without_caches(match upload.sole_folder() {
        Some(outer) => upload.subtree(outer),
        None => upload,
    })
}

pub fn without_caches(mut tree: Tree) -> Tree {
    tree.retain(|path| !path.as_str().split('/').any(|part| GIT_AND_CACHE_FOLDERS.contains(&part)));
    tree
}

/// A folder laid over its base's. An answer in one form replaces the base's answer of that name in the other form.
pub fn over_base(mut base: Tree, folder: &Tree) -> Tree {
    let replaced = |path: &TreePath| {
        let is_answer =
            |name: &&str| *name == "reference" || name.strip_prefix("wrong/").is_some_and(|n| !n.contains('/'));
        match path.as_str().strip_suffix(".patch").filter(is_answer) {
            Some(name) => folder.below(name).next().is_some(),
            None => path.folders().filter(is_answer).any(|name| folder.contains(&format!("{name}.patch"))),
        }
    };
    base.retain(|path| !replaced(path));
    base.overlay(folder);
    base
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_and_an_outer_folder_are_dropped() {
        let upload = Tree::of(&[("t/task.toml", ""), ("t/workspace/.git/HEAD", ""), ("t/workspace/a", "")]);
        assert_eq!(tidied(upload), Tree::of(&[("task.toml", ""), ("workspace/a", "")]));
    }

    #[test]
    fn a_patch_replaces_the_bases_files_for_that_answer() {
        let base = Tree::of(&[("reference/a", "1"), ("wrong/x.patch", "2"), ("hidden/t", "3")]);
        let folder = Tree::of(&[("reference.patch", "4"), ("wrong/x/a", "5")]);
        assert_eq!(
            over_base(base, &folder),
            Tree::of(&[("reference.patch", "4"), ("wrong/x/a", "5"), ("hidden/t", "3")])
        );
    }
}
