//! Emptying old logs and submissions. Each belongs to one trial alone, and its hash stays in the verdict.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::AssertSqlSafe;

use crate::{
    domain::TrialId,
    store::{Result, Store, TrialFile},
};

const UNNEEDED: &str = "(f.kind <> 'submission' OR NOT EXISTS (
    SELECT FROM replay_requests asked JOIN jobs USING (id) WHERE asked.trial = f.trial))";

impl Store {
    /// Expires at most `most` files whose verdict is older than `age`, and counts them.
    pub async fn expire_files(&self, kind: TrialFile, age: Duration, most: i64) -> Result<u64> {
        let mut tx = self.pool.begin().await?;
        let choose = format!(
            "SELECT f.trial FROM trial_files f JOIN verdicts v USING (trial)
             WHERE f.kind = $1 AND f.kind <> 'results' AND f.expired_at IS NULL AND {UNNEEDED}
               AND f.created_at < now() - make_interval(secs => $2) AND v.recorded_at < now() - make_interval(secs => $2)
             ORDER BY f.created_at LIMIT $3 FOR UPDATE OF f SKIP LOCKED"
        );
        let chosen: Vec<TrialId> = sqlx::query_scalar(AssertSqlSafe(choose))
            .bind(kind)
            .bind(age.as_secs_f64())
            .bind(most)
            .fetch_all(&mut *tx)
            .await?;
        // Only a statement that starts after the rows are locked sees every replay that was asked for before.
        let expire = format!(
            "UPDATE trial_files f SET content = NULL, expired_at = now()
             WHERE f.trial = ANY($1) AND f.kind = $2 AND {UNNEEDED}"
        );
        let expired =
            sqlx::query(AssertSqlSafe(expire)).bind(chosen).bind(kind).execute(&mut *tx).await?.rows_affected();
        tx.commit().await.map(|()| expired)
    }

    pub async fn expired_at(&self, trial: TrialId, kind: TrialFile) -> Result<Option<DateTime<Utc>>> {
        expired_at(&self.pool, trial, kind).await
    }
}

/// Within a transaction, this also keeps the file from expiring until that ends.
pub(in crate::store) async fn expired_at(
    executor: impl sqlx::PgExecutor<'_>,
    trial: TrialId,
    kind: TrialFile,
) -> Result<Option<DateTime<Utc>>> {
    let query = sqlx::query_scalar("SELECT expired_at FROM trial_files WHERE trial = $1 AND kind = $2 FOR SHARE");
    query.bind(trial).bind(kind).fetch_optional(executor).await.map(Option::flatten)
}
