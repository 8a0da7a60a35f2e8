//! Backing up an installation, restoring it and getting back into it. None goes through a server, so the files' modes say who may.

mod admin_token;
mod files;
mod images;
mod leftovers;
mod restore;
mod save;

use std::{fmt::Display, path::PathBuf};

use anyhow::{Result, anyhow};
use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{
    domain::{InstallationId, ledger::chain::Link},
    formats::backup::Manifest,
    images::PrivatePostgres,
    sandbox::Progress,
    store,
};
pub(crate) use admin_token::admin_token;
pub(crate) use leftovers::remove_leftovers;
pub(crate) use restore::restore;
pub(crate) use save::save;

/// Where an installation is.
pub struct Place {
    pub data_dir: PathBuf,
    /// The private database, if there is none.
    pub database_url: Option<String>,
    pub signing_key: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Summary {
    pub format: u32,
    pub schema_version: i64,
    pub installation: InstallationId,
    pub taken_at: DateTime<Utc>,
    pub ledger: Link,
    /// How many images the task versions need, and how many of them the backup holds.
    pub images: usize,
    pub images_held: usize,
    /// Those that the engine lacks, if it was asked and answered.
    pub missing_images: Option<Vec<String>>,
}

impl Summary {
    fn of(Manifest { format, database, image_archives, .. }: Manifest, missing_images: Option<Vec<String>>) -> Self {
        Self {
            format,
            schema_version: database.schema_version,
            installation: database.installation,
            taken_at: database.taken_at,
            ledger: database.ledger,
            images: database.images.len(),
            images_held: image_archives.iter().map(Vec::len).sum(),
            missing_images,
        }
    }
}

/// What the user can cure. Any other error is the machine's.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

fn refused(message: impl Display) -> anyhow::Error {
    Refused(format!("{message:#}")).into()
}

/// The database's address, and the private server if it had to be started for this.
async fn database(place: &Place, progress: Progress<'_>) -> Result<(String, Option<PrivatePostgres>)> {
    let Place { data_dir, database_url, .. } = place;
    if let Some(url) = database_url {
        return Ok((url.clone(), None));
    }
    if !PrivatePostgres::exists_in(data_dir) {
        return Err(refused(format!("{} holds no private database: set DATABASE_URL", data_dir.display())));
    }
    let docker = images::engine().await?;
    if let Some(url) = PrivatePostgres::running_in(&docker, data_dir).await? {
        return Ok((url, None));
    }
    let private = PrivatePostgres::start(&docker, data_dir, progress).await?;
    Ok((private.nearest_url().await, Some(private)))
}

fn require_known_schema(holder: &str, version: i64) -> Result<()> {
    match store::knows_schema(version) {
        true => Ok(()),
        false => Err(refused(format!(
            "{holder} has schema version {version}, which is newer than this binary: upgrade proctor"
        ))),
    }
}

/// Gives the work up when `stop` resolves, so that its caller can still clean up.
async fn unless<T>(stop: impl Future<Output = ()>, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        () = stop => Err(anyhow!("it was interrupted")),
        done = work => done,
    }
}
