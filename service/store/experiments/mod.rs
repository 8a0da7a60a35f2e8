//! Experiments, with their amendments and decisions.

pub(super) mod trials;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{AssertSqlSafe, types::Json};

use super::{
    Result, Store, TaskVersion,
    db::connect::Transaction,
    ledger::{self, Fact},
};
use crate::domain::experiment::{Amendment, Changes, Choice, Decision, Plan, Spent, assignment::Assignment};

#[derive(Serialize)]
pub struct NewExperimentFact<'a> {
    pub id: &'a str,
    pub author: &'a str,
    pub plan: &'a Plan,
    pub assignment: &'a Assignment,
}

impl Fact for NewExperimentFact<'_> {
    const KIND: &'static str = "experiments";
}

#[derive(Serialize)]
pub struct AmendmentFact<'a> {
    pub experiment: &'a str,
    /// One more than the amendments that its author saw.
    pub number: usize,
    pub author: &'a str,
    pub reason: &'a str,
    pub changes: &'a Changes,
    pub assignment: &'a Assignment,
    /// The store sets this.
    pub trials_before: i64,
}

impl Fact for AmendmentFact<'_> {
    const KIND: &'static str = "experiment_amendments";
}

#[derive(Serialize)]
pub struct DecisionFact<'a> {
    pub experiment: &'a str,
    pub author: &'a str,
    pub choice: Choice,
    pub reason: &'a str,
    pub finding: Option<&'a str>,
    pub trials_before: i64,
}

impl Fact for DecisionFact<'_> {
    const KIND: &'static str = "experiment_decisions";
}

#[derive(Clone, Debug, PartialEq)]
pub enum Amended {
    Recorded,
    /// Another amendment came first.
    Overtaken,
    /// It would drop this task, which has trials that count.
    HasTrials(String),
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Experiment {
    pub seq: i64,
    pub recorded_at: DateTime<Utc>,
    pub id: String,
    pub author: String,
    #[sqlx(json, rename = "plan")]
    pub registered: Plan,
    /// Of every task that it ever had.
    #[sqlx(json, rename = "whole_assignment")]
    pub assignment: Assignment,
    /// The oldest first, as are the decisions.
    #[sqlx(json)]
    pub amendments: Vec<Amendment>,
    #[sqlx(json)]
    pub decisions: Vec<Decision>,
    #[sqlx(json)]
    pub spent: Spent,
}

impl Experiment {
    /// The plan as amended.
    pub fn plan(&self) -> Plan {
        let mut plan = self.registered.clone();
        self.amendments.iter().for_each(|amendment| plan.amend(&amendment.changes));
        plan
    }
}

const EXPERIMENTS: &str = "SELECT e.seq, e.recorded_at, e.id, e.author, e.plan,
        e.assignment || (SELECT coalesce(jsonb_object_agg(key, value), '{}')
            FROM experiment_amendments a, jsonb_each(a.assignment) WHERE experiment = e.id) AS whole_assignment,
        (SELECT coalesce(jsonb_agg(to_jsonb(a) || jsonb_build_object('at', a.recorded_at) ORDER BY a.seq), '[]')
            FROM experiment_amendments a WHERE experiment = e.id) AS amendments,
        (SELECT coalesce(jsonb_agg(to_jsonb(d) || jsonb_build_object('at', d.recorded_at) ORDER BY d.seq), '[]')
            FROM experiment_decisions d WHERE experiment = e.id) AS decisions,
        coalesce((SELECT spent FROM experiment_trials m WHERE experiment = e.id ORDER BY m.seq DESC LIMIT 1), '{}') AS spent
    FROM experiments e";

/// Puts an experiment's trials and amendments in order.
pub(super) async fn lock(tx: &mut Transaction, id: &str) -> Result<()> {
    sqlx::query("SELECT lock_experiment($1)").bind(id).execute(&mut **tx).await.map(drop)
}

impl Store {
    /// `false` if the id is taken.
    pub async fn add_experiment(&self, experiment: NewExperimentFact<'_>) -> Result<bool> {
        match ledger::append(&self.pool, &[experiment]).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
            result => result.map(|_| true),
        }
    }

    pub async fn experiment(&self, id: &str) -> Result<Option<Experiment>> {
        sqlx::query_as(AssertSqlSafe(format!("{EXPERIMENTS} WHERE e.id = $1")))
            .bind(id)
            .fetch_optional(&self.pool)
            .await
    }

    /// The newest first.
    pub async fn experiments(&self, before: Option<i64>, limit: i64) -> Result<Vec<Experiment>> {
        let sql = format!("{EXPERIMENTS} WHERE e.seq < $1 ORDER BY e.seq DESC LIMIT $2");
        sqlx::query_as(AssertSqlSafe(sql)).bind(before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await
    }

    /// Those that have ever had the task.
    pub async fn experiments_with(&self, task: &str) -> Result<Vec<Experiment>> {
        let sql = format!(
            "{EXPERIMENTS} WHERE e.assignment ? $1
             OR e.id IN (SELECT experiment FROM experiment_amendments WHERE assignment ? $1)"
        );
        sqlx::query_as(AssertSqlSafe(sql)).bind(task).fetch_all(&self.pool).await
    }

    pub async fn amend_experiment(&self, mut amendment: AmendmentFact<'_>) -> Result<Amended> {
        let mut tx = self.pool.begin().await?;
        lock(&mut tx, amendment.experiment).await?;
        let query = sqlx::query_as(
            "SELECT count(*), min(task) FILTER (WHERE task = ANY($2) AND r.seq IS NULL)
             FROM experiment_trials LEFT JOIN revocations r USING (task, version) WHERE experiment = $1",
        );
        let (trials, tried): (i64, Option<String>) =
            query.bind(amendment.experiment).bind(&amendment.changes.drop_tasks).fetch_one(&mut *tx).await?;
        if let Some(task) = tried {
            return Ok(Amended::HasTrials(task));
        }
        amendment.trials_before = trials;
        match ledger::append(&mut *tx, &[amendment]).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(Amended::Overtaken),
            Err(error) => Err(error),
            Ok(_) => tx.commit().await.map(|()| Amended::Recorded),
        }
    }

    pub async fn decide_experiment(&self, decision: DecisionFact<'_>) -> Result<DateTime<Utc>> {
        ledger::append(&self.pool, &[decision]).await
    }

    /// Those of the plan's frozen versions that exist.
    pub async fn frozen_versions(&self, plan: &Plan) -> Result<Vec<TaskVersion>> {
        let (tasks, versions): (Vec<&str>, Vec<i32>) =
            plan.tasks.iter().map(|(task, version)| (task.as_str(), *version)).unzip();
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(v) || jsonb_build_object('revocation', to_jsonb(r))
             FROM unnest($1::text[], $2::integer[]) AS frozen (task, version)
             JOIN task_versions v USING (task, version) LEFT JOIN revocations r USING (task, version) ORDER BY task",
        );
        let rows: Vec<Json<TaskVersion>> = query.bind(tasks).bind(versions).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|row| row.0).collect())
    }

    /// The first of the names that no principal has.
    pub async fn unknown_principal(&self, names: &[String]) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT unnest($1::text[]) EXCEPT SELECT name FROM principals LIMIT 1");
        query.bind(names).fetch_optional(&self.pool).await
    }
}
