//! Folders on the user's own machine, to and from trees.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Read, Write},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{OpenOptionsExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{archive::is_litter, gitignore::IgnoreRules};
use crate::domain::{File, FileKind, Tree, TreeLimit, TreePath, task::GIT_AND_CACHE_FOLDERS};

const CACHE_TAG: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// Left out when a folder is read, though a task or a submission may hold them.
const OTHER_TOOL_FOLDERS: &[&str] =
    &[".hg", ".svn", ".jj", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"];

/// Reads the files below `dir`, leaving out version control, caches, virtualenvs and build output. Links stay links.
pub fn read(dir: &Path, limit: TreeLimit) -> Result<Tree> {
    load(dir, list(dir, limit, None)?.files)
}

/// As [`read`], but also leaves out what git ignores. Gives the names of those files and folders too.
pub fn read_unignored(dir: &Path, limit: TreeLimit) -> Result<(Tree, Vec<String>)> {
    let Listing { files, mut ignored } = list(dir, limit, Some(IgnoreRules::of(dir)?))?;
    ignored.sort();
    Ok((load(dir, files)?, ignored))
}

struct Listing {
    files: Vec<(TreePath, FileKind)>,
    ignored: Vec<String>,
}

fn load(dir: &Path, files: Vec<(TreePath, FileKind)>) -> Result<Tree> {
    let load = |(path, kind): (TreePath, FileKind)| {
        let place = dir.join(path.as_str());
        let content = match kind {
            FileKind::Link => fs::read_link(&place).map(|target| target.into_os_string().into_vec()),
            _ => fs::read(&place),
        };
        Ok((path, File::new(kind, content.with_context(|| format!("cannot read {}", place.display()))?)))
    };
    files.into_iter().map(load).collect()
}

/// Finds every file before any is read, so that a folder past the limit is refused at once.
fn list(dir: &Path, limit: TreeLimit, rules: Option<IgnoreRules>) -> Result<Listing> {
    let (mut found, mut bytes) = (Vec::new(), 0u64);
    let mut ignored = Vec::new();
    let mut pending = vec![(dir.to_owned(), rules)];
    while let Some((folder, rules)) = pending.pop() {
        let unreadable = || format!("cannot read the folder {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let (place, metadata) = (entry.path(), entry.metadata().with_context(unreadable)?);
            let name = entry.file_name();
            let name = name.to_string_lossy();
            // In a worktree or a submodule, `.git` is a file.
            if name == ".git" || is_litter(&name) || (metadata.is_dir() && is_made_by_a_tool(&place, &name)) {
                continue;
            }
            if let Some(rules) = &rules
                && rules.ignores(&entry.file_name(), metadata.is_dir())?
            {
                let slash = if metadata.is_dir() { "/" } else { "" };
                ignored.push(format!("{}{slash}", place.strip_prefix(dir)?.display()));
                continue;
            }
            let kind = match metadata.file_type() {
                kind if kind.is_dir() => {
                    pending.push((place, rules.as_ref().map(|rules| rules.enter(&entry.file_name())).transpose()?));
                    continue;
                }
                kind if kind.is_symlink() => FileKind::Link,
                kind if !kind.is_file() => bail!("{} is a special file; move it out of the folder", place.display()),
                _ if metadata.permissions().mode() & 0o100 != 0 => FileKind::Executable,
                _ => FileKind::Regular,
            };
            let relative = place.strip_prefix(dir)?.to_str();
            let relative = relative.with_context(|| format!("the name of {} is not UTF-8", place.display()))?;
            found.push((TreePath::new(relative)?, kind));
            bytes = bytes.saturating_add(metadata.len());
            ensure!(bytes <= limit.bytes, "{} holds more than {} bytes", dir.display(), limit.bytes);
            ensure!(found.len() as u64 <= limit.files, "{} holds more than {} files", dir.display(), limit.files);
        }
    }
    Ok(Listing { files: found, ignored })
}

fn is_tool_folder(name: &str) -> bool {
    GIT_AND_CACHE_FOLDERS.contains(&name) || OTHER_TOOL_FOLDERS.contains(&name)
}

fn is_made_by_a_tool(folder: &Path, name: &str) -> bool {
    is_tool_folder(name)
        || (folder.join("pyvenv.cfg").is_file() && ["bin", "Scripts"].iter().any(|name| folder.join(name).is_dir()))
        || (name == "target" && folder.with_file_name("Cargo.toml").is_file())
        || is_cache_tag(&folder.join("CACHEDIR.TAG"))
}

/// The files of `tree` that [`read`] would find, if it were a folder.
pub fn without_tool_output(tree: Tree) -> Tree {
    let is_made = |place: &str| {
        let (above, name) = place.split_at(place.rfind('/').map_or(0, |at| at + 1));
        let holds = |name: &str| tree.below(&format!("{place}/{name}")).next().is_some();
        is_tool_folder(name)
            || (tree.contains(&format!("{place}/pyvenv.cfg")) && (holds("bin") || holds("Scripts")))
            || (name == "target" && tree.contains(&format!("{above}Cargo.toml")))
            || tree.get(&format!("{place}/CACHEDIR.TAG")).is_some_and(|tag| tag.content().starts_with(CACHE_TAG))
    };
    let mut kept = tree.clone();
    kept.retain(|path| path.name() != ".git" && !path.folders().any(is_made));
    kept
}

fn is_cache_tag(file: &Path) -> bool {
    let mut start = [0; 43];
    file.is_file() && fs::File::open(file).and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_TAG
}

/// Writes `tree` below `dir`, replacing files of the same names. It never writes through a link below `dir`.
pub fn write(tree: &Tree, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {}", dir.display()))?;
    for (path, file) in tree.iter() {
        for folder in path.folders() {
            make_folder(dir.join(folder))?;
        }
        let place = dir.join(path.as_str());
        replace(&place, file).with_context(|| format!("cannot write {}", place.display()))?;
    }
    Ok(())
}

fn make_folder(place: PathBuf) -> Result<()> {
    match fs::symlink_metadata(&place) {
        Ok(found) if found.is_dir() => Ok(()),
        Ok(_) => bail!("{} is a file or a link, and a folder is needed there", place.display()),
        Err(_) => fs::create_dir(&place).with_context(|| format!("cannot make the folder {}", place.display())),
    }
}

fn replace(place: &Path, file: &File) -> io::Result<()> {
    // Unlinking first leaves alone whatever a symbolic or hard link there leads to.
    fs::remove_file(place)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    let mode = match file.kind {
        FileKind::Link => return symlink(OsStr::from_bytes(file.content()), place),
        FileKind::Executable => 0o777,
        FileKind::Regular => 0o666,
    };
    fs::OpenOptions::new().write(true).create_new(true).mode(mode).open(place)?.write_all(file.content())
}
