//! The task folders of a pool: its base, and one repair task for each bug.

use serde_json::{Value, json};

use super::{Options, candidates::Candidate, outline, project::Project, vetting::Kept};
use crate::{
    domain::{
        Digest, File, InvalidInput, Tree, TreePath,
        task::{MANIFEST, Task, Verifier},
    },
    verifier::cargo,
};

/// Above this many tests, carrying every call to a separate process makes trials too slow.
const MAX_TESTS_APART: usize = 5000;

pub struct Folders<'a> {
    project: &'a Project,
    options: &'a Options,
    /// What an agent would get if there were no bug.
    pub workspace: Tree,
    pub hidden: Tree,
    /// Stands for the project and the options.
    pub digest: Digest,
}

impl<'a> Folders<'a> {
    pub fn new(project: &'a Project, options: &'a Options) -> Self {
        let hidden = if options.hidden_tests { project.tests.clone() } else { Tree::default() };
        let mut workspace = project.files.clone();
        workspace.retain(|path| !hidden.contains(path.as_str()));
        if project.verifier == Verifier::Cargo {
            // The crate must still build, and its sources name these as modules.
            let is_module =
                |path: &&TreePath| path.name().ends_with(".rs") && path.as_str().split('/').any(|part| part == "src");
            hidden.paths().filter(is_module).for_each(|path| workspace.insert(path.clone(), File::regular("")));
            workspace = cargo::workspace_for_setup(&workspace);
        }
        let digest = Digest::of(json!([project.files.digest(), project.name, options]).to_string());
        Self { project, options, workspace, hidden, digest }
    }

    pub fn image(&self) -> &str {
        let usual = if self.project.verifier == Verifier::Cargo { "rust" } else { "python" };
        self.options.image.as_deref().unwrap_or(usual)
    }

    /// The base's workspace, which agents can fetch and `setup` sees. Bugs go only into the bodies that it lacks.
    pub fn skeleton(&self) -> Tree {
        let mut tree = self.workspace.clone();
        for (path, text) in &self.project.sources {
            tree.insert(path.clone(), self.project.rewritten(path, outline::skeleton(path.as_str(), text)));
        }
        tree
    }

    /// Other content gives another id, so that tasks can name version 1 on any server.
    pub fn base_id(&self) -> String {
        format!("{}/base-{:.10}", self.project.name, self.base_key("id"))
    }

    fn base_key(&self, purpose: &str) -> Digest {
        let content = json!([
            purpose,
            self.project.files.digest(),
            self.skeleton().digest(),
            self.hidden.digest(),
            self.base_sandbox()
        ]);
        Digest::of(content.to_string())
    }

    fn base_sandbox(&self) -> Value {
        let Options { timeout_seconds, memory_mb, .. } = self.options;
        json!({"image": self.image(), "setup": self.project.setup, "timeout_seconds": timeout_seconds, "memory_mb": memory_mb})
    }

    /// A base must seal like any task. This one asks for a key that no agent has, so it adds no pass to a score.
    pub fn base(&self) -> Tree {
        let key = self.base_key("key");
        let manifest = json!({
            "id": self.base_id(),
            "verifier": "command",
            "command": {"run": ["grep", "-qx", key, "pool.key"]},
            "labels": {"generated": "base"},
            "sandbox": self.base_sandbox(),
        });
        let mut folder = Tree::of(&[
            (MANIFEST, &as_toml(&manifest)),
            (
                "prompt.md",
                "This is not a task to solve. It holds the image and the files that a pool of tasks share.\n",
            ),
            ("reference.patch", &format!("--- /dev/null\n+++ b/pool.key\n@@ -0,0 +1 @@\n+{key}\n")),
        ]);
        put(&mut folder, "workspace", &self.skeleton());
        put(&mut folder, "hidden", &self.hidden);
        folder
    }

    fn manifest(&self, id: &str, run: &[String]) -> Value {
        let mut manifest = json!({"id": id, "verifier": self.project.verifier, "run": run, "args": self.options.args});
        if !self.options.hidden_tests {
            manifest["protected"] = json!(self.project.test_places);
        }
        manifest
    }

    /// The task that runs these tests of the project, or all of them, as a sealed task would.
    pub fn rehearsal(&self, run: &[String], timeout_seconds: f64) -> Result<Task, InvalidInput> {
        let mut manifest = self.manifest("rehearsal", run);
        manifest["sandbox"] = json!({"timeout_seconds": timeout_seconds, "memory_mb": self.options.memory_mb});
        let mut folder = Tree::default();
        put(&mut folder, "workspace", &self.workspace);
        put(&mut folder, "hidden", &self.hidden);
        Task::assemble(serde_json::from_value(manifest).map_err(InvalidInput::new)?, &folder)
    }

    /// A task's folder name, which says nothing of its bug.
    pub fn name_of(&self, candidate: &Candidate) -> String {
        format!("{:.10}", Digest::of_parts([self.digest, candidate.fingerprint]))
    }

    pub fn id_of(&self, candidate: &Candidate) -> String {
        format!("{}/{}", self.project.name, self.name_of(candidate))
    }

    pub fn task(&self, base_id: &str, candidate: &Candidate, kept: &Kept) -> Tree {
        let mut manifest = self.manifest(&self.id_of(candidate), &kept.run);
        manifest["base"] = json!(format!("{base_id}@1"));
        manifest["exclude"] = json!(kept.exclude);
        manifest["labels"] = json!({
            "generated": "repair",
            "project": self.project.name,
            "module": candidate.path,
            "operator": candidate.mutant.operator,
            "seed": self.options.seed.to_string(),
        });
        if self.project.verifier == Verifier::Pytest && kept.required > MAX_TESTS_APART {
            manifest["isolation"] = json!("shared");
        }
        let mut sources = self.workspace.clone();
        sources.retain(|path| self.project.sources.contains_key(path));
        let mut reference = sources.clone();
        reference.retain(|path| *path == candidate.path);
        let mut folder = Tree::of(&[(MANIFEST, &as_toml(&manifest)), ("prompt.md", &self.prompt(kept))]);
        put(&mut folder, "workspace", &candidate.injected(self.project, sources));
        put(&mut folder, "reference", &reference);
        folder
    }

    fn prompt(&self, kept: &Kept) -> String {
        let command = if self.project.verifier == Verifier::Cargo { "cargo test" } else { "python -m pytest" };
        let mut text =
            "# Fix the bug\n\nThis project has one bug, which makes some of its tests fail. Find it and fix it, \
                        without changing any other behaviour.\n\n"
                .to_owned();
        text += &match self.options.hidden_tests {
            true => "The tests are not in the workspace.\n".to_owned(),
            false => format!("Run the tests with `{command}`. Changes to them are ignored.\n"),
        };
        if !self.options.blind && !kept.clues.is_empty() {
            text += "\nThe failing tests include:\n\n";
            text.extend(kept.clues.iter().map(|name| format!("- `{name}`\n")));
        }
        text
    }
}

fn put(folder: &mut Tree, name: &str, files: &Tree) {
    for (path, file) in files.iter() {
        folder.insert(TreePath::new(&format!("{name}/{path}")).expect("a path in a folder is a path"), file.clone());
    }
}

fn as_toml(manifest: &Value) -> String {
    let mut manifest = manifest.as_object().cloned().unwrap_or_default();
    manifest.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
    toml::to_string_pretty(&manifest).expect("a manifest has no null")
}
