//! Gates, and the queries that their held-out tasks have taken.

pub(super) mod generations;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, types::Json};

use super::{
    Result, Store,
    db::connect::Transaction,
    ledger::{self, Fact},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateTask {
    pub task: String,
    pub version: i32,
    /// What it adds to its slice's denominator.
    pub items: i64,
}

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Gate {
    pub id: String,
    pub created_by: String,
    pub agent: String,
    #[sqlx(json)]
    pub seen: Vec<GateTask>,
    #[sqlx(json)]
    pub held_out: Vec<GateTask>,
    pub gap_limit: f64,
    pub gap_patience: i32,
    pub stall_patience: i32,
    pub query_budget: i32,
    pub release_seconds: f64,
    #[serde(skip)]
    pub seq: i64,
    #[serde(skip)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Gate {
    const KIND: &'static str = "gates";
}

impl Gate {
    /// The seen ones first.
    pub fn tasks(&self) -> impl Iterator<Item = &GateTask> {
        self.seen.iter().chain(&self.held_out)
    }

    pub fn held_out_ids(&self) -> Vec<String> {
        self.held_out.iter().map(|one| one.task.clone()).collect()
    }
}

/// What some held-out tasks have been through, in any gate and any version.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct SliceUse {
    /// The queries of the task that has taken the most.
    pub queries: i32,
    /// The least of their budgets. The first gate that names a task sets its budget.
    pub budget: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub enum GateAdmission {
    Created,
    IdTaken,
    NoSuchAgent,
    /// The slice already has this smaller budget.
    OverBudget(i32),
}

impl Store {
    pub async fn add_gate(&self, gate: &Gate) -> Result<GateAdmission> {
        let mut tx = self.pool.begin().await?;
        lock_budgets(&mut tx).await?;
        let query = sqlx::query_as(
            "SELECT EXISTS (SELECT FROM gates WHERE id = $1),
                    EXISTS (SELECT FROM principals WHERE name = $2 AND roles = '{agent}')",
        );
        match query.bind(&gate.id).bind(&gate.agent).fetch_one(&mut *tx).await? {
            (true, _) => return Ok(GateAdmission::IdTaken),
            (false, false) => return Ok(GateAdmission::NoSuchAgent),
            (false, true) => {}
        }
        let budget = slice_use(&mut *tx, &gate.held_out_ids()).await?.budget;
        if let Some(budget) = budget.filter(|budget| *budget < gate.query_budget) {
            return Ok(GateAdmission::OverBudget(budget));
        }
        ledger::append(&mut *tx, std::slice::from_ref(gate)).await?;
        tx.commit().await.map(|()| GateAdmission::Created)
    }

    pub async fn gate(&self, id: &str) -> Result<Option<Gate>> {
        sqlx::query_as("SELECT * FROM gates WHERE id = $1").bind(id).fetch_optional(&self.pool).await
    }

    /// The newest first.
    pub async fn gates(&self, agent: Option<&str>, before: Option<i64>, limit: i64) -> Result<Vec<Gate>> {
        let query = sqlx::query_as(
            "SELECT * FROM gates WHERE ($1::text IS NULL OR agent = $1) AND seq < $2 ORDER BY seq DESC LIMIT $3",
        );
        // Planned for its own values, so that an agent's gates are found by their index.
        query.persistent(false).bind(agent).bind(before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await
    }

    pub async fn slice_use(&self, tasks: &[String]) -> Result<SliceUse> {
        slice_use(&self.pool, tasks).await
    }

    /// Those of the gate's versions that are revoked, as `task@version`.
    pub async fn revoked_in(&self, gate: &Gate) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT task || '@' || version FROM jsonb_to_recordset($1) AS pinned (task text, version integer)
             JOIN revocations USING (task, version) ORDER BY 1",
        );
        query.bind(Json(gate.tasks().collect::<Vec<_>>())).fetch_all(&self.pool).await
    }
}

/// Slices can overlap in any way, so one lock serves them all. Take it before any other.
pub(super) async fn lock_budgets(tx: &mut Transaction) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock('gates'::regclass::oid::bigint)").execute(&mut **tx).await.map(drop)
}

pub(super) async fn slice_use(executor: impl PgExecutor<'_>, tasks: &[String]) -> Result<SliceUse> {
    let query = sqlx::query_as(
        "SELECT coalesce(max(queries), 0)::integer AS queries, min(budget) AS budget FROM (
             SELECT sum((SELECT count(*) FROM gate_generations WHERE gate = g.id)) AS queries,
                    (array_agg(g.query_budget ORDER BY g.seq))[1] AS budget
             FROM unnest($1::text[]) AS task JOIN gates g ON g.held_out @> jsonb_build_array(jsonb_build_object('task', task))
             GROUP BY task
         ) AS each_task",
    );
    query.bind(tasks).fetch_one(executor).await
}
