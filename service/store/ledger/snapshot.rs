//! Reading the chain as it stood at one instant.

use futures_util::stream::BoxStream;
use sqlx::{AssertSqlSafe, FromRow, Row, postgres::PgRow};

use crate::{
    domain::ledger::chain::{Entry, Link},
    store::{Result, Store, db::connect::Transaction},
};

/// An entry's columns, with its time spelled as `append_facts` hashes it.
const ENTRY: &str = r#"seq, coalesce(to_char(recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '') AS recorded_at,
           kind, schema_version, body, hash"#;

pub struct Snapshot(pub(in crate::store) Transaction);

pub enum Stored {
    Entry(Entry),
    Checkpoint { seq: i64, envelope: Vec<u8> },
}

impl FromRow<'_, PgRow> for Stored {
    fn from_row(row: &PgRow) -> Result<Self> {
        match row.try_get("envelope")? {
            Some(envelope) => Ok(Self::Checkpoint { seq: row.try_get("seq")?, envelope }),
            None => Entry::from_row(row).map(Self::Entry),
        }
    }
}

impl Store {
    /// The instant is that of the first read.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        // It holds no lock that a writer needs, so it may wait for a slow reader.
        let begin =
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0";
        self.pool.begin_with(begin).await.map(Snapshot)
    }
}

impl Snapshot {
    pub async fn head(&mut self) -> Result<Link> {
        let head = sqlx::query_as("SELECT seq, hash FROM ledger_head").fetch_optional(&mut *self.0).await?;
        Ok(head.unwrap_or_else(Link::origin))
    }

    pub fn entries(&mut self, first: i64, last: i64) -> BoxStream<'_, Result<Entry>> {
        let sql = format!("SELECT {ENTRY} FROM ledger WHERE seq BETWEEN $1 AND $2 ORDER BY seq");
        sqlx::query_as(AssertSqlSafe(sql)).bind(first).bind(last).fetch(&mut *self.0)
    }

    pub async fn last_checkpoint(&mut self, key_id: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT envelope FROM checkpoints WHERE key_id = $1 ORDER BY seq DESC LIMIT 1");
        query.bind(key_id).fetch_optional(&mut *self.0).await
    }

    /// The nearest checkpoint that covers an entry.
    pub async fn checkpoint_over(&mut self, key_id: &str, seq: i64) -> Result<Option<Vec<u8>>> {
        let query =
            sqlx::query_scalar("SELECT envelope FROM checkpoints WHERE key_id = $1 AND seq >= $2 ORDER BY seq LIMIT 1");
        query.bind(key_id).bind(seq).fetch_optional(&mut *self.0).await
    }

    /// Every entry, each followed by its checkpoints. `kept` is a checkpoint that the table may lack.
    pub fn history(&mut self, kept: Option<(i64, Vec<u8>)>) -> BoxStream<'_, Result<Stored>> {
        let sql = format!(
            "SELECT {ENTRY}, NULL::bytea AS envelope FROM ledger
             UNION ALL SELECT seq, NULL, NULL, NULL, NULL, NULL, envelope FROM (
                 SELECT seq, envelope FROM checkpoints UNION SELECT $1::bigint, $2::bytea WHERE $1 IS NOT NULL
             ) AS signed
             ORDER BY seq, envelope NULLS FIRST"
        );
        let (seq, envelope) = kept.unzip();
        sqlx::query_as(AssertSqlSafe(sql)).bind(seq).bind(envelope).fetch(&mut *self.0)
    }
}
