//! Short-lived tokens that open one task. Only a token's hash is stored.

use chrono::{DateTime, Utc};

use crate::{
    domain::Digest,
    store::{Result, Store},
};

impl Store {
    /// Gives the time at which the new token expires.
    pub async fn add_task_token(
        &self,
        hash: Digest,
        parent: Digest,
        task: &str,
        seconds: i32,
    ) -> Result<DateTime<Utc>> {
        let query = sqlx::query_scalar(
            "INSERT INTO task_tokens (hash, parent, task, expires_at)
             SELECT $1, id, $3, now() + $4 * interval '1 second' FROM tokens WHERE hash = $2 RETURNING expires_at",
        );
        query.bind(hash).bind(parent).bind(task).bind(seconds).fetch_one(&self.pool).await
    }
}
