//! Adding facts to the ledger.

pub(super) mod fact_rows;
pub(super) mod signing;
pub(super) mod snapshot;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::PgExecutor;

use super::{Result, db::connect::to_json};

/// A kind of fact. Its fields are the columns of the table that has the kind's name.
pub(super) trait Fact: Serialize {
    const KIND: &str;
    const SCHEMA_VERSION: i32 = 1;
}

/// Appends facts and gives their time. Every other writer waits from here until the commit, so call it last.
pub(super) async fn append<F: Fact>(executor: impl PgExecutor<'_>, facts: &[F]) -> Result<DateTime<Utc>> {
    sqlx::query_scalar("SELECT append_facts($1, $2, $3)")
        .bind(F::KIND)
        .bind(F::SCHEMA_VERSION)
        .bind(facts.iter().map(to_json).collect::<Vec<_>>())
        .fetch_one(executor)
        .await
}
