//! Whether a data folder and a database belong together. A start on the wrong database would replace the tokens.

use std::path::Path;

use anyhow::Result;

use crate::{
    app::ledger::key_files::{CHECKPOINT, CheckpointFile},
    cli::terminal::refusal,
    domain::{InstallationId, Role},
    formats::export::Checkpoint,
    images::PrivatePostgres,
};

/// Refuses a folder that a server has started on, and that has no private database now.
pub fn require_private_database(dir: &Path) -> Result<()> {
    // An operator may put a key there before the first start, so keys prove nothing.
    let mut written_by_a_start = Role::ALL.iter().map(|role| format!("tokens/{role}")).chain([CHECKPOINT.to_owned()]);
    match written_by_a_start.find(|name| dir.join(name).exists()) {
        Some(name) if !PrivatePostgres::exists_in(dir) => Err(refusal(format!(
            "{} holds an installation's {name}, but its database/ is missing or empty. Mount it or put it back, or set \
             DATABASE_URL if the database is elsewhere. For a new installation, or to restore a backup, name an empty \
             --data-dir",
            dir.display()
        ))),
        _ => Ok(()),
    }
}

/// Refuses a folder whose checkpoint is of another installation than the database's.
pub fn require_installation(dir: &Path, database: InstallationId) -> Result<()> {
    // The signer reports a checkpoint that cannot be read.
    let envelope = CheckpointFile::in_folder(dir).read().ok().flatten();
    match envelope.and_then(|envelope| envelope.unverified::<Checkpoint>().ok()) {
        Some(Checkpoint { installation, .. }) if installation != database => Err(refusal(format!(
            "{} belongs to the installation {installation}, but the database is that of {database}, which may be new. \
             Check DATABASE_URL, or what is mounted at database/. For a new installation, name an empty --data-dir",
            dir.display()
        ))),
        _ => Ok(()),
    }
}
