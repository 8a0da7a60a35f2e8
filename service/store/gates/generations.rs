//! A gate's generations, and how far their grading has come.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::{
    domain::{TrialId, experiment::gate::Score},
    store::{
        Demand, Gate, JobKind, Result, Store, Trial, gates,
        ledger::{self, Fact},
        queue::jobs,
        trials,
    },
};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Generation {
    pub gate: String,
    pub number: i32,
    /// The store sets this and `recorded_at`.
    pub query: i32,
    pub seen: Vec<TrialId>,
    pub held_out: Vec<TrialId>,
    pub idempotency_key: Option<String>,
    pub request_hash: String,
    #[serde(skip)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Generation {
    const KIND: &'static str = "gate_generations";
}

/// The verdicts of one slice in one generation.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct SliceTally {
    pub passed: i64,
    pub errors: i64,
    /// `None` while a verdict is missing.
    pub graded_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct GenerationStatus {
    #[sqlx(flatten)]
    pub generation: Generation,
    #[sqlx(json)]
    pub seen_tally: SliceTally,
    #[sqlx(json)]
    pub held_out_tally: SliceTally,
}

/// One task's part of a generation.
pub struct GateTrial {
    pub trial: Trial,
    pub demand: Demand,
    pub submission: Vec<u8>,
}

/// Code earns its item only by passing: the count of a run that crashed or tampered means nothing.
fn tally(column: &str) -> String {
    format!(
        "(SELECT jsonb_build_object(
             'passed', coalesce(sum(CASE isolation WHEN 'no_code' THEN passed ELSE (outcome = 'pass')::integer END), 0),
             'errors', count(*) FILTER (WHERE outcome = 'error'),
             'graded_at', CASE WHEN count(*) = cardinality(g.{column}) THEN max(v.recorded_at) END)
          FROM verdicts v WHERE trial = ANY(g.{column})) AS {column}_tally"
    )
}

impl Store {
    /// The oldest first.
    pub async fn generations(&self, gate: &str) -> Result<Vec<GenerationStatus>> {
        let (seen, held_out) = (tally("seen"), tally("held_out"));
        let sql = format!("SELECT g.*, {seen}, {held_out} FROM gate_generations g WHERE gate = $1 ORDER BY number");
        sqlx::query_as(AssertSqlSafe(sql)).bind(gate).fetch_all(&self.pool).await
    }

    /// Each generation's seen score so far, by its number, with a task that withholds its counts as one item.
    pub async fn seen_scores_for_agent(&self, gate: &str) -> Result<HashMap<i32, Score>> {
        let query = sqlx::query_as(
            "SELECT g.number, sum(CASE WHEN counted THEN passed ELSE (outcome = 'pass')::integer END),
                    sum(CASE WHEN counted THEN required ELSE 1 END)
             FROM gate_generations g JOIN trials t ON t.id = ANY(g.seen) JOIN verdicts v ON v.trial = t.id,
                  LATERAL (SELECT isolation = 'no_code' AND feedback <> 'verdict') AS task (counted)
             WHERE gate = $1 GROUP BY g.number",
        );
        let rows: Vec<(i32, i64, i64)> = query.bind(gate).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(number, passed, items)| (number, Score { passed, items })).collect())
    }

    /// Queues a whole generation. False, with nothing done, if another has taken its number or the last query.
    pub async fn add_generation(&self, gate: &Gate, mut generation: Generation, parts: Vec<GateTrial>) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        gates::lock_budgets(&mut tx).await?;
        let taken = sqlx::query_scalar("SELECT EXISTS (SELECT FROM gate_generations WHERE gate = $1 AND number = $2)");
        let taken: bool = taken.bind(&gate.id).bind(generation.number).fetch_one(&mut *tx).await?;
        generation.query = gates::slice_use(&mut *tx, &gate.held_out_ids()).await?.queries + 1;
        if taken || generation.query > gate.query_budget {
            return Ok(false);
        }
        sqlx::query("SELECT FROM queues WHERE principal = $1 FOR UPDATE").bind(&gate.agent).execute(&mut *tx).await?;
        for GateTrial { mut trial, demand, submission } in parts {
            trials::insert(&mut tx, &mut trial, &submission, None).await?;
            // In the agent's own queue, the moment at which there is room again would tell how long a trial ran.
            jobs::enqueue(&mut tx, trial.id.job(), JobKind::Grade, &gate.created_by, demand, submission.len() as i64)
                .await?;
        }
        ledger::append(&mut *tx, &[generation]).await?;
        tx.commit().await.map(|()| true)
    }

    pub async fn is_seen_in_generation(&self, trial: TrialId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM gate_generations WHERE seen @> ARRAY[$1::uuid])");
        query.bind(trial).fetch_one(&self.pool).await
    }
}
