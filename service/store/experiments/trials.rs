//! The trials that joined an experiment.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Map, Value};
use sqlx::{AssertSqlSafe, types::Json};

use crate::{
    domain::{
        TrialId,
        experiment::{Budget, Cell, Spent, add_spent},
        submission::record::Record,
        task::Slice,
        verdict::{Claim, Class, Outcome, Reason},
    },
    store::{
        Admission, Result, Store,
        db::{connect::Transaction, fields::Fields},
        experiments,
        ledger::{self, Fact},
    },
};

/// A trial's claim on a cell, and the limits that it must fit.
#[derive(Clone, Debug)]
pub struct Seat {
    pub experiment: String,
    pub cell: Cell,
    pub attempts: u32,
    pub total_budget: Budget,
    /// What the trial's record reports.
    pub uses: Spent,
}

#[derive(Serialize)]
struct Joined<'a> {
    trial: TrialId,
    experiment: &'a str,
    #[serde(flatten)]
    cell: &'a Cell,
    spent: Spent,
}

impl Fact for Joined<'_> {
    const KIND: &'static str = "experiment_trials";
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct ExperimentTrial {
    pub id: TrialId,
    pub task: String,
    pub version: i32,
    pub arm: String,
    pub phase: Option<String>,
    pub class: Class,
    pub slice: Slice,
    pub claim: Option<Claim>,
    #[sqlx(json)]
    pub labels: BTreeMap<String, String>,
    /// Only the fields that Proctor gives a meaning to.
    #[sqlx(try_from = "Fields")]
    pub record: Map<String, Value>,
    pub submitted_at: DateTime<Utc>,
    pub after_full_feedback: bool,
    /// `None` until it is graded.
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
    pub revoked: bool,
    /// Only their diagnoses. The submitter's own first, then the others'; each oldest first.
    #[sqlx(json)]
    pub annotations: Vec<Map<String, Value>>,
}

/// Trials that used an attempt, by the rule of a task's `max_attempts`.
const SPENDING: &str = "experiment_trials m LEFT JOIN verdicts v USING (trial)
    WHERE experiment = $1 AND coalesce(v.reason, '') NOT IN ('infrastructure', 'cancelled')";

/// Gives the experiment's totals with this trial, or why it is refused. Other trials wait until the commit.
pub(in crate::store) async fn reserve(
    tx: &mut Transaction,
    seat: &Seat,
) -> Result<std::result::Result<Spent, Admission>> {
    experiments::lock(tx, &seat.experiment).await?;
    let last =
        sqlx::query_scalar("SELECT spent FROM experiment_trials WHERE experiment = $1 ORDER BY seq DESC LIMIT 1");
    let last: Option<Json<Spent>> = last.bind(&seat.experiment).fetch_optional(&mut **tx).await?;
    let mut spent = last.map(|last| last.0).unwrap_or_default();
    if seat.total_budget.passed_by(&spent).is_some() {
        return Ok(Err(Admission::CapPassed));
    }
    let sql = format!(
        "SELECT count(*) FROM {SPENDING} AND m.task = $2 AND m.version = $3 AND arm = $4 AND phase IS NOT DISTINCT FROM $5"
    );
    let Cell { task, version, arm, phase } = &seat.cell;
    let used =
        sqlx::query_scalar(AssertSqlSafe(sql)).bind(&seat.experiment).bind(task).bind(version).bind(arm).bind(phase);
    let used: i64 = used.fetch_one(&mut **tx).await?;
    if used >= i64::from(seat.attempts) {
        return Ok(Err(Admission::CellFull));
    }
    add_spent(&mut spent, &seat.uses);
    Ok(Ok(spent))
}

pub(in crate::store) async fn join(tx: &mut Transaction, trial: TrialId, seat: &Seat, spent: Spent) -> Result<()> {
    let joined = Joined { trial, experiment: &seat.experiment, cell: &seat.cell, spent };
    ledger::append(&mut **tx, &[joined]).await.map(drop)
}

impl Store {
    /// The oldest first.
    pub async fn experiment_trials(&self, experiment: &str) -> Result<Vec<ExperimentTrial>> {
        let query = sqlx::query_as(
            "SELECT t.id, t.task, t.version, m.arm, m.phase, t.class, t.slice, t.claim, t.labels,
                 t.submitted_at, t.after_full_feedback, v.outcome, v.reason,
                 (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(t.record) WHERE key = ANY($2)) AS record,
                 EXISTS (SELECT FROM revocations WHERE (task, version) = (t.task, t.version)) AS revoked,
                 (SELECT coalesce(jsonb_agg(diagnosis ORDER BY author <> t.principal, a.seq), '[]') FROM annotations a,
                      LATERAL (SELECT jsonb_object_agg(key, value) FROM jsonb_each(fields) WHERE key = ANY($3)) d (diagnosis)
                  WHERE a.trial = t.id AND diagnosis IS NOT NULL) AS annotations
             FROM experiment_trials m JOIN trials t ON t.id = m.trial LEFT JOIN verdicts v ON v.trial = t.id
             WHERE experiment = $1 ORDER BY m.seq",
        );
        query.bind(experiment).bind(Record::NAMES.concat()).bind(Record::DIAGNOSIS).fetch_all(&self.pool).await
    }

    pub async fn experiment_trial_counts(&self, experiments: &[&str]) -> Result<HashMap<String, i64>> {
        let query = sqlx::query_as(
            "SELECT experiment, count(*) FROM experiment_trials WHERE experiment = ANY($1) GROUP BY experiment",
        );
        Ok(query.bind(experiments).fetch_all(&self.pool).await?.into_iter().collect())
    }

    pub async fn attempts_used(&self, experiment: &str) -> Result<HashMap<Cell, i64>> {
        let sql = format!("SELECT m.task, m.version, arm, phase, count(*) FROM {SPENDING} GROUP BY 1, 2, 3, 4");
        let rows = sqlx::query_as(AssertSqlSafe(sql)).bind(experiment).fetch_all(&self.pool).await?;
        let entry = |(task, version, arm, phase, used)| (Cell { task, version, arm, phase }, used);
        Ok(rows.into_iter().map(entry).collect())
    }

    /// The tasks that one of `agents` tried outside the experiment, before a trial of that task inside it.
    pub async fn met_outside(&self, experiment: &str, agents: &[String]) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT task FROM (
                 SELECT t.task, max(t.number) AS last FROM experiment_trials m JOIN trials t ON t.id = m.trial
                 WHERE experiment = $1 GROUP BY t.task
             ) AS inside WHERE EXISTS (
                 SELECT FROM trials t WHERE t.task = inside.task AND t.number < last AND t.principal = ANY($2)
                   AND t.form <> 'aborted'
                   AND NOT EXISTS (SELECT FROM experiment_trials WHERE trial = t.id AND experiment = $1)
             ) ORDER BY task",
        );
        query.bind(experiment).bind(agents).fetch_all(&self.pool).await
    }

    /// The own causes of the experiment that a trial joined.
    pub async fn causes_for(&self, trial: TrialId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT plan -> 'causes' FROM experiment_trials JOIN experiments e ON e.id = experiment WHERE trial = $1",
        );
        let causes: Option<Json<Vec<String>>> = query.bind(trial).fetch_optional(&self.pool).await?;
        Ok(causes.map(|causes| causes.0).unwrap_or_default())
    }
}
