//! Which paths a submission may change, and which files' tests count.

use std::collections::BTreeSet;

use super::{GIT_AND_CACHE_FOLDERS, manifest::Manifest};
use crate::domain::{
    error::{InvalidInput, invalid},
    globs::{self, Globs},
    tree::{Tree, TreePath},
};

/// Files that do nothing but configure a runner, wherever they are. `runner_settings` has those that do more.
const CONFIGURATION: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    // Cargo adds a path dependency by itself, and an agent's copy may name versions that the image lacks.
    "Cargo.lock",
    "rust-toolchain",
    "rust-toolchain.toml",
];
const HOOK_AND_CACHE_ENDINGS: &[&str] = &[".pyc", ".pyo", ".egg-link", ".egg-info", ".dist-info", ".egg"];
const START_UP_MODULES: &[&str] = &["sitecustomize", "usercustomize", "conftest"];
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "pluggy", "iniconfig", "proctor_runner"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Writable,
    /// Part of the verifier. An edit is dropped and never fails a submission.
    Protected,
    /// Outside `writable`. The task decides whether an edit is dropped or fails.
    OutOfScope,
}

/// It knows nothing of `hidden/`, so that what an agent is told of its edits cannot confirm a hidden path. An edit at
/// such a path is accepted, and the hidden file is laid over it.
#[derive(Clone, Debug)]
pub struct Scope {
    workspace: Tree,
    /// The workspace's files under `protected`.
    verifier_files: Tree,
    writable: Option<Globs>,
    named_outright: BTreeSet<String>,
    protected: Globs,
}

impl Scope {
    pub fn new(manifest: &Manifest, workspace: &Tree) -> Result<Self, InvalidInput> {
        let writable = manifest.writable.as_deref();
        let mut scope = Self {
            workspace: workspace.clone(),
            verifier_files: Tree::default(),
            writable: writable.map(Globs::paths).transpose().map_err(|cause| invalid!("`writable`: {cause}"))?,
            named_outright: writable.unwrap_or_default().iter().map(|path| globs::trimmed(path).to_owned()).collect(),
            protected: Globs::paths(&manifest.protected).map_err(|cause| invalid!("`protected`: {cause}"))?,
        };
        let mut files = workspace.clone();
        files.retain(|path| scope.protected.matches(path.as_str()) && !scope.names_outright(path));
        scope.verifier_files = files;
        Ok(scope)
    }

    pub fn protected_files(&self) -> impl Iterator<Item = &TreePath> {
        self.verifier_files.paths()
    }

    /// Whether a submission's version of this file is graded whole.
    pub fn is_wholly_open(&self, path: &TreePath) -> bool {
        self.access(path) == Access::Writable
            && (self.names_outright(path) || !super::runner_settings::may_hold_some(path))
    }

    /// Whether `writable` names this very file, which opens all of it.
    pub fn names_outright(&self, path: &TreePath) -> bool {
        self.named_outright.contains(path.as_str())
    }

    pub fn access(&self, path: &TreePath) -> Access {
        if self.verifier_files.obstacles(path).next().is_some() {
            return Access::Protected;
        }
        // Writing a file removes what stands in its way, so that must be writable too.
        let accesses = std::iter::once(path).chain(self.workspace.obstacles(path)).map(|path| self.own_access(path));
        accesses.into_iter().find(|access| *access != Access::Writable).unwrap_or(Access::Writable)
    }

    fn own_access(&self, path: &TreePath) -> Access {
        let text = path.as_str();
        if self.verifier_files.contains(text) {
            Access::Protected
        } else if self.named_outright.contains(text) {
            Access::Writable
        } else if self.protected.matches(text) || self.steers_the_runner(path) {
            Access::Protected
        } else if self.writable.as_ref().is_none_or(|writable| writable.matches(text)) {
            Access::Writable
        } else {
            Access::OutOfScope
        }
    }

    fn steers_the_runner(&self, path: &TreePath) -> bool {
        CONFIGURATION.contains(&path.name())
            || path.folders().chain([path.as_str()]).any(|place| self.is_runner_place(place, place == path.as_str()))
    }

    /// Names such as `target` and `pytest` are ordinary source in most places, so the place decides.
    fn is_runner_place(&self, place: &str, is_file: bool) -> bool {
        let (folder, name) = place.split_at(place.rfind('/').map_or(0, |at| at + 1));
        let beside = |sibling: &str| self.workspace.contains(&format!("{folder}{sibling}"));
        let importable = !name.contains('.') || name.ends_with(".py") || name.ends_with(".so");
        let module = name.split('.').next().filter(|_| importable).unwrap_or_default();
        // A project that is the runner itself may be edited.
        let is_new = || !beside(name) && self.workspace.below(place).next().is_none();
        GIT_AND_CACHE_FOLDERS.contains(&name)
            || name == ".cargo"
            || HOOK_AND_CACHE_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || START_UP_MODULES.contains(&module)
            || (RUNNER_MODULES.contains(&module) && !beside("__init__.py") && is_new())
            || (name.ends_with(".pth") && folder.ends_with("-packages/"))
            || (name == "target" && !is_file && beside("Cargo.toml"))
    }
}

#[cfg(test)]
mod tests {
    use super::{Access::*, *};

    fn check(keys: &str, expected: Access, paths: &str) {
        let manifest = Manifest::parse(format!("id = 't'\nverifier = 'pytest'\n{keys}").as_bytes()).unwrap();
        let workspace = Tree::of(&[
            ("app/__init__.py", ""),
            ("checks/old.py", ""),
            ("conf/pytest.ini", ""),
            ("member/Cargo.toml", ""),
        ]);
        let scope = Scope::new(&manifest, &workspace).unwrap();
        for path in paths.split_whitespace() {
            assert_eq!(scope.access(&TreePath::new(path).unwrap()), expected, "{path} with {keys:?}");
        }
    }

    #[test]
    fn what_steers_a_runner_is_protected() {
        check("", Protected, "conftest.py a/conftest.py pytest.ini lib/site-packages/a.pth sitecustomize/__init__.py");
        check(
            "",
            Protected,
            "pytest.py src/_pytest/main.py pluggy.abi3.so x.dist-info/entry_points.txt a/__pycache__/b",
        );
        check("", Protected, "Cargo.lock .cargo/config.toml member/target/x .git/HEAD");
    }

    #[test]
    fn ordinary_source_with_a_special_name_is_writable() {
        check("", Writable, "app/setup.py app/pytest.py member/src/build.rs member/src/target/mod.rs docs/pytest.md");
        check("", Writable, "setup.py pyproject.toml member/Cargo.toml member/build.rs target/core.py model.pth");
    }

    #[test]
    fn a_protected_file_cannot_be_pushed_aside() {
        check("", Protected, "conf");
        check("protected = ['checks/*.py']", Protected, "checks checks/new.py checks/old.py/x");
    }

    #[test]
    fn naming_a_file_outright_opens_it() {
        let keys = "writable = ['**', 'pytest.ini']";
        check(keys, Writable, "pytest.ini");
        check(keys, Protected, "conftest.py");
    }

    #[test]
    fn a_star_stays_in_its_folder() {
        check("writable = ['app/*.py', './lib/']", Writable, "app/a.py lib/b/c.py");
        check("writable = ['app/*.py']", OutOfScope, "app/deep/a.py a.py");
    }
}
