//! Which module a Python or Rust file is.

use crate::domain::TreePath;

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
