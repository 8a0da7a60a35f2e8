use std::collections::BTreeMap;

use super::tar_gz;

/// A task as its author would write it.
#[derive(Clone, Debug)]
pub struct TaskFolder {
    pub id: String,
    manifest: toml::Table,
    files: BTreeMap<String, String>,
}

impl TaskFolder {
    pub fn new(id: &str, verifier: &str) -> Self {
        let manifest = [("id", id), ("verifier", verifier)].map(|(key, value)| (key.to_owned(), value.into()));
        let folder = Self { id: id.to_owned(), manifest: manifest.into_iter().collect(), files: BTreeMap::new() };
        folder.file("prompt.md", "Make it right.\n")
    }

    /// Merges TOML into `task.toml`, such as `feedback = "full"` or `sandbox.pids = 32`.
    pub fn keys(mut self, keys: &str) -> Self {
        merge(&mut self.manifest, keys.parse().unwrap());
        self
    }

    pub fn file(mut self, path: &str, text: impl Into<String>) -> Self {
        self.files.insert(path.to_owned(), text.into());
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        assert!(self.files.remove(path).is_some(), "the task has no {path}");
        self
    }

    /// Every file of the folder, `task.toml` included.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = self.files.clone();
        files.entry("task.toml".to_owned()).or_insert_with(|| self.manifest.to_string());
        files
    }

    pub fn packed(&self) -> Vec<u8> {
        tar_gz(self.files())
    }
}

fn merge(table: &mut toml::Table, more: toml::Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(more)) => merge(inner, more),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
