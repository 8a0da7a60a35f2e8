//! What every job of one worker shares.

use std::{sync::Arc, time::Duration};

use super::{stall_detector::StallDetector, task_cache::TaskCache};
use crate::{
    domain::{InvalidInput, TreeLimit},
    images::ImageBuilder,
    sandbox::{Pool, PoolConfig, Sandbox, SandboxError},
    store::{self, Store},
};

#[derive(Clone, Debug)]
pub struct WorkerConfig {
    /// What trials may use at once; by default all of the engine's CPUs and four fifths of its memory.
    pub cpus: Option<f64>,
    pub memory_mb: Option<u32>,
    pub lease: Duration,
    /// How long running jobs may go on after a request to stop.
    pub drain: Duration,
    pub submission_limit: TreeLimit,
    pub log_limit: usize,
    pub pool: PoolConfig,
}

pub struct Grader {
    pub(super) name: String,
    pub(super) store: Store,
    pub(super) sandbox: Arc<dyn Sandbox>,
    pub(super) builder: ImageBuilder,
    pub(super) config: WorkerConfig,
    pub(super) tasks: TaskCache,
    pub(super) stalls: StallDetector,
}

impl Grader {
    pub fn new(store: Store, sandbox: Arc<dyn Sandbox>, builder: ImageBuilder, config: WorkerConfig) -> Arc<Self> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let name = format!("{host}-{:08x}", rand::random::<u32>());
        let sandbox = Arc::new(Pool::new(sandbox, config.pool));
        Arc::new(Self {
            name,
            tasks: TaskCache::new(store.clone()),
            store,
            sandbox,
            builder,
            config,
            stalls: StallDetector::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Why a job gave no result. It is never the submission's doing.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the database failed: {0}")]
    Store(#[from] store::Error),
    /// A stored task that was sound when it was sealed, and cannot be read now.
    #[error(transparent)]
    Task(#[from] InvalidInput),
    #[error("{0}")]
    Other(String),
}

impl From<tokio::task::JoinError> for JobError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Other(format!("the worker failed: {error}"))
    }
}
