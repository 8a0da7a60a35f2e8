//! Python virtual environments, which agents make in their working tree and then send along with their work.

use std::collections::BTreeSet;

use crate::domain::{
    text::some_of,
    tree::{Tree, TreePath},
};

/// `venv`, `virtualenv` and `uv` all put this file at the top, whatever the folder is called.
const MARKER: &str = "pyvenv.cfg";
/// Bounds the memory that the folders' names take. Any further ones count as ordinary folders.
const MAX_FOLDERS: usize = 1000;

/// Folders that hold a `pyvenv.cfg`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environments(BTreeSet<String>);

impl Environments {
    /// Those that writing `paths` makes. A folder that the workspace has is part of the project, as a fixture may be.
    pub fn made_by<'a>(paths: impl IntoIterator<Item = &'a TreePath>, workspace: &Tree) -> Self {
        let mut found = Self::default();
        paths.into_iter().for_each(|path| found.look_at(path));
        found.0.retain(|folder| workspace.below(folder).next().is_none());
        found
    }

    /// Adds the file's folder if the file marks it as one.
    pub fn look_at(&mut self, file: &TreePath) {
        if file.name() == MARKER && self.0.len() < MAX_FOLDERS {
            self.0.extend(file.folders().last().map(str::to_owned));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hold(&self, path: &TreePath) -> bool {
        path.folders().any(|folder| self.0.contains(folder))
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// What to tell the agent once they are left out.
    pub fn note(&self) -> Option<String> {
        let names = some_of(self.folders().map(|folder| format!("{folder}/")));
        (!self.is_empty()).then(|| format!("left out a virtual environment: {names}"))
    }
}
