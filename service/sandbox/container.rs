//! A trial's container on any engine: started with no task material, then given the jobs of one trial at a time.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{
    SandboxError,
    protocol::{Break, Supervisor, Unfinished},
};
use crate::domain::{
    Tree,
    run::{Ending, Job, Output},
};

/// A shorter run is over before anyone could look for its container.
const LABELLED_AFTER: Duration = Duration::from_secs(1);
/// A supervisor that is dismissed exits by itself, and removing it before then costs the engine a kill as well.
const EXITING: Duration = Duration::from_millis(150);

/// The engine's hold on a container. Dropping it removes the container.
#[async_trait]
pub(super) trait Handle: Send + Sync {
    /// Shows operators which attempt has the container, since one from the pool started with none.
    fn label(&self, attempt: &str) -> BoxFuture<'static, ()>;

    /// How a run ended whose supervisor did not report it. An error if that was not the job's doing.
    async fn ending(&self, run: &Unfinished) -> Result<Ending, SandboxError>;
}

pub type RunResult = Result<(Output, Container), SandboxError>;

/// Dropping it removes it.
pub struct Container {
    supervisor: Supervisor,
    handle: Box<dyn Handle>,
    labelling: Option<AbortOnDropHandle<()>>,
    on_release: Option<Box<dyn FnOnce(Self) + Send>>,
}

impl Container {
    pub(super) fn new(supervisor: Supervisor, handle: impl Handle + 'static) -> Self {
        Self { supervisor, handle: Box::new(handle), labelling: None, on_release: None }
    }

    /// Puts files in place that are no secret, so that a job is sent only what differs. They stay from run to run while
    /// none changes them. A failure shows in the next run.
    pub async fn lay(&mut self, workspace: &Tree) {
        self.supervisor.lay(workspace).await;
    }

    pub async fn run(&mut self, job: &Job, attempt: &str) -> Result<Output, SandboxError> {
        self.labelling.get_or_insert_with(|| {
            let label = self.handle.label(attempt);
            AbortOnDropHandle::new(tokio::spawn(async {
                sleep(LABELLED_AFTER).await;
                label.await;
            }))
        });
        match self.supervisor.run(job).await {
            Ok(output) => Ok(output),
            Err(Unfinished { cause: cause @ Break::Disturbed, .. }) => Err(SandboxError::Failed(cause.to_string())),
            Err(unfinished) => Ok(Output { ending: self.handle.ending(&unfinished).await?, ..unfinished.output }),
        }
    }

    pub(crate) async fn lay_and_run(mut self, workspace: Option<&Arc<Tree>>, job: &Job, attempt: &str) -> RunResult {
        if let Some(workspace) = workspace {
            self.lay(workspace).await;
        }
        Ok((self.run(job, attempt).await?, self))
    }

    /// Makes it ready again after a run. False if it cannot be shown to hold nothing of that run.
    pub async fn reset(&mut self) -> bool {
        self.supervisor.reset().await
    }

    /// The same for another trial, which gets new users and processes. Its spec must allow reuse.
    pub async fn next_trial(&mut self) -> bool {
        self.labelling = None;
        self.supervisor.next_trial().await
    }

    /// Which of its trials it is on, from 1.
    pub fn trial_number(&self) -> u32 {
        self.supervisor.trial_number
    }

    /// Makes the next `release` hand the container to `receiver`.
    pub(super) fn on_release(self, receiver: impl FnOnce(Self) + Send + 'static) -> Self {
        Self { on_release: Some(Box::new(receiver)), ..self }
    }

    /// Gives it up after a run that it reported, which is cheaper than dropping it.
    pub fn release(mut self) {
        if let Some(receiver) = self.on_release.take() {
            return receiver(self);
        }
        self.labelling = None;
        tokio::spawn(async move {
            self.supervisor.dismiss().await;
            sleep(EXITING).await;
            drop(self);
        });
    }
}
