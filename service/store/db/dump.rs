//! Reading a whole database as it stood at one instant. It needs only the right to read.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use sqlx::AssertSqlSafe;

use super::{
    catalog::{self, MIGRATIONS_TABLE, SCHEMA, quoted},
    connect::Transaction,
};
use crate::{
    domain::ledger::chain::Link,
    formats::backup::{Contents, Table},
    store::Result,
};

pub struct Dump(Transaction);

impl Dump {
    /// The instant is that of the first read.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        catalog::begin(url, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await.map(Self)
    }

    /// `None` if no server has ever started on this database.
    pub async fn contents(&mut self) -> Result<Option<Contents>> {
        let mut tables = catalog::tables(&mut self.0).await?;
        if !["ledger", "installation"].iter().all(|name| tables.iter().any(|table| table.name == *name)) {
            return Ok(None);
        }
        let tx = &mut *self.0;
        // A table that a migration rewrote would look empty from this snapshot. Only migrations wait for this lock.
        let names: Vec<_> = tables.iter().map(|table| quoted(&table.name)).collect();
        sqlx::raw_sql(AssertSqlSafe(format!("LOCK TABLE {} IN ACCESS SHARE MODE", names.join(", "))))
            .execute(&mut *tx)
            .await?;
        tables.retain(|table| table.name != MIGRATIONS_TABLE);
        let about = format!("SELECT id, now(), (SELECT max(version) FROM {MIGRATIONS_TABLE}) FROM installation");
        let Some((installation, taken_at, schema_version)) =
            sqlx::query_as(AssertSqlSafe(about)).fetch_optional(&mut *tx).await?
        else {
            return Ok(None);
        };
        let ledger = sqlx::query_as("SELECT seq, hash FROM ledger_head").fetch_one(&mut *tx).await?;
        let sequences = format!(
            "SELECT sequencename::text, last_value FROM pg_sequences JOIN pg_namespace n ON nspname = schemaname
             WHERE n.oid = {SCHEMA} AND last_value IS NOT NULL"
        );
        let sequences: Vec<(String, i64)> = sqlx::query_as(AssertSqlSafe(sequences)).fetch_all(&mut *tx).await?;
        let images = sqlx::query_scalar("SELECT DISTINCT image_id FROM task_versions WHERE image_id <> '' ORDER BY 1");
        let (images, sequences) = (images.fetch_all(&mut *tx).await?, sequences.into_iter().collect());
        Ok(Some(Contents { schema_version, installation, taken_at, ledger, tables, sequences, images }))
    }

    pub async fn passes_through(&mut self, link: &Link) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT $1 = 0 OR EXISTS (SELECT FROM ledger WHERE seq = $1 AND hash = $2)");
        query.bind(link.seq).bind(&link.hash).fetch_one(&mut *self.0).await
    }

    pub async fn rows(&mut self, table: &Table) -> Result<BoxStream<'_, Result<Bytes>>> {
        self.0.copy_out_raw(&catalog::copy(table, "TO STDOUT")).await
    }

    pub async fn close(self) -> Result<()> {
        self.0.rollback().await
    }
}
