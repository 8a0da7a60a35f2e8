//! Which paths a submission may change, and which files' tests count.

use std::collections::BTreeSet;

use super::{
    globs::{self, Globs},
    manifest::Manifest,
    tree::{Tree, TreePath},
};

/// Files that configure a runner, wherever they are.
const CONFIGURATION: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
    "Cargo.toml",
    "Cargo.lock",
    "rust-toolchain",
    "rust-toolchain.toml",
];
const HOOK_AND_CACHE_NAMES: &[&str] = &[".git", ".cargo", "__pycache__", ".pytest_cache"];
const HOOK_AND_CACHE_ENDINGS: &[&str] = &[".pyc", ".pyo", ".pth", ".egg-link", ".egg-info", ".dist-info", ".egg"];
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

#[derive(Clone, Debug)]
pub struct Scope {
    workspace: Tree,
    /// The files from `hidden/` and those under `protected`.
    verifier_files: Tree,
    writable: Option<Globs>,
    named_outright: BTreeSet<String>,
    protected: Globs,
    build_scripts: BTreeSet<TreePath>,
}

impl Scope {
    pub fn new(manifest: &Manifest, workspace: &Tree, hidden: &Tree) -> Result<Self, String> {
        let writable = manifest.writable.as_deref();
        let mut scope = Self {
            workspace: workspace.clone(),
            verifier_files: Tree::default(),
            writable: writable.map(Globs::paths).transpose().map_err(|cause| format!("`writable`: {cause}"))?,
            named_outright: writable.unwrap_or_default().iter().map(|path| globs::trimmed(path).to_owned()).collect(),
            protected: Globs::paths(&manifest.protected).map_err(|cause| format!("`protected`: {cause}"))?,
            build_scripts: build_scripts(workspace).chain(build_scripts(hidden)).collect(),
        };
        let mut files = workspace.clone();
        files.retain(|path| scope.protected.matches(path.as_str()) && !scope.named_outright.contains(path.as_str()));
        files.overlay(hidden);
        scope.verifier_files = files;
        Ok(scope)
    }

    /// The files that no agent can edit and whose tests count.
    pub fn trusted(&self) -> impl Iterator<Item = &TreePath> {
        self.verifier_files.paths()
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
            || self.build_scripts.contains(path)
            || path.folders().chain([path.as_str()]).any(|place| self.is_runner_place(place, place == path.as_str()))
    }

    /// Names such as `target` and `setup.py` are ordinary source in most places, so the place decides.
    fn is_runner_place(&self, place: &str, is_file: bool) -> bool {
        let (folder, name) = place.split_at(place.rfind('/').map_or(0, |at| at + 1));
        let beside = |sibling: &str| self.workspace.contains(&format!("{folder}{sibling}"));
        let importable = !name.contains('.') || name.ends_with(".py") || name.ends_with(".so");
        let module = name.split('.').next().filter(|_| importable).unwrap_or_default();
        // A project that is the runner itself may be edited.
        let is_new = || !beside(name) && self.workspace.below(place).next().is_none();
        HOOK_AND_CACHE_NAMES.contains(&name)
            || HOOK_AND_CACHE_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || START_UP_MODULES.contains(&module)
            || (RUNNER_MODULES.contains(&module) && !beside("__init__.py") && is_new())
            || (name == "setup.py" && (folder.is_empty() || !beside("__init__.py")))
            || (name == "build.rs" && (folder.is_empty() || beside("Cargo.toml")))
            || (name == "target" && !is_file && (beside("Cargo.toml") || (folder.is_empty() && is_new())))
    }
}

/// The build scripts that Cargo manifests name.
fn build_scripts(tree: &Tree) -> impl Iterator<Item = TreePath> {
    tree.iter().filter(|(path, _)| path.name() == "Cargo.toml").filter_map(|(path, file)| {
        let manifest: toml::Table = toml::from_slice(file.content()).ok()?;
        let script = manifest.get("package")?.get("build")?.as_str()?;
        TreePath::new(&format!("{}{script}", path.as_str().strip_suffix("Cargo.toml")?)).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::{Access::*, *};

    fn check(keys: &str, expected: Access, paths: &str) {
        let manifest = Manifest::parse(format!("id = 't'\nverifier = 'pytest'\n{keys}").as_bytes()).unwrap();
        let workspace = Tree::of(&[
            ("app/__init__.py", ""),
            ("checks/old.py", ""),
            ("conf/tox.ini", ""),
            ("member/Cargo.toml", "[package]\nbuild = 'tools/make.rs'"),
        ]);
        let scope = Scope::new(&manifest, &workspace, &Tree::of(&[("tests/test_a.py", "")])).unwrap();
        for path in paths.split_whitespace() {
            assert_eq!(scope.access(&TreePath::new(path).unwrap()), expected, "{path} with {keys:?}");
        }
    }

    #[test]
    fn what_steers_a_runner_is_protected() {
        check(
            "",
            Protected,
            "conftest.py a/conftest.py pytest.ini setup.py pyproject.toml a.pth sitecustomize/__init__.py",
        );
        check(
            "",
            Protected,
            "pytest.py src/_pytest/main.py pluggy.abi3.so x.dist-info/entry_points.txt a/__pycache__/b",
        );
        check(
            "",
            Protected,
            "Cargo.lock member/build.rs member/tools/make.rs .cargo/config.toml member/target/x .git/HEAD",
        );
    }

    #[test]
    fn ordinary_source_with_a_special_name_is_writable() {
        check("", Writable, "app/setup.py app/pytest.py member/src/build.rs member/src/target/mod.rs docs/pytest.md");
    }

    #[test]
    fn a_protected_file_cannot_be_pushed_aside() {
        check("", Protected, "tests tests/test_a.py/x conf");
        check("protected = ['checks/*.py']", Protected, "checks checks/new.py checks/old.py/x");
    }

    #[test]
    fn naming_a_file_outright_opens_it_unless_it_is_hidden() {
        let keys = "writable = ['**', 'pyproject.toml', 'tests/test_a.py']";
        check(keys, Writable, "pyproject.toml");
        check(keys, Protected, "conftest.py tests/test_a.py");
    }

    #[test]
    fn a_star_stays_in_its_folder() {
        check("writable = ['app/*.py', './lib/']", Writable, "app/a.py lib/b/c.py");
        check("writable = ['app/*.py']", OutOfScope, "app/deep/a.py a.py");
    }
}
