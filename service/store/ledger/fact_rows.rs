//! Comparing the rows that reports read with the ledger entries that they came from.

use sqlx::{Acquire, AssertSqlSafe};

use crate::{
    domain::ledger::chain::Finding,
    store::{Result, Snapshot, is_outage},
};

/// A table that has lost its shape is still named by its entries, and one that has no entries still has its shape.
const FACT_TABLES: &str = "
    SELECT name, quote_ident(name) FROM (
        SELECT relname::text AS name FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'ledger'::regclass)
          AND relkind IN ('r', 'p') AND NOT relispartition AND relname NOT IN ('ledger', 'ledger_head')
          AND attname IN ('seq', 'recorded_at')
        GROUP BY relname HAVING count(*) = 2
        UNION SELECT kind FROM ledger
    ) AS tables ORDER BY name";

/// The entries of kind `$1`, each as the row that `append_facts` made of it.
fn recorded(table: &str) -> String {
    format!(
        "SELECT seq, to_jsonb(jsonb_populate_record(
             NULL::{table}, body::jsonb || jsonb_build_object('seq', seq, 'recorded_at', recorded_at))) AS fact
         FROM ledger WHERE kind = $1"
    )
}

fn rows_against_entries(table: &str) -> String {
    format!(
        "SELECT seq, ARRAY(SELECT key FROM jsonb_each(stored.fact) WHERE value <> recorded.fact -> key ORDER BY key),
             CASE WHEN stored.fact IS NULL THEN 'the row was deleted: its ledger entry has none'
                  WHEN recorded.fact IS NULL OR copy > 1 THEN 'the row has no ledger entry'
                  ELSE 'the row differs from its ledger entry' END
         FROM ({}) AS recorded FULL JOIN (
             SELECT seq, to_jsonb(t.*) AS fact, row_number() OVER (PARTITION BY seq) AS copy FROM {table} t
         ) AS stored USING (seq)
         WHERE stored.fact IS DISTINCT FROM recorded.fact OR copy > 1",
        recorded(table)
    )
}

/// A verdict repeats columns of its trial, under the same names.
fn trials_against_verdicts() -> String {
    format!(
        "SELECT seq, fields, 'the trial ' || (fact ->> 'trial') ||
             CASE WHEN t.id IS NULL THEN ' was deleted' ELSE ' differs from its verdict' END
         FROM ({}) AS recorded LEFT JOIN trials t ON t.id = (fact ->> 'trial')::uuid,
             LATERAL (SELECT ARRAY(SELECT key FROM jsonb_each(to_jsonb(t.*)) WHERE value <> fact -> key ORDER BY key)) AS differing (fields)
         WHERE t.id IS NULL OR fields <> '{{}}'",
        recorded("verdicts")
    )
}

impl Snapshot {
    /// Edited, deleted and inserted rows: the first thousand of each table.
    pub async fn altered_rows(&mut self) -> Result<Vec<Finding>> {
        let tables: Vec<(String, String)> = sqlx::query_as(FACT_TABLES).fetch_all(&mut *self.0).await?;
        let mut findings = Vec::new();
        for (table, quoted) in tables {
            findings.extend(self.compare(&table, &table, &rows_against_entries(&quoted)).await?);
        }
        findings.extend(self.compare("trials", "verdicts", &trials_against_verdicts()).await?);
        Ok(findings)
    }

    async fn compare(&mut self, table: &str, kind: &str, differing: &str) -> Result<Vec<Finding>> {
        let sql = format!("{differing} ORDER BY seq LIMIT 1000");
        // A dropped table, or a body that is no longer JSON, fails the query, and must not end the snapshot.
        let mut savepoint = self.0.begin().await?;
        let rows = sqlx::query_as(AssertSqlSafe(sql)).bind(kind).persistent(false).fetch_all(&mut *savepoint).await;
        savepoint.rollback().await?;
        let finding = |(seq, fields, problem): (Option<i64>, Vec<String>, String)| Finding {
            fields,
            ..Finding::in_table(table, seq, problem)
        };
        match rows {
            Ok(rows) => Ok(rows.into_iter().map(finding).collect()),
            Err(error) if is_outage(&error) => Err(error),
            Err(error) => {
                Ok(vec![Finding::in_table(table, None, format!("it cannot be compared with the ledger: {error}"))])
            }
        }
    }
}
