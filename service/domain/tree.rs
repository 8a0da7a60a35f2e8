//! File trees held in memory. Nothing a user sends is ever unpacked onto the service's host.

use std::{borrow::Borrow, collections::BTreeMap, fmt, ops::Bound};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{digest::Digest, text::clip, words};
use crate::domain::error::{InvalidInput, invalid};

/// A relative, `/`-separated path that stays inside its tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TreePath(String);

impl TreePath {
    /// Drops `.` and empty components, and refuses what could leave the tree or no file system can hold.
    pub fn new(path: &str) -> Result<Self, InvalidInput> {
        let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let fault = if path.starts_with('/') {
            "is absolute"
        } else if parts.contains(&"..") {
            "leaves the tree"
        } else if parts.is_empty() {
            "is empty"
        } else if path.contains('\0') {
            "holds a NUL"
        } else if path.len() > 2048 || parts.len() > 128 || parts.iter().any(|part| part.len() > 255) {
            "is too long"
        } else {
            return Ok(Self(parts.join("/")));
        };
        Err(invalid!("the path {:?} {fault}", clip(path, 200)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folders above this path, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }

    /// This path as seen from inside `folder`.
    pub fn inside(&self, folder: &str) -> Option<Self> {
        Some(Self(self.0.strip_prefix(folder)?.strip_prefix('/')?.to_owned()))
    }
}

/// Whether test runners, in any language, take a file of this name for tests.
pub fn is_test_file(path: &TreePath) -> bool {
    let stem = path.name().rsplit_once('.').map_or("", |(stem, _)| stem);
    let has_ending =
        ["_test", "-test", ".test", "_spec", ".spec", "Test", "Tests"].iter().any(|end| stem.ends_with(end));
    has_ending || stem == "test" || stem.starts_with("test_") || stem.starts_with("test-")
}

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

impl TryFrom<String> for TreePath {
    type Error = InvalidInput;

    fn try_from(path: String) -> Result<Self, InvalidInput> {
        Self::new(&path)
    }
}

impl Borrow<str> for TreePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

words! {
    FileKind {
        Regular = "file",
        Executable = "executable",
        /// A symbolic link, whose content is its target.
        Link = "link",
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub kind: FileKind,
    content: Bytes,
    digest: Digest,
}

impl File {
    pub fn new(kind: FileKind, content: impl Into<Bytes>) -> Self {
        let content = content.into();
        Self { kind, digest: Digest::of(&content), content }
    }

    pub fn regular(content: impl Into<Bytes>) -> Self {
        Self::new(FileKind::Regular, content)
    }

    pub fn content(&self) -> &Bytes {
        &self.content
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.digest) == (other.kind, other.digest)
    }
}

/// Edits to a tree: the new file at each path, or `None` to delete it.
pub type Changes = BTreeMap<TreePath, Option<File>>;

/// How much a tree may hold once unpacked.
#[derive(Clone, Copy, Debug)]
pub struct TreeLimit {
    pub bytes: u64,
    pub files: u64,
}

impl TreeLimit {
    /// Guards a client's memory against a wrong path. The server applies its own limits, which are settings.
    pub const LOCAL: Self = Self { bytes: 4 << 30, files: 1_000_000 };
}

/// Files by path. Folders are implied, and no path is ever both a file and a folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(BTreeMap<TreePath, File>);

impl Tree {
    /// A tree of regular files from literals.
    ///
    /// # Panics
    /// If a path is not a valid [`TreePath`].
    pub fn of(files: &[(&str, &str)]) -> Self {
        let file =
            |(path, text): &(&str, &str)| (TreePath::new(path).expect("a valid path"), File::regular(text.to_string()));
        files.iter().map(file).collect()
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.0.get(path)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&TreePath, &File)> {
        self.0.iter()
    }

    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.0.keys()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The total size of the contents.
    pub fn bytes(&self) -> u64 {
        self.0.values().map(|file| file.content.len() as u64).sum()
    }

    /// The files below `folder`, with their full paths.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = (&TreePath, &File)> {
        // '0' is the character after '/'.
        let (from, to) = (format!("{folder}/"), format!("{folder}0"));
        self.0.range::<str, _>((Bound::Included(from.as_str()), Bound::Excluded(to.as_str())))
    }

    /// The files below `folder`, as a tree of their own.
    pub fn subtree(&self, folder: &str) -> Tree {
        Tree(self.below(folder).filter_map(|(path, file)| Some((path.inside(folder)?, file.clone()))).collect())
    }

    /// This tree's files, moved into `folder`.
    pub fn under(&self, folder: &str) -> Result<Tree, InvalidInput> {
        self.iter().map(|(path, file)| Ok((TreePath::new(&format!("{folder}/{path}"))?, file.clone()))).collect()
    }

    /// The one top folder that holds every file, if there is one.
    pub fn sole_folder(&self) -> Option<&str> {
        self.paths().next()?.folders().next().filter(|folder| self.below(folder).count() == self.len())
    }

    /// The files that stand in the way of a file at `path`: one where it needs a folder, or those in a folder of its name.
    pub fn obstacles<'a>(&'a self, path: &'a TreePath) -> impl Iterator<Item = &'a TreePath> {
        let above = path.folders().filter_map(|folder| self.0.get_key_value(folder));
        above.chain(self.below(path.as_str())).map(|(path, _)| path)
    }

    /// Puts a file at `path`, removing whatever stands in its way.
    pub fn insert(&mut self, path: TreePath, file: File) {
        for obstacle in self.obstacles(&path).cloned().collect::<Vec<_>>() {
            self.0.remove(&obstacle);
        }
        self.0.insert(path, file);
    }

    pub fn remove(&mut self, path: &str) -> Option<File> {
        self.0.remove(path)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&TreePath) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    /// Lays `other` over this tree as whole files.
    pub fn overlay(&mut self, other: &Tree) {
        for (path, file) in other.iter() {
            self.insert(path.clone(), file.clone());
        }
    }

    pub fn apply(&mut self, changes: &Changes) {
        for (path, change) in changes {
            match change {
                Some(file) => self.insert(path.clone(), file.clone()),
                None => drop(self.0.remove(path)),
            }
        }
    }

    /// The edits that turn this tree into `other`.
    pub fn changes_to(&self, other: &Tree) -> Changes {
        let deleted = self.paths().filter(|path| !other.contains(path.as_str())).map(|path| (path.clone(), None));
        let written = other.iter().filter(|(path, file)| self.get(path.as_str()) != Some(file));
        deleted.chain(written.map(|(path, file)| (path.clone(), Some(file.clone())))).collect()
    }

    /// A hash of every path, kind and content.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(
            self.iter().flat_map(|(path, file)| [path.0.as_bytes(), file.kind.as_str().as_bytes(), &file.digest.0]),
        )
    }

    /// Whether following `path` link by link leaves the tree or never ends.
    pub fn escapes(&self, path: &TreePath) -> bool {
        let mut pending: Vec<&str> = path.0.rsplit('/').collect();
        let (mut place, mut followed) = (Vec::new(), 0);
        while let Some(part) = pending.pop() {
            match part {
                "" | "." => {}
                ".." if place.pop().is_none() => return true,
                ".." => {}
                _ => {
                    place.push(part);
                    let Some(link) = self.get(&place.join("/")).filter(|file| file.kind == FileKind::Link) else {
                        continue;
                    };
                    followed += 1;
                    let Ok(target) = std::str::from_utf8(&link.content) else { return true };
                    if target.is_empty()
                        || target.len() > 2048
                        || target.starts_with('/')
                        || target.contains('\0')
                        || followed > 40
                    {
                        return true;
                    }
                    place.pop();
                    pending.extend(target.rsplit('/'));
                }
            }
        }
        false
    }
}

impl FromIterator<(TreePath, File)> for Tree {
    fn from_iter<I: IntoIterator<Item = (TreePath, File)>>(files: I) -> Self {
        let mut tree = Tree::default();
        for (path, file) in files {
            tree.insert(path, file);
        }
        tree
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> TreePath {
        TreePath::new(text).unwrap()
    }

    #[test]
    fn paths_are_normalised_or_refused() {
        assert_eq!(path("./a//b/").as_str(), "a/b");
        for bad in ["/etc/passwd", "a/../../b", "", ".", "a\0b", &"x".repeat(256)] {
            assert!(TreePath::new(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_path_is_never_both_file_and_folder() {
        let mut tree = Tree::of(&[("a/b", "1"), ("a/c/d", "2"), ("a.txt", "3"), ("e", "4")]);
        tree.overlay(&Tree::of(&[("a", "5"), ("e/f", "6")]));
        assert_eq!(tree, Tree::of(&[("a", "5"), ("a.txt", "3"), ("e/f", "6")]));
    }

    #[test]
    fn links_are_followed_through_other_links() {
        let links = [("a/up", ".."), ("a/out", "up/../x"), ("a/in", "up/b"), ("loop", "loop"), ("abs", "/etc")];
        let tree: Tree = links.iter().map(|(at, to)| (path(at), File::new(FileKind::Link, *to))).collect();
        let escaping: Vec<_> = tree.paths().filter(|at| tree.escapes(at)).map(TreePath::as_str).collect();
        assert_eq!(escaping, ["a/out", "abs", "loop"]);
    }
}
