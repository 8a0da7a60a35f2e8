//! One claimed job, from its lease to its recorded result or its return to the queue.

use std::time::Duration;

use tokio::sync::watch;

use super::grader::{Grader, Setback};
use crate::{
    domain::verdict::Reason,
    sandbox::{SandboxError, runner_version},
    store::{Demand, Grade, JobKind, Lease, SealResult},
};

/// How often a job may fail through no fault of its own before it ends as an error.
const MOST_FAILURES: i32 = 3;

impl Grader {
    /// Gives false if the engine turned out to be down.
    pub(super) async fn do_job(&self, lease: &Lease, room: Demand) -> bool {
        let done = match lease.kind {
            JobKind::Seal => self.seal_job(lease, room).await,
            JobKind::Grade => self.grade_job(lease).await,
            JobKind::Replay => self.replay_job(lease).await,
        };
        let setback = match done {
            Ok(true) => return true,
            Ok(false) => {
                tracing::warn!("the lease was lost, so the result is dropped");
                return true;
            }
            Err(setback) => setback,
        };
        let engine_down = matches!(setback, Setback::Sandbox(_)) && self.sandbox.check().await.is_err();
        let outage = match &setback {
            Setback::Sandbox(SandboxError::Unavailable(_)) => true,
            Setback::Store(error) => crate::store::is_outage(error),
            _ => engine_down,
        };
        tracing::warn!(%setback, outage, "the job goes back to the queue");
        let failure = (!outage).then(|| setback.to_string());
        let delay = Duration::from_millis(250 << lease.failures.clamp(0, 5));
        if let Err(error) = patiently(|| self.store.release(lease, failure.as_deref(), delay)).await {
            tracing::warn!(%error, "the job goes back when its lease ends");
        }
        !engine_down
    }

    async fn grade_job(&self, lease: &Lease) -> Result<bool, Setback> {
        let trial = self.store.trial(lease.id).await?.ok_or(sqlx::Error::RowNotFound)?.trial;
        let (grade, version) = match given_up(lease) {
            Some(why) => {
                (Grade::unrun(Reason::Infrastructure, &why), self.library.version(&trial.task, trial.version).await?)
            }
            None => {
                let sealed = self.library.sealed(&trial.task, trial.version).await?;
                (self.grade(&trial, &sealed, &attempt(lease)).await?, sealed.version.clone())
            }
        };
        let grade = Grade { worker: Some(self.name.clone()), runner_version: Some(runner_version()), ..grade };
        let recorded = patiently(|| self.store.finish_trial(lease, &trial, &version, &grade)).await?;
        // The outcome stays out of the log, which may be read by those who may not learn a held-out result.
        tracing::debug!(task = trial.task, version = trial.version, "graded");
        Ok(recorded)
    }

    async fn seal_job(&self, lease: &Lease, room: Demand) -> Result<bool, Setback> {
        let seal = self.store.seal(lease.id).await?.ok_or(sqlx::Error::RowNotFound)?;
        let result = if let Some(why) = given_up(lease) {
            SealResult::refused(format!("the service could not try the task; {why}"))
        } else if !lease.demand.fits(room) {
            let (asked, has) = (lease.demand, room);
            SealResult::refused(format!(
                "the task asks for {} CPUs and {} MB of memory and disk, and the worker has {} and {}: lower `sandbox.cpus`, \
                 `sandbox.memory_mb` or `sandbox.disk_mb`",
                asked.cpus, asked.memory_mb, has.cpus, has.memory_mb
            ))
        } else {
            let (steps, mut latest) = watch::channel(String::new());
            let (store, id) = (self.store.clone(), lease.id);
            tokio::spawn(async move {
                while latest.changed().await.is_ok() {
                    let step = latest.borrow_and_update().clone();
                    store.report_progress(id, &step).await.ok();
                    tokio::time::sleep(Duration::from_millis(300)).await;
                }
            });
            self.seal(&seal, &attempt(lease), &move |step: &str| drop(steps.send(step.to_owned()))).await?
        };
        Ok(patiently(|| self.store.finish_seal(lease, &result)).await?)
    }
}

pub(super) fn attempt(lease: &Lease) -> String {
    format!("{}.{}", lease.id, lease.attempt)
}

pub(super) fn given_up(lease: &Lease) -> Option<String> {
    let last = lease.last_failure.as_deref().filter(|_| lease.failures >= MOST_FAILURES)?;
    Some(format!("{} tries failed; the last: {last}", lease.failures))
}

/// Waits out a database outage, so that finished work is not thrown away.
pub(super) async fn patiently<T, F: Future<Output = sqlx::Result<T>>>(write: impl Fn() -> F) -> sqlx::Result<T> {
    loop {
        match write().await {
            Err(error) if crate::store::is_outage(&error) => {
                tracing::warn!(%error, "waiting for the database");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            result => return result,
        }
    }
}
