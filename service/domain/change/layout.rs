//! What each file of a repository is for, so that one commit's tests can run against another's sources.

use std::collections::BTreeMap;

use super::inline_tests::{self, InlineTests};
use crate::domain::{
    globs::Globs,
    syntax::Language,
    task::{Task, manifest::Verifier, runner_settings, scope::Access},
    tree::{File, FileKind, Tree, TreePath, test_place},
};

const TEST_DATA_FOLDERS: [&str; 5] = ["testdata", "test_data", "test-data", "snapshots", "__snapshots__"];
const PYTHON_DEPENDENCY_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const CARGO_DEPENDENCY_FILES: [&str; 2] = ["Cargo.toml", "Cargo.lock"];
/// A Python project compiles these when it is installed, so its image holds their build.
const NATIVE_ENDINGS: [&str; 10] = [".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f90"];
const OTHER_BUILD_FILES: [&str; 6] = ["build.rs", "MANIFEST.in", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock"];
const PROSE_ENDINGS: [&str; 3] = [".md", ".rst", ".adoc"];
const PROSE_NAMES: [&str; 6] = ["README", "LICENSE", "LICENCE", "CHANGE", "AUTHORS", "NEWS"];

/// The rules of one enrolment.
pub struct Layout<'a> {
    task: &'a Task,
    named_sources: Globs,
}

/// A tree with its tests taken apart from the rest. Every line of `sources` keeps its place.
pub struct Split {
    pub sources: Tree,
    /// Test files, their helpers and data, and what configures the test runner.
    pub tests: Tree,
    /// The tests that stood among Rust sources, by the file that held them.
    inline: BTreeMap<TreePath, InlineTests>,
}

impl<'a> Layout<'a> {
    pub fn of(task: &'a Task) -> Self {
        let patterns = task.manifest.repository.as_ref().map(|repository| repository.sources.as_slice());
        Self { task, named_sources: Globs::paths(patterns.unwrap_or_default()).unwrap_or_default() }
    }

    fn is_cargo(&self) -> bool {
        self.task.manifest.verifier == Verifier::Cargo
    }

    fn is_test(&self, path: &TreePath) -> bool {
        let is_data = || path.as_str().split('/').any(|part| TEST_DATA_FOLDERS.contains(&part));
        let is_usual = || self.task.manifest.protected.is_empty() && (test_place(path).is_some() || is_data());
        let is_lock = path.name() == "Cargo.lock";
        !is_lock
            && !self.named_sources.matches(path.as_str())
            && (is_usual() || self.task.scope.access(path) == Access::Protected)
    }

    /// Whether the image must be built again when this file changes.
    pub fn decides_image(&self, path: &TreePath) -> bool {
        let (name, sandbox) = (path.name(), &self.task.manifest.sandbox);
        let is_native = !self.is_cargo() && NATIVE_ENDINGS.iter().any(|ending| name.ends_with(ending));
        let is_read_by_setup = sandbox
            .setup
            .iter()
            .flat_map(|line| line.split([' ', '\'', '"', '=']))
            .any(|word| word.trim_start_matches("./") == path.as_str());
        self.declares_dependencies(path) || is_read_by_setup || (is_native && test_place(path).is_none())
    }

    fn declares_dependencies(&self, path: &TreePath) -> bool {
        let is_list = path.name().ends_with(".txt")
            && ["requirements", "constraints"].iter().any(|word| path.as_str().contains(word))
            && !path.as_str().starts_with("doc");
        let is_python = PYTHON_DEPENDENCY_FILES.contains(&path.as_str()) || is_list;
        CARGO_DEPENDENCY_FILES.contains(&path.name()) || (!self.is_cargo() && is_python)
    }

    pub fn is_build_file(&self, path: &TreePath) -> bool {
        let is_module = path.as_str().split('/').any(|part| part == "src");
        self.declares_dependencies(path) || (OTHER_BUILD_FILES.contains(&path.name()) && !is_module)
    }

    /// Whether the changed lines of this file of `Split::sources` are counted.
    pub fn is_code(&self, path: &TreePath) -> bool {
        let language = if self.is_cargo() { Language::Rust } else { Language::Python };
        Language::of(path.as_str()) == Some(language) && !self.is_build_file(path)
    }

    pub fn split(&self, tree: &Tree) -> Split {
        let mut split = Split { sources: Tree::default(), tests: Tree::default(), inline: BTreeMap::new() };
        let mut modules = Vec::new();
        for (path, file) in tree.iter() {
            if self.is_test(path) {
                split.tests.insert(path.clone(), file.clone());
                continue;
            }
            let text = text_of(file).filter(|_| self.is_cargo() && self.is_code(path));
            let Some((rest, inline)) = text.and_then(|text| inline_tests::take(path, text)) else {
                split.sources.insert(path.clone(), file.clone());
                continue;
            };
            split.sources.insert(path.clone(), File::new(file.kind, rest));
            split.tests.insert(inline.path.clone(), File::regular(inline.items.clone()));
            modules.extend(inline.modules.iter().cloned());
            split.inline.insert(path.clone(), inline);
        }
        for module in modules {
            let file = TreePath::new(&format!("{module}.rs")).ok();
            for path in Vec::from_iter(split.sources.below(&module).map(|(path, _)| path.clone()).chain(file)) {
                split.sources.remove(path.as_str()).into_iter().for_each(|file| split.tests.insert(path.clone(), file));
            }
        }
        split
    }
}

impl Split {
    /// These tests with `sources`, which may be another commit's.
    pub fn join(&self, sources: &Tree) -> Tree {
        let mut tree = sources.clone();
        tree.overlay(&self.tests);
        for (host, inline) in &self.inline {
            match sources.get(host.as_str()) {
                Some(file) => tree.insert(host.clone(), File::new(file.kind, inline.attached_to(file.content()))),
                None => drop(tree.remove(inline.path.as_str())),
            }
        }
        for path in sources.paths().chain(self.sources.paths()).filter(|path| runner_settings::may_hold_some(path)) {
            let (own, other) = (self.sources.get(path.as_str()), sources.get(path.as_str()));
            // A crate that is new has no settings to go back to.
            let is_new_crate = own.is_none() && path.name() == "Cargo.toml";
            if let Some(file) = runner_settings::restored_but_dependencies(path, own, other).filter(|_| !is_new_crate) {
                tree.insert(path.clone(), file);
            }
        }
        tree
    }
}

/// Files that no code reads, as far as their names tell.
pub fn is_prose(path: &TreePath) -> bool {
    let name = path.name();
    let is_named = PROSE_NAMES.iter().any(|start| name.starts_with(start)) && Language::of(name).is_none();
    is_named || PROSE_ENDINGS.iter().any(|ending| name.ends_with(ending)) || path.as_str().starts_with(".github/")
}

pub fn text_of(file: &File) -> Option<&str> {
    str::from_utf8(file.content()).ok().filter(|_| file.kind != FileKind::Link)
}
