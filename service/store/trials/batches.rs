//! What a request about many trials needs.

use crate::{
    domain::Digest,
    store::{Result, Store},
};

impl Store {
    /// Ties an idempotency key to a batch. False if it is already tied to another.
    pub async fn bind_batch_key(&self, principal: &str, key: &str, request: Digest) -> Result<bool> {
        // The update changes nothing, but makes the statement return a row that another request has just added.
        let query = sqlx::query_scalar(
            "INSERT INTO batch_keys VALUES ($1, $2, $3)
             ON CONFLICT (principal, key) DO UPDATE SET key = excluded.key RETURNING request_hash = $3",
        );
        query.bind(principal).bind(key).bind(request).fetch_one(&self.pool).await
    }
}
