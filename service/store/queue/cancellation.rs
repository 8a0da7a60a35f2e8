//! Ending a trial without grading it.

use super::jobs;
use crate::store::{Grade, Lease, Result, Store, TaskVersion, Trial, trials::verdicts};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancellation {
    Cancelled,
    Started,
    Finished,
}

impl Store {
    /// Deleting the job's row fences out its worker, whose own verdict needs that row.
    pub async fn cancel_trial(
        &self,
        trial: &Trial,
        version: &TaskVersion,
        grade: &Grade,
        even_if_started: bool,
    ) -> Result<Cancellation> {
        let mut tx = self.pool.begin().await?;
        let job = sqlx::query_as::<_, Lease>("SELECT * FROM jobs WHERE id = $1 FOR UPDATE").bind(trial.id);
        let Some(job) = job.fetch_optional(&mut *tx).await? else { return Ok(Cancellation::Finished) };
        if job.attempt > 0 && !even_if_started {
            return Ok(Cancellation::Started);
        }
        jobs::complete(&mut tx, &job).await?;
        verdicts::record(&mut tx, trial, version, grade).await?;
        tx.commit().await.map(|()| Cancellation::Cancelled)
    }
}
