//! Which images the sealed versions need.

use std::collections::HashSet;

use crate::store::{
    Result, Store,
    db::{catalog, connect::Transaction},
};

/// While this lives no seal is in progress and none can start, so no further image can come to be needed.
pub struct SealsPaused(Transaction);

impl SealsPaused {
    pub async fn resume(self) -> Result<()> {
        self.0.rollback().await
    }
}

impl Store {
    /// Those of `ids` that a version was sealed on, or a check ran in. A revoked version counts, since its trials can be replayed.
    pub async fn needed_images(&self, ids: &[&str]) -> Result<HashSet<String>> {
        let query = sqlx::query_scalar(
            "SELECT image_id FROM task_versions WHERE image_id = ANY($1)
             UNION SELECT image_id FROM repo_images WHERE image_id = ANY($1)",
        );
        Ok(query.bind(ids).fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// `None` if a seal is in progress. It never waits.
    pub async fn pause_seals(&self) -> Result<Option<SealsPaused>> {
        const LOCK_NOT_AVAILABLE: &str = "55P03";
        let mut tx = self.pool.begin().await?;
        match sqlx::query("LOCK TABLE seals IN SHARE MODE NOWAIT").execute(&mut *tx).await {
            Err(sqlx::Error::Database(error)) if error.code().is_some_and(|code| code == LOCK_NOT_AVAILABLE) => {
                return Ok(None);
            }
            locked => locked?,
        };
        let sealing = sqlx::query_scalar("SELECT EXISTS (SELECT FROM seals WHERE state = 'sealing')");
        let is_sealing: bool = sealing.fetch_one(&mut *tx).await?;
        Ok((!is_sealing).then_some(SealsPaused(tx)))
    }

    /// Each image of a version that is not revoked, with its versions as `TASK@N`. It leaves the schema as it is.
    pub async fn standing_images(url: &str) -> anyhow::Result<Vec<(String, Vec<String>)>> {
        let mut tx = catalog::begin(url, "BEGIN READ ONLY").await?;
        if !catalog::tables(&mut tx).await?.iter().any(|table| table.name == "task_versions") {
            return Ok(Vec::new());
        }
        let query = sqlx::query_as(
            "SELECT image_id, array_agg(task || '@' || version ORDER BY task, version)
             FROM task_versions LEFT JOIN revocations r USING (task, version)
             WHERE image_id <> '' AND r.seq IS NULL GROUP BY 1 ORDER BY 2",
        );
        Ok(query.fetch_all(&mut *tx).await?)
    }
}
