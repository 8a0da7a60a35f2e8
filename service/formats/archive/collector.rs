//! The rules that every archive format's entries go through.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io::{self, Read},
};

use super::ArchiveError::{self, Invalid, TooLarge};
use crate::domain::{
    text::clip,
    tree::{File, FileKind, Tree, TreeLimit, TreePath},
};

/// Whether a file or folder of this name is something macOS leaves beside the real ones.
pub fn is_litter(name: &str) -> bool {
    name.starts_with("._") || matches!(name, "__MACOSX" | ".DS_Store")
}

pub struct Collector {
    pub limit: TreeLimit,
    /// Absent while measuring.
    tree: Option<Tree>,
    /// Each file's size, or `None` for a folder, by a keyed hash of its path: the paths alone could fill memory.
    seen: HashMap<u64, Option<u64>>,
    hasher: RandomState,
    entries: u64,
    files: u64,
    bytes: u64,
}

impl Collector {
    pub fn measuring(limit: TreeLimit) -> Self {
        Self { limit, tree: None, seen: HashMap::new(), hasher: RandomState::new(), entries: 0, files: 0, bytes: 0 }
    }

    pub fn keeping(limit: TreeLimit) -> Self {
        Self { tree: Some(Tree::default()), ..Self::measuring(limit) }
    }

    pub fn into_tree(self) -> Tree {
        self.tree.unwrap_or_default()
    }

    /// Counts entries of any kind. Folders and litter are not files, but there cannot be endlessly many.
    pub fn count_entries(&mut self, entries: u64) -> Result<(), ArchiveError> {
        self.entries = self.entries.saturating_add(entries);
        if self.entries > self.limit.files.saturating_mul(4).saturating_add(1024) {
            return Err(TooLarge(format!("it has too many entries for a limit of {} files", self.limit.files)));
        }
        Ok(())
    }

    /// Refuses if `size` more bytes would pass the limit.
    pub fn has_room(&self, size: u64) -> Result<(), ArchiveError> {
        if self.bytes.saturating_add(size) > self.limit.bytes {
            return Err(TooLarge(format!("it unpacks to more than {} bytes", self.limit.bytes)));
        }
        Ok(())
    }

    pub fn folder(&mut self, name: &str) -> Result<(), ArchiveError> {
        if name.split('/').all(|part| matches!(part, "" | ".")) {
            return Ok(());
        }
        path_of(name)?.map_or(Ok(()), |path| self.note(&path, None))
    }

    /// Takes a file of exactly `size` bytes. A later entry replaces an earlier one of the same name, as in `tar -x`.
    pub fn file(&mut self, name: &str, kind: FileKind, size: u64, content: impl Read) -> Result<(), ArchiveError> {
        let Some(path) = path_of(name)? else { return Ok(()) };
        self.admit(&path, size)?;
        // Reading one byte past the size both finds a header that lies and makes the reader verify its checksum.
        let mut content = content.take(size.saturating_add(1));
        let mut kept = Vec::new();
        let read = if self.tree.is_some() {
            kept.reserve_exact(size as usize);
            content.read_to_end(&mut kept)? as u64
        } else {
            io::copy(&mut content, &mut io::sink())?
        };
        if read != size {
            return Err(Invalid(format!("{path} is cut short, or not of the size that its header states")));
        }
        self.tree.as_mut().map_or(Ok(()), |tree| place(tree, path, File::new(kind, kept)))
    }

    pub fn hard_link(&mut self, name: &str, target: &str) -> Result<(), ArchiveError> {
        let Some(path) = path_of(name)? else { return Ok(()) };
        let dangling = || Invalid(format!("{path} is a hard link to {:?}, which is not before it", clip(target, 200)));
        let target = TreePath::new(target).map_err(|_| dangling())?;
        let size = self.seen.get(&self.hasher.hash_one(&target)).copied().flatten().ok_or_else(dangling)?;
        self.admit(&path, size)?;
        let Some(tree) = &mut self.tree else { return Ok(()) };
        let file = tree.get(target.as_str()).ok_or_else(dangling)?.clone();
        place(tree, path, file)
    }

    fn admit(&mut self, path: &TreePath, size: u64) -> Result<(), ArchiveError> {
        self.has_room(size)?;
        self.bytes = self.bytes.saturating_add(size);
        self.files += 1;
        if self.files > self.limit.files {
            return Err(TooLarge(format!("it holds more than {} files", self.limit.files)));
        }
        self.note(path, Some(size))
    }

    fn note(&mut self, path: &TreePath, size: Option<u64>) -> Result<(), ArchiveError> {
        match self.seen.insert(self.hasher.hash_one(path), size) {
            Some(earlier) if earlier.is_some() != size.is_some() => {
                Err(Invalid(format!("{path} is both a file and a folder")))
            }
            _ => Ok(()),
        }
    }
}

pub fn special_file(name: &str) -> ArchiveError {
    Invalid(format!("{:?} is a special file; only files, folders and links are allowed", clip(name, 200)))
}

/// `None` for litter.
fn path_of(name: &str) -> Result<Option<TreePath>, ArchiveError> {
    let path = TreePath::new(name).map_err(Invalid)?;
    Ok(Some(path).filter(|path| !path.as_str().split('/').any(is_litter)))
}

fn place(tree: &mut Tree, path: TreePath, file: File) -> Result<(), ArchiveError> {
    if let Some(other) = tree.obstacles(&path).next() {
        let (outer, inner) = if *other < path { (other, &path) } else { (&path, other) };
        return Err(Invalid(format!("{outer} is a file or a link, and also a folder that holds {inner}")));
    }
    tree.insert(path, file);
    Ok(())
}
