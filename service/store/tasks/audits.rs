//! Queueing audits and keeping what they found.

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, types::Json};

use crate::{
    domain::{
        AuditId,
        task::audit::{AuditOptions, AuditResult, TrialTally},
    },
    store::{Demand, JobKind, Lease, Result, Store, TaskVersion, queue::jobs},
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Audit {
    pub id: AuditId,
    pub task: String,
    pub version: i32,
    pub requested_by: String,
    pub requested_at: DateTime<Utc>,
    pub options: Json<AuditOptions>,
    pub running: bool,
    pub progress: Option<String>,
    pub result: Option<Json<AuditResult>>,
}

const AUDITS: &str = "a.*, EXISTS (SELECT FROM jobs WHERE id = a.id AND worker IS NOT NULL) AS running FROM audits a";

impl Store {
    /// `None` if the principal's queue is full.
    pub async fn request_audit(
        &self,
        version: &TaskVersion,
        principal: &str,
        options: AuditOptions,
        most_queued: i64,
    ) -> Result<Option<AuditId>> {
        let (mut tx, id) = (self.pool.begin().await?, AuditId::generate());
        let added = sqlx::query(
            "INSERT INTO audits (id, task, version, options, requested_by)
             SELECT $1, $2, $3, $4, principal FROM queues WHERE principal = $5 AND jobs < $6 FOR UPDATE",
        )
        .bind(id)
        .bind(&version.sealed.task)
        .bind(version.version)
        .bind(Json(options))
        .bind(principal)
        .bind(most_queued);
        if added.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(None);
        }
        jobs::enqueue(&mut tx, id.job(), JobKind::Audit, principal, Demand::of(&version.sealed.manifest), 0).await?;
        tx.commit().await.map(|()| Some(id))
    }

    pub async fn audit(&self, id: AuditId) -> Result<Option<Audit>> {
        sqlx::query_as(AssertSqlSafe(format!("SELECT {AUDITS} WHERE id = $1")))
            .bind(id)
            .fetch_optional(&self.pool)
            .await
    }

    /// The newest that is done. One that could not be done hides none that could.
    pub async fn latest_audit(&self, task: &str, version: i32) -> Result<Option<Audit>> {
        let sql = format!(
            "SELECT {AUDITS} WHERE task = $1 AND version = $2 AND result IS NOT NULL
             ORDER BY result->>'error' IS NOT NULL, requested_at DESC LIMIT 1"
        );
        sqlx::query_as(AssertSqlSafe(sql)).bind(task).bind(version).fetch_optional(&self.pool).await
    }

    pub async fn report_audit_progress(&self, id: AuditId, step: &str) -> Result<()> {
        let query = sqlx::query("UPDATE audits SET progress = $2 WHERE id = $1 AND result IS NULL");
        query.bind(id).bind(step).execute(&self.pool).await.map(drop)
    }

    /// Records the result and ends the job together. False if the lease was lost, and nothing is recorded.
    pub async fn finish_audit(&self, lease: &Lease, result: &AuditResult) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        if !jobs::complete(&mut tx, lease).await? {
            return Ok(false);
        }
        let query = sqlx::query("UPDATE audits SET result = $2, progress = NULL WHERE id = $1");
        query.bind(lease.id).bind(Json(result)).execute(&mut *tx).await?;
        tx.commit().await.map(|()| true)
    }

    pub async fn trial_tally(&self, task: &str, version: i32) -> Result<TrialTally> {
        let query = sqlx::query_as(
            "SELECT count(*) FILTER (WHERE v.outcome = 'pass'), count(*) FROM trials t JOIN verdicts v ON v.trial = t.id
             WHERE t.task = $1 AND t.version = $2 AND v.class = 'strict' AND v.outcome <> 'error'
                 AND NOT v.after_full_feedback",
        );
        let (passed, scored): (i64, i64) = query.bind(task).bind(version).fetch_one(&self.pool).await?;
        Ok(TrialTally { passed: passed as u64, scored: scored as u64 })
    }
}
