//! Named runs, and what their trials came to.

use chrono::{DateTime, Utc};
use sqlx::AssertSqlSafe;

use super::{Result, Store};
use crate::domain::{
    TrialId,
    verdict::{Outcome, Reason},
};

/// The label that puts a trial in its submitter's run of that name.
pub const RUN_LABEL: &str = "proctor.run";

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct NamedRun {
    pub name: String,
    pub number: i64,
    pub principal: String,
    pub created_at: DateTime<Utc>,
}

/// A run's trials of one task.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RunTask {
    pub task: String,
    pub trials: i64,
    /// Passes and failures, on versions that are not revoked.
    pub scored: i64,
    pub passed: i64,
    /// Those of the scored trials.
    pub versions: Vec<i32>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RunTrial {
    pub id: TrialId,
    pub number: i64,
    pub task: String,
    pub version: i32,
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
}

/// The trials `t` of the run named `$1` of the principal `$2`. No held-out verdict is joined, since an agent may not
/// see one and anybody else's look must be logged.
const MEMBERS: &str = "trials t LEFT JOIN verdicts v ON v.trial = t.id AND t.slice = 'seen'
    WHERE t.labels ->> 'proctor.run' = $1 AND t.principal = $2";

impl Store {
    /// `None` if the name is taken.
    pub async fn add_run(&self, name: &str, principal: &str) -> Result<Option<NamedRun>> {
        let query =
            sqlx::query_as("INSERT INTO runs (name, principal) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING *");
        query.bind(name).bind(principal).fetch_optional(&self.pool).await
    }

    pub async fn named_run(&self, name: &str) -> Result<Option<NamedRun>> {
        sqlx::query_as("SELECT * FROM runs WHERE name = $1").bind(name).fetch_optional(&self.pool).await
    }

    /// The newest first.
    pub async fn named_runs(&self, principal: Option<&str>, before: Option<i64>, limit: i64) -> Result<Vec<NamedRun>> {
        let query = match principal {
            Some(name) => {
                sqlx::query_as("SELECT * FROM runs WHERE principal = $1 AND number < $2 ORDER BY number DESC LIMIT $3")
                    .bind(name)
            }
            None => sqlx::query_as("SELECT * FROM runs WHERE number < $1 ORDER BY number DESC LIMIT $2"),
        };
        query.bind(before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await
    }

    pub async fn run_tasks(&self, run: &NamedRun) -> Result<Vec<RunTask>> {
        let sql = format!(
            "SELECT task, count(*) AS trials, count(*) FILTER (WHERE counts) AS scored,
                 count(*) FILTER (WHERE counts AND outcome = 'pass') AS passed,
                 coalesce(array_agg(DISTINCT version) FILTER (WHERE counts), '{{}}') AS versions
             FROM (SELECT t.task, t.version, v.outcome, v.outcome <> 'error' AND NOT EXISTS (
                       SELECT FROM revocations r WHERE (r.task, r.version) = (t.task, t.version)) AS counts
                   FROM {MEMBERS}) AS members
             GROUP BY task ORDER BY task"
        );
        sqlx::query_as(AssertSqlSafe(sql)).bind(&run.name).bind(&run.principal).fetch_all(&self.pool).await
    }

    /// The oldest first.
    pub async fn run_trials(&self, run: &NamedRun, after: Option<i64>, limit: i64) -> Result<Vec<RunTrial>> {
        let sql = format!(
            "SELECT t.id, t.number, t.task, t.version, v.outcome, v.reason FROM {MEMBERS} AND t.number > $3
             ORDER BY t.number LIMIT $4"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(&run.name).bind(&run.principal);
        query.bind(after.unwrap_or(0)).bind(limit).fetch_all(&self.pool).await
    }
}
