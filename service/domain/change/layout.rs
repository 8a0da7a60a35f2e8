//! What each file of a repository is for, so that one commit's tests can run against another's sources.

use std::collections::{BTreeMap, HashSet};

use super::inline_tests::{self, InlineTests};
use crate::domain::{
    globs::Globs,
    syntax::Language,
    task::{Task, Verifier, runner_settings, scope::Access},
    tree::{File, FileKind, Tree, TreePath, test_place},
};

const TEST_DATA_FOLDERS: [&str; 5] = ["testdata", "test_data", "test-data", "snapshots", "__snapshots__"];
const HELPER_WORDS: [&str; 5] = ["helper", "testutil", "testing", "fixture", "support"];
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
                split.move_to_tests(path);
            }
        }
        for path in self.only_for_tests(&split) {
            split.move_to_tests(path);
        }
        split
    }

    /// Data and helpers that lie among the sources, and that the tests name and the sources do not.
    fn only_for_tests(&self, split: &Split) -> Vec<TreePath> {
        let (in_tests, in_sources) = (names_in(&split.tests), names_in(&split.sources));
        let is_the_tests = |name: &str| in_tests.contains(name) && !in_sources.contains(name);
        let is_for_tests = |(path, file): &(&TreePath, &File)| match path.name().strip_suffix(".py") {
            _ if self.named_sources.matches(path.as_str()) || self.decides_image(path) || self.is_build_file(path) => {
                false
            }
            Some(module) => {
                let is_helper = HELPER_WORDS.iter().any(|word| module.contains(word));
                is_helper && is_the_tests(module) && text_of(file).is_some_and(|text| text.contains("assert"))
            }
            None if Language::of(path.as_str()).is_some() || runner_settings::may_hold_some(path) => false,
            None => {
                let top = path.folders().next().filter(|top| is_the_tests(top));
                let holds_code =
                    |top| split.sources.below(top).any(|(other, _)| Language::of(other.as_str()).is_some());
                is_the_tests(path.name()) || top.is_some_and(|top| !holds_code(top))
            }
        };
        split.sources.iter().filter(is_for_tests).map(|(path, _)| path.clone()).collect()
    }
}

impl Split {
    fn move_to_tests(&mut self, path: TreePath) {
        if let Some(file) = self.sources.remove(path.as_str()) {
            self.tests.insert(path, file);
        }
    }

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
    let is_named = PROSE_NAMES.iter().any(|start| name.starts_with(start))
        || PROSE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    (is_named || path.as_str().starts_with(".github/")) && Language::of(name).is_none()
}

/// The words of a tree's code, with dots kept so that file names are among them.
fn names_in(tree: &Tree) -> HashSet<&str> {
    let code = tree.iter().filter(|(path, _)| Language::of(path.as_str()).is_some());
    let words = code
        .filter_map(|(_, file)| text_of(file))
        .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter)));
    words.flat_map(|word| word.split('.').chain([word])).collect()
}

pub fn text_of(file: &File) -> Option<&str> {
    str::from_utf8(file.content()).ok().filter(|_| file.kind != FileKind::Link)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enrolment(verifier: &str) -> Task {
        Task::from_folder(&Tree::of(&[("task.toml", &format!("id = 'repo:r'\nverifier = '{verifier}'\n[repository]"))]))
            .unwrap()
    }

    #[test]
    fn data_and_helpers_that_only_tests_name_are_the_tests() {
        let test =
            "from helpers import same\nimport shop\nsame(shop.f(), 'want.json', 'golden', 'rates.csv', 'setup.cfg')";
        let mut tree =
            Tree::of(&[("test_shop.py", test), ("shop.py", "open('rates.csv')"), ("helpers.py", "assert a == b")]);
        let others =
            ["want.json", "golden/1.txt", "rates.csv", "setup.cfg", "conftest.py", "a/testdata/b", "unnamed.json"];
        tree.overlay(&Tree::of(&others.map(|path| (path, ""))));
        let sources = Layout::of(&enrolment("pytest")).split(&tree).sources;
        assert_eq!(
            Vec::from_iter(sources.paths().map(TreePath::as_str)),
            ["rates.csv", "setup.cfg", "shop.py", "unnamed.json"]
        );
    }

    #[test]
    fn the_bases_inline_tests_take_the_place_of_the_heads() {
        let base = "fn f() {}\n/// Old.\n#[test]\nfn old() {}\n#[cfg(test)]\nmod checks;\n";
        let head = "#[cfg(test)]\nmod tests { #[test] fn new() {} }\nfn g() {}\n";
        let task = enrolment("cargo");
        let base = Layout::of(&task).split(&Tree::of(&[("src/a.rs", base), ("src/a/checks.rs", "old")]));
        let head = Layout::of(&task).split(&Tree::of(&[("src/a.rs", head)]));
        let joined = base.join(&head.sources);
        let text = |path| text_of(joined.get(path).unwrap()).unwrap();
        let code = "fn g() {} #[cfg(test)] mod checks; #[cfg(test)] include!(\".a.inline-tests.rs\");";
        assert_eq!(Vec::from_iter(text("src/a.rs").split_whitespace()).join(" "), code);
        assert_eq!(text("src/a.rs").lines().nth(2), Some("fn g() {}"));
        assert_eq!(
            [text("src/.a.inline-tests.rs"), text("src/a/checks.rs")],
            ["/// Old.\n#[test]\nfn old() {}\n", "old"]
        );
    }
}
