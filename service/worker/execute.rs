//! A worker's runs of a verifier, which count only if the worker stayed awake.

use std::time::Instant;

use super::grader::{Grader, JobError};
use crate::{
    domain::task::Task,
    execution::{Executor, RunContext},
    sandbox::SandboxError,
};

/// Runs that began at a known time.
pub struct Runs<'a> {
    pub executor: Executor<'a>,
    grader: &'a Grader,
    began: Instant,
}

impl Grader {
    pub(super) fn runs<'a>(&'a self, task: &'a Task, image_id: Option<&'a str>, attempt: &'a str) -> Runs<'a> {
        let (engine, image_id, log_limit) = (&*self.sandbox, image_id.unwrap_or_default(), self.config.log_limit);
        let executor = Executor::new(RunContext { engine, task, image_id, attempt, log_limit });
        Runs { executor, grader: self, began: Instant::now() }
    }
}

impl<'a> Runs<'a> {
    /// Makes these the runs of a principal, who may share containers among them if the worker reuses any.
    pub fn by(mut self, principal: Option<&'a str>) -> Self {
        if let Some(principal) = principal.filter(|_| self.grader.config.pool.trials_per_container > 1) {
            self.executor.reuse_containers_of(principal);
        }
        self
    }

    /// Lets the container go, and gives `found` unless the worker's own lapse may have cut a run short.
    pub fn finish<T>(self, found: T) -> Result<T, JobError> {
        if self.executor.was_cut_short() && self.grader.stalls.stalled_since(self.began) {
            return Err(SandboxError::Unavailable("the worker was frozen or cut off during the run".to_owned()).into());
        }
        Ok(found)
    }
}
