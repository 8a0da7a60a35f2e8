//! Sealed task versions and their revocations.

pub(super) mod audits;
pub(super) mod calibrations;
pub(super) mod images;
pub(super) mod seals;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, PgExecutor, types::Json};

use super::{
    Result, Store,
    db::connect::Transaction,
    ledger::{self, Fact},
};
use crate::domain::{Digest, task::Manifest, verdict::Isolation};

/// What sealing freezes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewVersion {
    pub task: String,
    pub sealed_by: String,
    pub folder: Digest,
    pub manifest: Manifest,
    pub isolation: Isolation,
    pub image_id: Option<String>,
    pub tests: Digest,
    pub required: i32,
    pub calibration: Digest,
    pub verifier_hash: Digest,
    pub prompt_hash: Digest,
    pub start_state_hash: Digest,
    pub tools: BTreeMap<String, String>,
    pub notes: Vec<String>,
    /// True or absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unproven: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TaskVersion {
    pub version: i32,
    #[serde(rename = "recorded_at")]
    pub sealed_at: DateTime<Utc>,
    #[serde(flatten)]
    pub sealed: NewVersion,
    pub revocation: Option<Revocation>,
}

#[derive(Serialize)]
struct Numbered<'a> {
    version: i32,
    #[serde(flatten)]
    sealed: &'a NewVersion,
}

impl Fact for Numbered<'_> {
    const KIND: &'static str = "task_versions";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revocation {
    pub task: String,
    pub version: i32,
    pub reason: String,
    pub revoked_by: String,
    #[serde(skip_serializing)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Revocation {
    const KIND: &'static str = "revocations";
}

const VERSIONS: &str = "to_jsonb(v) || jsonb_build_object('revocation', to_jsonb(r))
    FROM task_versions v LEFT JOIN revocations r USING (task, version)";
/// Puts a task's current version first: its latest that is not revoked.
const CURRENT_FIRST: &str = "r.seq IS NOT NULL, version DESC";

impl Store {
    /// The given version, or else the current one; a revoked one only when no other is left.
    pub async fn task_version(&self, task: &str, version: Option<i32>) -> Result<Option<TaskVersion>> {
        let sql = format!(
            "SELECT {VERSIONS} WHERE task = $1 AND version = coalesce($2, version) ORDER BY {CURRENT_FIRST} LIMIT 1"
        );
        let row: Option<Json<_>> =
            sqlx::query_scalar(AssertSqlSafe(sql)).bind(task).bind(version).fetch_optional(&self.pool).await?;
        Ok(row.map(|row| row.0))
    }

    pub async fn versions_of(&self, task: &str) -> Result<Vec<TaskVersion>> {
        let sql = format!("SELECT {VERSIONS} WHERE task = $1 ORDER BY version");
        let rows: Vec<Json<_>> = sqlx::query_scalar(AssertSqlSafe(sql)).bind(task).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|row| row.0).collect())
    }

    /// Each task's current version, by id. It steps through the index from task to task, and stops when the page is full.
    /// Agents are shown no revoked task and no repository.
    pub async fn tasks(&self, after: Option<&str>, for_staff: bool, limit: i64) -> Result<Vec<TaskVersion>> {
        let sql = format!(
            "WITH RECURSIVE ids (id) AS (
                 SELECT (SELECT task FROM task_versions WHERE task > $1 ORDER BY task LIMIT 1)
                 UNION ALL
                 SELECT (SELECT task FROM task_versions WHERE task > id ORDER BY task LIMIT 1) FROM ids WHERE id IS NOT NULL
             )
             SELECT current.* FROM ids, LATERAL (
                 SELECT {VERSIONS} WHERE task = ids.id AND ($2 OR (r.seq IS NULL AND NOT manifest ? 'repository')) ORDER BY {CURRENT_FIRST} LIMIT 1
             ) AS current LIMIT $3"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(after.unwrap_or_default()).bind(for_staff).bind(limit);
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|row: Json<_>| row.0).collect())
    }

    /// The standing version that has this content and image.
    pub async fn same_version(&self, task: &str, folder: Digest, image_id: Option<&str>) -> Result<Option<i32>> {
        same_version(&self.pool, task, folder, image_id).await
    }

    /// Gives the time of the revocation, or `None` if the version is already revoked.
    pub async fn revoke(&self, revocation: &Revocation) -> Result<Option<DateTime<Utc>>> {
        match ledger::append(&self.pool, std::slice::from_ref(revocation)).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(None),
            result => result.map(Some),
        }
    }
}

async fn same_version(
    executor: impl PgExecutor<'_>,
    task: &str,
    folder: Digest,
    image: Option<&str>,
) -> Result<Option<i32>> {
    let query = sqlx::query_scalar(
        "SELECT version FROM task_versions LEFT JOIN revocations r USING (task, version)
         WHERE task = $1 AND folder = $2 AND image_id IS NOT DISTINCT FROM $3 AND r.seq IS NULL",
    );
    query.bind(task).bind(folder.to_string()).bind(image).fetch_optional(executor).await
}

/// Adds the task's next version, unless another seal has just added the same.
pub(super) async fn add_version(tx: &mut Transaction, sealed: &NewVersion) -> Result<i32> {
    sqlx::query("SELECT lock_ledger()").execute(&mut **tx).await?;
    if let Some(version) = same_version(&mut **tx, &sealed.task, sealed.folder, sealed.image_id.as_deref()).await? {
        return Ok(version);
    }
    let next = sqlx::query_scalar("SELECT coalesce(max(version), 0) + 1 FROM task_versions WHERE task = $1");
    let version = next.bind(&sealed.task).fetch_one(&mut **tx).await?;
    ledger::append(&mut **tx, &[Numbered { version, sealed }]).await?;
    Ok(version)
}
