//! What a worker learns later about a version that an older release sealed.

use serde::{Serialize, de::DeserializeOwned};

use crate::store::{Result, Store, damaged, db::connect::to_json};

impl Store {
    pub async fn calibration<T: DeserializeOwned>(&self, task: &str, version: i32) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT content FROM calibrations WHERE task = $1 AND version = $2");
        let content: Option<Vec<u8>> = query.bind(task).bind(version).fetch_optional(&self.pool).await?;
        content.map(|content| serde_json::from_slice(&content).map_err(damaged)).transpose()
    }

    /// The first writer wins, so every worker grades the version by the same calibration.
    pub async fn put_calibration<T: Serialize>(&self, task: &str, version: i32, value: &T) -> Result<()> {
        sqlx::query("INSERT INTO calibrations (task, version, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(task)
            .bind(version)
            .bind(to_json(value).into_bytes())
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
