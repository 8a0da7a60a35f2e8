//! What a container engine must offer.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{Container, container::RunResult};
use crate::domain::{
    Tree,
    run::{ContainerSpec, Job, Output},
};

/// The sandbox's own failure. Nothing a submission does is ever reported as one.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// The engine cannot be reached. Waiting may cure it.
    #[error("the container engine is unavailable: {0}")]
    Unavailable(String),
    #[error("the image {0} is missing from the container engine")]
    MissingImage(String),
    /// The task asks for what cannot be had: an unknown image, a failing setup line, a limit that cannot be enforced.
    #[error("{0}")]
    Refused(String),
    #[error("the sandbox failed: {0}")]
    Failed(String),
}

/// A sound engine, which can enforce every limit.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Engine {
    /// Its name and version, for people.
    pub description: String,
    pub cpus: f64,
    pub memory_mb: u64,
}

/// Receives one line for people at each step of long work.
pub type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Fails unless the engine answers and can enforce every limit.
    async fn check(&self) -> Result<Engine, SandboxError>;

    /// Starts a container that waits at least `idle` for its job.
    async fn start(&self, spec: &ContainerSpec, attempt: &str, idle: Duration) -> Result<Container, SandboxError>;

    /// Runs a job in a container that has run no other, and gives the container too. `attempt` names the trial and its
    /// attempt on the container. `workspace` is laid first.
    async fn run_first(
        &self,
        spec: &ContainerSpec,
        workspace: Option<&Arc<Tree>>,
        job: &Job,
        attempt: &str,
    ) -> RunResult {
        self.start(spec, attempt, Duration::ZERO).await?.lay_and_run(workspace, job, attempt).await
    }

    /// Runs one job in a container of its own, which is removed afterwards, even if this future is dropped.
    async fn run(&self, spec: &ContainerSpec, job: Job, attempt: &str) -> Result<Output, SandboxError> {
        let (output, container) = self.run_first(spec, None, &job, attempt).await?;
        container.release();
        Ok(output)
    }

    /// Removes this installation's containers that have stopped or are past their deadline, and counts them.
    async fn sweep(&self) -> Result<usize, SandboxError>;

    /// Removes every container that this process started, and waits until they are gone.
    async fn shutdown(&self);
}
