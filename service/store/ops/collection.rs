//! Deleting what nothing needs any more. Any number of servers may do so at once.

use std::time::Duration;

use sqlx::AssertSqlSafe;

use crate::store::{Result, Store};

/// Each table with the rows that have had their time.
const EXPIRED: [(&str, &str); 4] = [
    ("webhook_deliveries", "state = 'delivered' AND last_attempt_at < now() - interval '7 days'"),
    ("webhook_deliveries", "state = 'failed' AND last_attempt_at < now() - interval '30 days'"),
    ("batch_keys", "created_at < now() - interval '7 days'"),
    ("task_tokens", "expires_at < now()"),
];
/// Small, so that no transaction is long.
const ROWS_AT_ONCE: u64 = 5000;
/// Far longer than it takes to get from storing a folder to queueing its seal.
const PINNED_FOR: Duration = Duration::from_secs(24 * 3600);

impl Store {
    pub async fn collect_garbage(&self) -> Result<()> {
        for (table, expired) in EXPIRED {
            let sql = format!(
                "DELETE FROM {table} WHERE ctid = ANY(ARRAY(
                     SELECT ctid FROM {table} WHERE {expired} LIMIT {ROWS_AT_ONCE} FOR UPDATE SKIP LOCKED))"
            );
            while sqlx::query(AssertSqlSafe(sql.as_str())).execute(&self.pool).await?.rows_affected() == ROWS_AT_ONCE {}
        }
        while sqlx::query_scalar("SELECT collect_blobs($1)").bind(PINNED_FOR).fetch_one(&self.pool).await? {}
        Ok(())
    }

    /// Keeps blobs from being collected until a seal or a version names them. It must come before asking whether they
    /// are stored, since one that a refused seal left could go at any moment.
    pub(in crate::store) async fn pin_blobs(&self, digests: &[[u8; 32]]) -> Result<()> {
        let pin = sqlx::query(
            "INSERT INTO blob_pins (digests)
             SELECT ARRAY(SELECT asked FROM unnest($1::bytea[]) AS asked
                          WHERE NOT EXISTS (SELECT FROM kept_blobs WHERE digest = asked))
             FROM pg_advisory_xact_lock_shared('blobs'::regclass::oid::bigint)",
        );
        pin.bind(digests).execute(&self.pool).await.map(drop)
    }
}
