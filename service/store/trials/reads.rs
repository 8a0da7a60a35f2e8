//! The log of who read hidden or held-out material.

use chrono::{DateTime, Utc};

use crate::{
    domain::{TrialId, words},
    store::{Result, Store},
};

words! {
    Material {
        Task = "task",
        Verdict = "verdict",
        Tests = "tests",
        Log = "log",
        Ledger = "ledger",
        Submission = "submission",
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct HiddenRead {
    pub number: i64,
    pub principal: String,
    pub task: String,
    pub version: i32,
    pub trial: Option<TrialId>,
    pub what: Material,
    pub at: DateTime<Utc>,
}

/// The read that spent a held-out task.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Spending {
    pub task: String,
    pub principal: String,
    pub at: DateTime<Utc>,
}

impl Store {
    /// Those of the tasks that are spent, in any version: someone opened the tests or the log of an agent's held-out
    /// trial. A trial that passed counts too, or a gate's closing would tell its agent that one had failed.
    pub async fn spent_tasks(&self, tasks: &[String]) -> Result<Vec<Spending>> {
        let query = sqlx::query_as(
            "SELECT DISTINCT ON (r.task) r.task, r.principal, r.at FROM hidden_reads r JOIN trials t ON t.id = r.trial
             WHERE r.task = ANY($1) AND r.what IN ('tests', 'log') AND t.slice = 'held_out' AND t.class = 'strict'
             ORDER BY r.task, r.number",
        );
        query.bind(tasks).fetch_all(&self.pool).await
    }

    pub async fn log_task_read(&self, reader: &str, task: &str, version: i32) -> Result<()> {
        let query = sqlx::query("INSERT INTO hidden_reads (principal, task, version, what) VALUES ($1, $2, $3, $4)");
        query.bind(reader).bind(task).bind(version).bind(Material::Task).execute(&self.pool).await.map(drop)
    }

    pub async fn log_trial_reads(&self, reader: &str, trials: &[TrialId], what: Material) -> Result<()> {
        if trials.is_empty() {
            return Ok(());
        }
        let query = sqlx::query(
            "INSERT INTO hidden_reads (principal, task, version, trial, what)
             SELECT $1, task, version, id, $3 FROM trials WHERE id = ANY($2)",
        );
        query.bind(reader).bind(trials).bind(what).execute(&self.pool).await.map(drop)
    }

    /// The ledger holds every version's manifest and notes, and every held-out verdict.
    pub async fn log_ledger_read(&self, reader: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO hidden_reads (principal, task, version, what) SELECT $1, task, version, $2 FROM task_versions",
        );
        query.bind(reader).bind(Material::Ledger).execute(&self.pool).await.map(drop)
    }

    /// The newest first.
    pub async fn hidden_reads(&self, before: Option<i64>, limit: i64) -> Result<Vec<HiddenRead>> {
        let query = sqlx::query_as("SELECT * FROM hidden_reads WHERE number < $1 ORDER BY number DESC LIMIT $2");
        query.bind(before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await
    }
}
