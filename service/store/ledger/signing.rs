//! Public keys and signed checkpoints.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Fact;
use crate::store::{Result, Store, ledger};

#[derive(Serialize)]
struct NewKey<'a> {
    key_id: &'a str,
    public_key: &'a str,
}

impl Fact for NewKey<'_> {
    const KIND: &'static str = "signing_keys";
}

#[derive(sqlx::FromRow)]
pub struct RecordedKey {
    pub seq: i64,
    pub recorded_at: DateTime<Utc>,
    pub key_id: String,
    pub public_key: String,
}

impl Store {
    /// Records a key, unless it is known.
    pub async fn record_key(&self, key_id: &str, public_key: &str) -> Result<()> {
        let known = sqlx::query_scalar("SELECT EXISTS (SELECT FROM signing_keys WHERE key_id = $1)");
        if known.bind(key_id).fetch_one(&self.pool).await? {
            return Ok(());
        }
        match ledger::append(&self.pool, &[NewKey { key_id, public_key }]).await {
            // Another server with the same key started at the same moment.
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(()),
            appended => appended.map(drop),
        }
    }

    /// The oldest first.
    pub async fn keys(&self, after: Option<i64>, limit: i64) -> Result<Vec<RecordedKey>> {
        let query = sqlx::query_as("SELECT * FROM signing_keys WHERE seq > $1 ORDER BY seq LIMIT $2");
        query.bind(after.unwrap_or(0)).bind(limit).fetch_all(&self.pool).await
    }

    pub async fn add_checkpoint(&self, seq: i64, key_id: &str, envelope: &[u8]) -> Result<()> {
        let query = sqlx::query("INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        query.bind(seq).bind(key_id).bind(envelope).execute(&self.pool).await.map(drop)
    }
}
