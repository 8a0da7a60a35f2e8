//! Where a backup or a restore is made until it is whole, and removing what a killed one left there.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use anyhow::Result;
use tempfile::{Builder, NamedTempFile, TempDir};

use super::images;
use crate::{images::PrivatePostgres, sandbox::Progress};

const PREFIX: &str = ".proctor-unfinished-";
/// An empty entry that is younger may be one whose maker is about to lock it.
const LOCKING_TIME: Duration = Duration::from_secs(60);

/// A file of mode 0600, which is locked for as long as this process has it.
pub fn staging_file(folder: &Path) -> io::Result<NamedTempFile> {
    let file = Builder::new().prefix(PREFIX).tempfile_in(folder)?;
    // Where a file system has no locks, nothing is taken for abandoned either.
    file.as_file().lock().ok();
    Ok(file)
}

/// A folder, and the lock that shows it to be in use.
pub fn staging_folder(folder: &Path) -> io::Result<(TempDir, File)> {
    let staging = Builder::new().prefix(PREFIX).tempdir_in(folder)?;
    let lock = File::open(staging.path())?;
    lock.lock().ok();
    Ok((staging, lock))
}

/// Removes this account's staging files and folders whose process has ended. They hold keys and hidden tests.
pub(crate) async fn remove_leftovers(folder: &Path, progress: Progress<'_>) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let path = entry.path();
        match remove_if_abandoned(&path).await {
            Ok(true) => progress(&format!("removed {}, which a killed backup or restore left", path.display())),
            Ok(false) => {}
            Err(error) => progress(&format!("cannot remove {}: {error:#}", path.display())),
        }
    }
}

async fn remove_if_abandoned(path: &Path) -> Result<bool> {
    let found = path.symlink_metadata()?;
    if found.uid() != rustix::process::geteuid().as_raw() || !(found.is_file() || found.is_dir()) {
        return Ok(false);
    }
    let is_empty = if found.is_dir() { fs::read_dir(path)?.next().is_none() } else { found.len() == 0 };
    let is_new = !found.modified()?.elapsed().is_ok_and(|age| age > LOCKING_TIME);
    // On NFS, only a file that is open for writing can be locked.
    let lock = File::options().read(true).write(found.is_file()).open(path)?;
    if (is_empty && is_new) || lock.try_lock().is_err() {
        return Ok(false);
    }
    if found.is_file() {
        fs::remove_file(path)?;
        return Ok(true);
    }
    if path.join("database").exists() {
        PrivatePostgres::stop_abandoned(&images::engine().await?, path).await?;
    }
    fs::remove_dir_all(path)?;
    Ok(true)
}
