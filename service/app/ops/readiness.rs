//! Whether this server should be sent work.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use crate::app::{App, Error, error::database_unavailable, wire::Readiness};

const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);
const FOLDER_TIMEOUT: Duration = Duration::from_secs(5);

/// The folder that the server started on, where it writes each checkpoint.
pub(in crate::app) struct DataFolder {
    path: PathBuf,
    identity: (u64, u64),
    /// A file system that hangs must not take another thread with each probe.
    probing: Semaphore,
}

fn identity(path: &Path) -> io::Result<(u64, u64)> {
    fs::metadata(path).map(|found| (found.dev(), found.ino()))
}

impl DataFolder {
    pub fn at(path: &Path) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { path: path.to_owned(), identity: identity(path)?, probing: Semaphore::new(1) }))
    }

    fn check(&self) -> io::Result<()> {
        let _only = self.probing.try_acquire().map_err(|_| io::Error::other("its file system does not answer"))?;
        // An unmounted volume leaves an empty folder of the same name.
        if identity(&self.path)? != self.identity {
            return Err(io::Error::other("another folder has taken its place; put it back, or restart the server"));
        }
        tempfile::tempfile_in(&self.path)?.write_all(b"\n")
    }

    async fn trouble(self: Arc<Self>) -> Option<String> {
        let path = self.path.display().to_string();
        let cause = match timeout(FOLDER_TIMEOUT, spawn_blocking(move || self.check())).await {
            Ok(Ok(checked)) => checked.err()?.to_string(),
            _ => "its file system does not answer".to_owned(),
        };
        Some(format!("cannot use the data folder {path}: {cause}"))
    }
}

impl App {
    /// Anyone may ask, so callers that arrive during one probe share the next.
    pub async fn readiness(&self) -> Readiness {
        let arrived = Instant::now();
        let mut last = self.last_probe.lock().await;
        if let Some((_, readiness)) = last.as_ref().filter(|(began, _)| *began >= arrived) {
            return readiness.clone();
        }
        let began = Instant::now();
        let asking = timeout(DATABASE_TIMEOUT, self.store.any_worker_can_grade());
        let (asked, trouble) = tokio::join!(asking, self.signer.folder.clone().trouble());
        if let Some(trouble) = trouble.as_ref().filter(|_| last.as_ref().is_none_or(|(_, last)| last.data_folder)) {
            tracing::error!("{trouble}");
        }
        let (database, worker) = (matches!(asked, Ok(Ok(_))), matches!(asked, Ok(Ok(true))));
        let data_folder = trouble.is_none();
        let ready = worker && data_folder && !self.traffic.is_draining();
        let readiness =
            Readiness { ready, database, worker, data_folder, version: env!("CARGO_PKG_VERSION").to_owned() };
        last.insert((began, readiness)).1.clone()
    }

    /// The refusal for a request that is still unanswered when the database is found to have frozen.
    pub async fn database_freezes(&self) -> Error {
        self.liveness.until_frozen().await;
        database_unavailable()
    }
}
