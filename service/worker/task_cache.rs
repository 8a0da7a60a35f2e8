//! Reading stored tasks and submissions. Versions never change, so they are cached.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use bytes::Bytes;
use quick_cache::{Weighter, sync::Cache};
use tokio::sync::OnceCell;

use super::grader::JobError;
use crate::{
    domain::{
        Digest, File, InvalidInput, Tree, TreeLimit, TreePath, invalid,
        submission::{Edit, Form, Rejection},
        task::{Calibration, Task},
        verdict::pass_rule::Required,
    },
    formats::archive,
    store::{self, Store, TaskVersion},
};

/// A larger version is read for each trial, and is in memory only while one runs.
const VERSIONS_BYTES: u64 = 128 << 20;
const FILES_BYTES: u64 = 24 << 20;
const KEPT_UNUSED: Duration = Duration::from_secs(600);
/// Roughly what a path or an id costs to keep, beyond its text.
const ENTRY_BYTES: u64 = 300;

/// A version as grading needs it: with no reference and no planted answers.
pub struct Sealed {
    pub version: TaskVersion,
    pub task: Task,
    pub required: Required,
    pub calibration: Calibration,
    /// Takes the place of a calibration that has no altered tests.
    pub recalibration: OnceCell<Calibration>,
    last_used: Mutex<Instant>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, File> for BySize {
    fn weight(&self, _: &Digest, file: &File) -> u64 {
        file.content().len() as u64 + ENTRY_BYTES
    }
}

impl Weighter<(String, i32), Arc<Sealed>> for BySize {
    fn weight(&self, _: &(String, i32), sealed: &Arc<Sealed>) -> u64 {
        let Task { workspace, hidden, .. } = &sealed.task;
        let entries = 2 * (workspace.len() + hidden.len()) + sealed.required.len() + 100;
        workspace.bytes() + hidden.bytes() + entries as u64 * ENTRY_BYTES
    }
}

pub struct TaskCache {
    store: Store,
    files: Cache<Digest, File, BySize>,
    versions: Cache<(String, i32), Arc<Sealed>, BySize>,
}

impl TaskCache {
    pub fn new(store: Store) -> Self {
        // Sized for a few items, a cache has one shard, so that one large task may use all of it.
        let (files, versions) =
            (Cache::with_weighter(32, FILES_BYTES, BySize), Cache::with_weighter(32, VERSIONS_BYTES, BySize));
        Self { store, files, versions }
    }

    pub async fn tree(&self, listing: Digest, wanted: impl Fn(&TreePath) -> bool) -> store::Result<Tree> {
        let tree = self.store.tree(listing, wanted, |digest| self.files.get(&digest)).await?;
        for (_, file) in tree.iter() {
            self.files.insert(file.digest(), file.clone());
        }
        Ok(tree)
    }

    pub async fn sealed(&self, task: &str, version: i32) -> Result<Arc<Sealed>, JobError> {
        let load = async {
            let version = self.version(task, version).await?;
            let graded = |path: &TreePath| matches!(path.folders().next(), Some("workspace" | "hidden"));
            let folder = self.tree(version.sealed.folder, graded).await?;
            let task = Task::assemble(version.sealed.manifest.clone(), &folder)?;
            let calibration = self.store.json(version.sealed.calibration).await?;
            let required = self.store.json(version.sealed.tests).await?;
            let last_used = Mutex::new(Instant::now());
            Ok::<_, JobError>(Arc::new(Sealed {
                calibration,
                recalibration: OnceCell::new(),
                required,
                version,
                task,
                last_used,
            }))
        };
        let sealed = self.versions.get_or_insert_async(&(task.to_owned(), version), load).await?;
        *sealed.last_used.lock().expect("no holder panics") = Instant::now();
        Ok(sealed)
    }

    pub fn forget_unused(&self) {
        self.versions.retain(|_, sealed| sealed.last_used.lock().expect("no holder panics").elapsed() < KEPT_UNUSED);
    }

    pub async fn version(&self, task: &str, version: i32) -> Result<TaskVersion, JobError> {
        let stored = self.store.task_version(task, Some(version)).await?;
        stored.ok_or_else(|| JobError::Other(format!("{task}@{version} is not stored")))
    }
}

/// Reads a stored submission of a form that changes files.
pub fn read_edit(form: Form, stored: Bytes, limit: TreeLimit) -> Result<Edit, Rejection> {
    let edit = match form {
        Form::Files => serde_json::from_slice(&stored).map_err(InvalidInput::new).and_then(Edit::from_files),
        Form::Patch => Ok(Edit::Patch(stored)),
        Form::Archive if stored.is_empty() => Ok(Edit::Files(Default::default())),
        Form::Archive => archive::read_submitted(&stored, limit).map(Edit::WholeTree).map_err(InvalidInput::new),
        Form::Completion => Ok(Edit::Completion(stored)),
        Form::Answer | Form::Aborted | Form::Change => Err(invalid!("`{form}` is no edit of a workspace")),
    };
    edit.map_err(Rejection::invalid)
}
