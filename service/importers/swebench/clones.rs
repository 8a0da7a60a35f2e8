//! A commit's files, from a local clone. Only git's objects are read, so no hook or filter runs and nothing is written.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use crate::{
    domain::{InvalidInput, Tree, TreePath, invalid, text::clip},
    formats::git::{Blob, read_blobs},
};

/// The first clone that has `commit`: one of the `places`, or a folder in one that is named after `repo`.
pub fn find(places: &[PathBuf], repo: &str, commit: &str) -> Result<PathBuf, InvalidInput> {
    let names = [repo.to_owned(), repo.replace('/', "__"), repo.rsplit('/').next().unwrap_or(repo).to_owned()];
    let names = names.iter().filter(|name| TreePath::new(name).is_ok());
    let names: Vec<_> = names.flat_map(|name| [name.clone(), format!("{name}.git")]).collect();
    let folders = places.iter().flat_map(|place| names.iter().map(|name| place.join(name)).chain([place.clone()]));
    let mut tried = String::new();
    for folder in folders.filter(|folder| folder.join(".git").exists() || folder.join("objects").is_dir()) {
        match git(&folder, &["cat-file", "-e", &format!("{commit}^{{commit}}")], Stdio::null()) {
            Ok(_) => return Ok(folder),
            Err(error) => tried += &format!("\n{}: {error:#}", folder.display()),
        }
    }
    Err(invalid!("the row names no image, and no --repo has {repo} at {commit}; clone it, or fetch that commit{tried}"))
}

/// Submodules are left out, as they are from the harness's clone.
pub fn files(clone: &Path, commit: &str) -> Result<Tree, InvalidInput> {
    read(clone, commit).map_err(|error| invalid!("cannot read {commit} in {}: {error:#}", clone.display()))
}

fn read(clone: &Path, commit: &str) -> Result<Tree> {
    let listing = git(clone, &["ls-tree", "-r", "-z", "--full-tree", commit], Stdio::null())?;
    let mut blobs = Vec::new();
    for entry in str::from_utf8(&listing).context("a file's name is not UTF-8")?.split_terminator('\0') {
        let (facts, path) = entry.split_once('\t').context("git's listing is malformed")?;
        let [mode, "blob", id] = facts.split(' ').collect::<Vec<_>>()[..] else { continue };
        blobs.push(Blob { path, mode, id });
    }
    read_blobs(&blobs, |args, input| git(clone, args, input))
}

fn git(clone: &Path, args: &[&str], input: Stdio) -> Result<Bytes> {
    let mut git = Command::new("git");
    git.arg("-C").arg(clone).args(["--no-replace-objects", "-c", "core.fsmonitor=false"]).args(args).stdin(input);
    for name in ["GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"] {
        git.env_remove(name);
    }
    // A partial clone would fetch what it lacks.
    let output = git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", clip(String::from_utf8_lossy(&output.stderr).trim(), 500));
    Ok(output.stdout.into())
}
