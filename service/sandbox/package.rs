//! The files of `sandbox-images`, embedded so that they are versioned with the service.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use crate::domain::{Digest, File, Tree, TreePath};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/sandbox-images");

/// The program that reads [`RUNNER`] from standard input.
pub const BOOTSTRAP: &str = include_str!("../../sandbox-images/runner/bootstrap.py");

/// The runner package, as NUL-separated module names and sources.
pub static RUNNER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let files = folder("runner/proctor_runner");
    let modules = files.iter().filter_map(|(path, file)| {
        let name = format!("proctor_runner.{}", path.as_str().strip_suffix(".py")?.replace('/', "."));
        Some([name.trim_end_matches(".__init__").as_bytes().to_vec(), file.content().to_vec()])
    });
    modules.flatten().collect::<Vec<_>>().join(&0)
});

/// A short hash of all the code that Proctor runs inside a trial's container.
pub fn runner_version() -> String {
    static VERSION: LazyLock<Digest> = LazyLock::new(|| Digest::of_parts([BOOTSTRAP.as_bytes(), &RUNNER]));
    format!("{:.12}", *VERSION)
}

/// The files below one folder of `sandbox-images`.
pub fn folder(name: &str) -> Tree {
    let mut tree = Tree::default();
    let mut pending: Vec<&Dir> = EMBEDDED.get_dir(name).into_iter().collect();
    while let Some(dir) = pending.pop() {
        pending.extend(dir.dirs().filter(|dir| !dir.path().ends_with("__pycache__")));
        for file in dir.files() {
            let path = TreePath::new(&file.path().to_string_lossy()).expect("embedded paths are relative");
            tree.insert(path, File::regular(file.contents()));
        }
    }
    tree.subtree(name)
}
