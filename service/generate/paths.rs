//! What a path says about a Python or Rust file: whether it is a test, and which module it is.

use crate::domain::tree::TreePath;

/// The folder or file that makes `path` a test.
pub fn test_place(path: &TreePath) -> Option<&str> {
    let is_tests = |folder: &&str| *folder == "testing" || matches!(folder.rsplit('/').next(), Some("tests" | "test"));
    let is_test = match path.name().rsplit_once('.') {
        Some((stem, "py")) => {
            stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "tests" | "conftest")
        }
        Some((stem, "rs")) => matches!(stem, "tests" | "test") || stem.ends_with("_tests"),
        _ => false,
    };
    path.folders().find(is_tests).or(is_test.then_some(path.as_str()))
}

/// A file's name as a module; `None` for the root of a crate or of the tree.
pub fn module_name(path: &TreePath) -> Option<&str> {
    match file_stem(path.as_str()) {
        "__init__" | "mod" => path.as_str().rsplit('/').nth(1),
        "lib" => None,
        stem => Some(stem),
    }
}

/// A file's name up to its first dot.
pub fn file_stem(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path)
}
