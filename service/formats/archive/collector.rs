//! The rules that every archive format's entries go through.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io::{self, Read},
};

use super::ArchiveError::{self, Invalid, TooLarge};
use crate::domain::{
    File, FileKind, Tree, TreeLimit, TreePath,
    submission::{Environments, Unpacked},
    text::clip,
};

const MAX_LISTED: usize = 100;

/// What an archive may hold with its virtual environments. They are never kept, but reading past them takes time.
pub fn with_environments(limit: TreeLimit) -> TreeLimit {
    TreeLimit { bytes: limit.bytes.saturating_add(1 << 30), files: limit.files.saturating_add(250_000) }
}

/// Whether a file or folder of this name is something macOS leaves beside the real ones.
pub fn is_litter(name: &str) -> bool {
    name.starts_with("._") || matches!(name, "__MACOSX" | ".DS_Store")
}

pub struct Collector {
    /// For the files that are kept.
    limit: TreeLimit,
    /// For all that is read, the skipped environments included.
    pub read_limit: TreeLimit,
    skipped: Environments,
    /// Those among the files that were not skipped.
    pub environments: Environments,
    /// The first names that are not UTF-8; absent if such a name is refused.
    odd_names: Option<Vec<String>>,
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
        Self {
            limit,
            read_limit: limit,
            skipped: Environments::default(),
            environments: Environments::default(),
            odd_names: None,
            tree: None,
            seen: HashMap::new(),
            hasher: RandomState::new(),
            entries: 0,
            files: 0,
            bytes: 0,
        }
    }

    /// Measures an agent's archive, without the `skipped` folders.
    pub fn submitted(limit: TreeLimit, skipped: Environments) -> Self {
        let read_limit = if skipped.is_empty() { limit } else { with_environments(limit) };
        Self { read_limit, skipped, odd_names: Some(Vec::new()), ..Self::measuring(limit) }
    }

    pub fn keeping(self) -> Self {
        Self { tree: Some(Tree::default()), ..self }
    }

    pub fn finish(self) -> Unpacked {
        let note = |name| format!("left out a file whose name is not UTF-8: {name}");
        let repairs = self.odd_names.into_iter().flatten().map(note).collect();
        Unpacked { tree: self.tree.unwrap_or_default(), skipped: self.skipped, repairs }
    }

    /// Counts entries of any kind. Folders and litter are not files, but there cannot be endlessly many.
    pub fn count_entries(&mut self, entries: u64) -> Result<(), ArchiveError> {
        self.entries = self.entries.saturating_add(entries);
        if self.entries > self.read_limit.files.saturating_mul(4).saturating_add(1024) {
            return Err(TooLarge(format!("it has too many entries for a limit of {} files", self.limit.files)));
        }
        Ok(())
    }

    /// Refuses if `size` more bytes could not even be read past.
    pub fn has_room(&self, size: u64) -> Result<(), ArchiveError> {
        self.fits(size, self.read_limit)
    }

    fn fits(&self, size: u64, limit: TreeLimit) -> Result<(), ArchiveError> {
        if self.bytes.saturating_add(size) > limit.bytes {
            return Err(TooLarge(format!("it unpacks to more than {} bytes", self.limit.bytes)));
        }
        Ok(())
    }

    /// Passes over an entry whose name is not UTF-8, which no tree can hold. Its bytes are read, so they count.
    pub fn odd_name(&mut self, name: &[u8], size: u64) -> Result<(), ArchiveError> {
        self.fits(size, self.limit)?;
        self.bytes += size;
        let shown = clip(&name.escape_ascii().to_string(), 200);
        let Some(names) = &mut self.odd_names else { return Err(Invalid(format!("the name {shown} is not UTF-8"))) };
        names.extend((names.len() < MAX_LISTED).then_some(shown));
        Ok(())
    }

    pub fn folder(&mut self, name: &str) -> Result<(), ArchiveError> {
        if name.split('/').all(|part| matches!(part, "" | ".")) {
            return Ok(());
        }
        self.path_of(name)?.map_or(Ok(()), |path| self.note(&path, None))
    }

    /// Takes a file of exactly `size` bytes. A later entry replaces an earlier one of the same name, as in `tar -x`.
    pub fn file(&mut self, name: &str, kind: FileKind, size: u64, content: impl Read) -> Result<(), ArchiveError> {
        let Some(path) = self.path_of(name)? else { return Ok(()) };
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
        let Some(path) = self.path_of(name)? else { return Ok(()) };
        let dangling = || Invalid(format!("{path} is a hard link to {:?}, which is not before it", clip(target, 200)));
        let target = TreePath::new(target).map_err(|_| dangling())?;
        let size = self.seen.get(&self.hasher.hash_one(&target)).copied().flatten().ok_or_else(dangling)?;
        self.admit(&path, size)?;
        let Some(tree) = &mut self.tree else { return Ok(()) };
        let file = tree.get(target.as_str()).ok_or_else(dangling)?.clone();
        place(tree, path, file)
    }

    /// `None` for litter, and for what is skipped.
    fn path_of(&self, name: &str) -> Result<Option<TreePath>, ArchiveError> {
        let path = TreePath::new(name).map_err(|cause| Invalid(cause.into()))?;
        Ok(Some(path).filter(|path| !path.as_str().split('/').any(is_litter) && !self.skipped.hold(path)))
    }

    fn admit(&mut self, path: &TreePath, size: u64) -> Result<(), ArchiveError> {
        self.fits(size, self.limit)?;
        self.environments.look_at(path);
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

fn place(tree: &mut Tree, path: TreePath, file: File) -> Result<(), ArchiveError> {
    if let Some(other) = tree.obstacles(&path).next() {
        let (outer, inner) = if *other < path { (other, &path) } else { (&path, other) };
        return Err(Invalid(format!("{outer} is a file or a link, and also a folder that holds {inner}")));
    }
    tree.insert(path, file);
    Ok(())
}
