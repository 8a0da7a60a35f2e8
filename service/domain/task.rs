//! A task folder, read and checked.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    digest::Digest,
    globs::Globs,
    manifest::{Manifest, Verifier},
    scope::{Access, Scope},
    submission::Edit,
    text,
    tree::{FileKind, Tree, TreePath},
};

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
    removed: Globs,
}

impl Task {
    /// Reads a folder, or lists all that is wrong with it.
    pub fn from_folder(folder: &Tree) -> Result<Self, Vec<String>> {
        Self::checked(Manifest::in_folder(folder).map_err(|problem| vec![problem])?, folder)
    }

    /// As `from_folder`, with the manifest already read.
    pub fn checked(manifest: Manifest, folder: &Tree) -> Result<Self, Vec<String>> {
        let task = Self::assemble(manifest, folder).map_err(|problem| vec![problem])?;
        let mut problems = task.manifest.problems();
        problems.extend(task.problems(folder));
        if problems.is_empty() { Ok(task) } else { Err(problems) }
    }

    /// Reads a folder without judging it, as a sealed version is read: later rules never close an older version.
    pub fn assemble(manifest: Manifest, folder: &Tree) -> Result<Self, String> {
        let (workspace, hidden) = (folder.subtree("workspace"), folder.subtree("hidden"));
        let prompt = folder.get("prompt.md").map(|file| text::decode(file.content())).transpose();
        let scope = Scope::new(&manifest, &workspace, &hidden)?;
        let removed = Globs::paths(&manifest.remove).map_err(|cause| format!("`remove`: {cause}"))?;
        let stays = |path: &&TreePath| hidden.contains(path.as_str()) || !removed.matches(path.as_str());
        let planted = folder.subtree("wrong");
        let names = planted.paths().filter_map(|path| path.folders().next().or(path.as_str().strip_suffix(".patch")));
        let names: BTreeSet<&str> = names.collect();
        Ok(Self {
            prompt: prompt.map_err(|cause| format!("prompt.md: {cause}"))?.unwrap_or_default(),
            reference: answer(folder, "reference"),
            wrong: names.into_iter().filter_map(|name| Some((name.to_owned(), answer(&planted, name)?))).collect(),
            trusted: scope.trusted().filter(stays).cloned().collect(),
            manifest,
            workspace,
            hidden,
            scope,
            removed,
        })
    }

    /// The tree that is graded: a submission's, with `remove` applied and `hidden/` laid last.
    pub fn with_hidden(&self, tree: Tree) -> Tree {
        let mut tree = self.without_removed(tree);
        tree.overlay(&self.hidden);
        tree
    }

    pub fn without_removed(&self, mut tree: Tree) -> Tree {
        tree.retain(|path| !self.removed.matches(path.as_str()));
        tree
    }

    /// A hash of all that decides a verdict, apart from the image and the start state.
    pub fn verifier_digest(&self, required: Digest) -> Digest {
        let Manifest { verifier, args, run, answer, cases, command, sandbox, .. } = &self.manifest;
        let mut settings = serde_json::json!([verifier, args, run, answer, sandbox.env, sandbox.limits()]);
        if cases.is_some() || command.is_some() {
            settings = serde_json::json!([settings, cases, command]);
        }
        let mut files = self.with_hidden(self.workspace.clone());
        files.retain(|path| self.scope.access(path) == Access::Protected);
        Digest::of_parts([Digest::of(settings.to_string()), files.digest(), required])
    }

    fn problems(&self, folder: &Tree) -> Vec<String> {
        let manifest = &self.manifest;
        let mut problems = Vec::new();
        let mut require = |holds: bool, problem: &str| problems.extend((!holds).then(|| problem.to_owned()));
        if manifest.verifier == Verifier::Answer {
            require(self.hidden.contains("key.json"), "hidden/key.json is missing: it maps each item to its value");
        } else {
            require(
                !self.trusted.is_empty() || matches!(manifest.verifier, Verifier::Cases | Verifier::Command),
                "no test can count: put tests in hidden/, or list them under `protected`",
            );
            let has_reference = self.reference.is_some() || manifest.noop_passes;
            require(has_reference, "a right answer is missing: add reference/ or reference.patch");
        }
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
            let writable =
                TreePath::new(&completion.file).is_ok_and(|path| self.scope.access(&path) == Access::Writable);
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

/// An uploaded folder as it is stored: with `task.toml` at its top, and with no repository history.
pub fn tidied(upload: Tree) -> Tree {
    let mut folder = match upload.sole_folder() {
        Some(outer) => upload.subtree(outer),
        None => upload,
    };
    folder
        .retain(|path| !path.as_str().split('/').any(|part| matches!(part, ".git" | "__pycache__" | ".pytest_cache")));
    folder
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
    fn every_fault_of_a_folder_is_named_at_once() {
        let folder = Tree::of(&[("task.toml", "id = 't'\nverifier = 'pytest'"), ("wrong/a.py", "")]);
        let problems = Task::from_folder(&folder).unwrap_err().join("\n");
        for named in ["hidden/", "reference/", "wrong/a.py"] {
            assert!(problems.contains(named), "{problems}");
        }
    }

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
