//! One claimed job, from its lease to its recorded result or its return to the queue.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::{
    grader::{Grader, JobError},
    retry::{QUERY_TIMEOUT, TRANSFER_TIMEOUT, retrying},
};
use crate::{
    domain::{SealId, TrialId, verdict::Reason},
    sandbox::{SandboxError, runner_version},
    store::{Expected, Grade, JobKind, Lease, SealResult, within},
};

/// How often a job may fail on a sound worker before it ends as an error.
const MAX_FAILURES: i32 = 3;
/// How often its worker may fall silent. There is a limit at all because the job may be what kills them.
const MAX_LOSSES: i32 = 10;
/// Building an image and proving a task have limits of their own. This one ends a wait for a silent database.
const LONGEST_JOB: Duration = Duration::from_secs(24 * 3600);

impl Grader {
    /// Gives false if the engine turned out to be down.
    pub(super) async fn do_job(&self, lease: &Lease) -> bool {
        let began = Instant::now();
        let done = match lease.kind {
            JobKind::Seal => within(LONGEST_JOB, self.seal_job(lease)).await,
            JobKind::Grade => self.grade_job(lease).await,
            JobKind::Audit => within(LONGEST_JOB, self.audit_job(lease)).await,
            JobKind::Replay => within(LONGEST_JOB, self.replay_job(lease)).await,
        };
        let job_error = match done {
            Ok(true) => return true,
            Ok(false) => {
                tracing::warn!("the lease was lost, so the result is dropped");
                return true;
            }
            Err(job_error) => job_error,
        };
        let engine_down = matches!(job_error, JobError::Sandbox(_)) && self.sandbox.check().await.is_err();
        let outage = match &job_error {
            JobError::Sandbox(SandboxError::Unavailable(_)) => true,
            JobError::Store(error) => crate::store::is_outage(error),
            JobError::Sandbox(_) => engine_down || self.stalls.stalled_since(began),
            JobError::Task(_) | JobError::Other(_) => false,
        };
        tracing::warn!(%job_error, outage, "the job goes back to the queue");
        // Another worker's engine may have the image, or be in better health.
        let is_local = !outage && matches!(job_error, JobError::Sandbox(_));
        if is_local && retrying(|| self.store.pass_on(lease, &self.name)).await.unwrap_or(false) {
            return true;
        }
        let failure = (!outage).then(|| job_error.to_string());
        // A sound engine that waits for a registry, a builder or a quota would otherwise take the job again at once.
        let is_waiting = !engine_down && matches!(job_error, JobError::Sandbox(SandboxError::Unavailable(_)));
        let tries = if is_waiting { lease.attempt - 1 } else { lease.failures };
        let delay = Duration::from_millis(250 << tries.clamp(0, 5));
        if let Err(error) = retrying(|| self.store.release(lease, failure.as_deref(), delay)).await {
            tracing::warn!(%error, "the job goes back when its lease ends");
        }
        !engine_down
    }

    async fn grade_job(&self, lease: &Lease) -> Result<bool, JobError> {
        let trial = within(QUERY_TIMEOUT, self.store.trial(TrialId::of_job(lease.id))).await?.expected()?.trial;
        let (grade, version) = match given_up(lease) {
            Some(why) => (
                Grade::unrun(Reason::Infrastructure, &why),
                within(QUERY_TIMEOUT, self.tasks.version(&trial.task, trial.version)).await?,
            ),
            None => {
                let sealed = within(TRANSFER_TIMEOUT, self.tasks.sealed(&trial.task, trial.version)).await?;
                (self.grade(&trial, &sealed, &attempt(lease), Some(&trial.principal)).await?, sealed.version.clone())
            }
        };
        let grade = Grade { worker: Some(self.name.clone()), runner_version: Some(runner_version()), ..grade };
        let recorded = retrying(|| self.store.finish_trial(lease, &trial, &version, &grade)).await?;
        // The outcome stays out of the log, which may be read by those who may not learn a held-out result.
        tracing::debug!(task = trial.task, version = trial.version, "graded");
        Ok(recorded)
    }

    async fn seal_job(&self, lease: &Lease) -> Result<bool, JobError> {
        let seal = within(QUERY_TIMEOUT, self.store.seal(SealId::of_job(lease.id))).await?.expected()?;
        let result = if let Some(why) = given_up(lease) {
            SealResult::refused(format!("the service could not try the task; {why}"))
        } else {
            let (steps, mut latest) = watch::channel(String::new());
            let (store, id) = (self.store.clone(), seal.id);
            tokio::spawn(async move {
                while latest.changed().await.is_ok() {
                    let step = latest.borrow_and_update().clone();
                    store.report_progress(id, &step).await.ok();
                    tokio::time::sleep(Duration::from_millis(300)).await;
                }
            });
            let progress = move |step: &str| drop(steps.send(step.to_owned()));
            let sealed = self.seal(&seal, &attempt(lease), &progress).await;
            sealed.inspect_err(|job_error| progress(&format!("to be tried again: {job_error}")))?
        };
        Ok(retrying(|| self.store.finish_seal(lease, &result)).await?)
    }
}

pub(super) fn attempt(lease: &Lease) -> String {
    format!("{}.{}", lease.id, lease.attempt)
}

pub(super) fn given_up(lease: &Lease) -> Option<String> {
    if let Some(has) = lease.too_large_for {
        let asked = lease.demand;
        return Some(format!(
            "no worker can hold it: it asks for {} CPUs and {} MB of memory and disk, and the worker has {} and {}: lower \
             `sandbox.cpus`, `sandbox.memory_mb` or `sandbox.disk_mb`, or start a larger worker",
            asked.cpus, asked.memory_mb, has.cpus, has.memory_mb
        ));
    }
    let last =
        lease.last_failure.as_deref().filter(|_| lease.failures >= MAX_FAILURES || lease.losses >= MAX_LOSSES)?;
    Some(format!("{} tries failed; the last: {last}", lease.failures + lease.losses))
}
