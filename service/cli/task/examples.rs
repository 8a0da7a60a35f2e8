//! The example tasks in the binary, which `demo` grades and `task new` copies.

use include_dir::{Dir, DirEntry, include_dir};

use crate::domain::{File, Tree, TreePath, task::Verifier};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples");

/// The starter suites, each a folder of tasks with an experiment file.
pub const SUITES: [&str; 2] = ["generalization", "problem-solving"];

/// `cargo package` leaves out any folder that holds a Cargo.toml, so that file is stored with this ending.
const DISGUISE: &str = ".in";

/// The folder of the example for `verifier`.
pub fn task(verifier: Verifier) -> Tree {
    folder(&format!("demo/{}", verifier.as_str()))
}

/// A folder below examples/, as a user should have it.
pub fn folder(name: &str) -> Tree {
    let (mut all, mut pending) = (Tree::default(), Vec::from_iter(EXAMPLES.entries()));
    while let Some(entry) = pending.pop() {
        pending.extend(entry.children());
        if let DirEntry::File(file) = entry {
            let path = file.path().to_string_lossy();
            let path = path.strip_suffix(DISGUISE).filter(|path| path.ends_with("/Cargo.toml")).unwrap_or(&path);
            all.insert(TreePath::new(path).expect("a relative path"), File::regular(file.contents()));
        }
    }
    all.subtree(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::task::Task;

    #[test]
    fn every_verifier_has_a_well_formed_example_with_a_wrong_answer() {
        for &verifier in Verifier::ALL {
            let task = Task::from_folder(&task(verifier)).unwrap();
            assert_eq!((task.manifest.verifier, task.wrong.len()), (verifier, 1));
        }
        assert!(task(Verifier::Cargo).contains("workspace/Cargo.toml"));
    }
}
