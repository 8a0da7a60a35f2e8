//! Filling an empty database from a dump, in one transaction. It needs only the schema's owner.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, migrate::Migrate};

use super::{
    catalog::{self, MIGRATIONS_TABLE, SCHEMA, quoted},
    connect::Transaction,
    schema::MIGRATIONS,
};
use crate::formats::backup::Table;

/// Dropping it undoes everything.
pub struct Restore {
    tx: Transaction,
    version: i64,
    /// Statements that put the foreign keys and triggers back.
    guards: Vec<String>,
}

impl Restore {
    pub async fn open(url: &str) -> Result<Self> {
        let mut tx = catalog::begin(url, "BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        // A server that starts meanwhile waits for this lock, which lasts as long as the connection.
        Migrate::lock(&mut *tx).await?;
        Ok(Self { tx, version: 0, guards: Vec::new() })
    }

    pub async fn tables(&mut self) -> Result<Vec<Table>> {
        Ok(catalog::tables(&mut self.tx).await?)
    }

    /// Makes the schema of that version, with its guards off, and gives the tables to be filled.
    pub async fn prepare(&mut self, version: i64) -> Result<Vec<Table>> {
        let made = self.tx.ensure_migrations_table(MIGRATIONS_TABLE).await;
        made.context("cannot make tables; a restore needs the role that owns the schema")?;
        self.migrate(version).await?;
        let guards = format!(
            "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                 format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
             FROM pg_constraint WHERE contype = 'f' AND connamespace = {SCHEMA}
             UNION ALL SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
                 format('ALTER TABLE %s ENABLE %s TRIGGER %I', tgrelid::regclass,
                        CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname)
             FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
             WHERE NOT tgisinternal AND tgenabled <> 'D' AND c.relnamespace = {SCHEMA}"
        );
        let guards: Vec<(String, String)> = sqlx::query_as(AssertSqlSafe(guards)).fetch_all(&mut *self.tx).await?;
        for (off, on) in guards {
            self.execute(&off).await?;
            self.guards.push(on);
        }
        Ok(self.tables().await?.into_iter().filter(|table| table.name != MIGRATIONS_TABLE).collect())
    }

    /// Replaces a table's rows, since a migration may have seeded it, and counts them.
    pub async fn fill(&mut self, table: &Table, mut next: impl FnMut() -> Result<Option<Vec<u8>>>) -> Result<u64> {
        self.execute(&format!("DELETE FROM {}", quoted(&table.name))).await?;
        let mut copy = self.tx.copy_in_raw(&catalog::copy(table, "FROM STDIN")).await?;
        while let Some(part) = next()? {
            copy.send(part).await?;
        }
        Ok(copy.finish().await?)
    }

    /// Turns the guards on, brings the schema up to date, and frees the jobs that the old workers held.
    pub async fn settle(&mut self, sequences: &BTreeMap<String, i64>) -> Result<()> {
        for on in std::mem::take(&mut self.guards) {
            self.execute(&on).await?;
        }
        self.advance(sequences).await?;
        self.migrate(i64::MAX).await?;
        self.execute("DELETE FROM workers").await?;
        self.execute("UPDATE jobs SET worker = NULL, passed_by = '{}'").await
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }

    /// The role that made the dump may not have been allowed to read a sequence, so its column is asked as well.
    async fn advance(&mut self, dumped: &BTreeMap<String, i64>) -> Result<()> {
        let sequences = format!(
            "SELECT relname::text, coalesce((
                 SELECT format('SELECT max(%I)::bigint FROM %s', attname, attrelid::regclass)
                 FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
                 WHERE classid = 'pg_class'::regclass AND objid = s.oid AND deptype IN ('a', 'i')), 'SELECT NULL::bigint')
             FROM pg_class s WHERE relkind = 'S' AND relnamespace = {SCHEMA}"
        );
        let sequences: Vec<(String, String)> =
            sqlx::query_as(AssertSqlSafe(sequences)).fetch_all(&mut *self.tx).await?;
        for (name, greatest) in sequences {
            let used: Option<i64> = sqlx::query_scalar(AssertSqlSafe(greatest)).fetch_one(&mut *self.tx).await?;
            if let Some(last) = used.max(dumped.get(&name).copied()) {
                let set = sqlx::query("SELECT setval($1::text::regclass, $2)");
                set.bind(quoted(&name)).bind(last).execute(&mut *self.tx).await?;
            }
        }
        Ok(())
    }

    async fn migrate(&mut self, to: i64) -> Result<()> {
        let from = std::mem::replace(&mut self.version, to);
        for migration in MIGRATIONS.iter().filter(|migration| from < migration.version && migration.version <= to) {
            self.tx.apply(MIGRATIONS_TABLE, migration).await?;
        }
        Ok(())
    }

    async fn execute(&mut self, sql: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *self.tx).await?;
        Ok(())
    }
}
