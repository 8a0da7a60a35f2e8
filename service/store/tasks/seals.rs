//! Requests to seal a task.

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, types::Json};
use uuid::Uuid;

use crate::{
    domain::{
        Digest, SealId,
        task::Manifest,
        text::clip,
        verdict::{Isolation, SealState},
    },
    store::{Demand, JobKind, Lease, NewVersion, Result, Store, queue::jobs, tasks},
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Seal {
    pub id: SealId,
    pub author: String,
    pub task: Option<String>,
    pub folder: Option<Digest>,
    pub manifest: Option<Json<Manifest>>,
    pub state: SealState,
    pub progress: Option<String>,
    pub version: Option<i32>,
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    pub isolation: Option<Isolation>,
    pub required: Option<i32>,
    pub unproven: Option<bool>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct ListedSeal {
    pub id: SealId,
    pub author: String,
    pub task: Option<String>,
    pub state: SealState,
    pub progress: Option<String>,
    pub version: Option<i32>,
    pub created_at: DateTime<Utc>,
}

pub enum SealResult {
    Sealed(Box<NewVersion>),
    /// The content and image are those of this version.
    Unchanged(i32),
    Refused {
        problems: Vec<String>,
        notes: Vec<String>,
    },
}

impl SealResult {
    pub fn refused(problem: String) -> Self {
        Self::Refused { problems: vec![problem], notes: Vec::new() }
    }
}

fn storable(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| clip(line, 16_000)).collect()
}

impl Store {
    pub async fn queue_seal(&self, author: &str, manifest: &Manifest, folder: Digest) -> Result<SealId> {
        let id = SealId::generate();
        let mut tx = self.pool.begin().await?;
        sqlx::query(
            "INSERT INTO seals (id, author, task, folder, manifest, state, progress)
             VALUES ($1, $2, $3, $4, $5, 'sealing', 'waiting for a worker')",
        )
        .bind(id)
        .bind(author)
        .bind(&manifest.id)
        .bind(folder)
        .bind(Json(manifest))
        .execute(&mut *tx)
        .await?;
        jobs::enqueue(&mut tx, id.job(), JobKind::Seal, author, Demand::of(manifest), 0).await?;
        tx.commit().await.map(|()| id)
    }

    /// Records a refusal that needed no run.
    pub async fn refuse_seal(&self, author: &str, task: Option<&str>, problems: &[String]) -> Result<SealId> {
        sqlx::query_scalar(
            "INSERT INTO seals (id, author, task, state, problems) VALUES ($1, $2, $3, 'refused', $4) RETURNING id",
        )
        .bind(SealId::generate())
        .bind(author)
        .bind(task.map(|task| clip(task, 800)))
        .bind(storable(problems))
        .fetch_one(&self.pool)
        .await
    }

    pub async fn seal(&self, id: SealId) -> Result<Option<Seal>> {
        sqlx::query_as(
            "SELECT s.id, s.author, s.task, s.folder, s.manifest, s.state, s.progress, s.version, s.problems,
                    coalesce(v.notes, s.notes) AS notes, v.isolation, v.required, v.unproven
             FROM seals s LEFT JOIN task_versions v USING (task, version) WHERE id = $1",
        )
        .bind(id)
        .fetch_optional(&self.pool)
        .await
    }

    /// The newest first.
    pub async fn seals(&self, state: Option<SealState>, before: Option<SealId>, limit: i64) -> Result<Vec<ListedSeal>> {
        const LISTED: &str = "id, author, task, state, progress, version, created_at";
        let sql = match state {
            Some(_) => format!("SELECT {LISTED} FROM seals WHERE state = $1 AND id < $2 ORDER BY id DESC LIMIT $3"),
            None => format!("SELECT {LISTED} FROM seals WHERE $1::text IS NULL AND id < $2 ORDER BY id DESC LIMIT $3"),
        };
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(state).bind(before.map_or(Uuid::max(), Uuid::from));
        query.bind(limit).fetch_all(&self.pool).await
    }

    /// Ends a seal as refused, which fences out its worker. False if it has already ended.
    pub async fn cancel_seal(&self, id: SealId, why: String) -> Result<bool> {
        let result = SealResult::refused(why);
        loop {
            let job = sqlx::query_as::<_, Lease>("SELECT * FROM jobs WHERE id = $1 AND kind = $2");
            let Some(job) = job.bind(id).bind(JobKind::Seal).fetch_optional(&self.pool).await? else {
                return Ok(false);
            };
            // It fails if a worker has claimed the job since.
            if self.finish_seal(&job, &result).await? {
                return Ok(true);
            }
        }
    }

    pub async fn report_progress(&self, seal: SealId, step: &str) -> Result<()> {
        let query = sqlx::query("UPDATE seals SET progress = $2 WHERE id = $1 AND state = 'sealing'");
        query.bind(seal).bind(clip(step, 300)).execute(&self.pool).await.map(drop)
    }

    /// False if the lease was lost, and nothing is recorded.
    pub async fn finish_seal(&self, lease: &Lease, result: &SealResult) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        if !jobs::complete(&mut tx, lease).await? {
            return Ok(false);
        }
        let (version, problems, notes) = match result {
            SealResult::Sealed(sealed) => (Some(tasks::add_version(&mut tx, sealed).await?), vec![], vec![]),
            SealResult::Unchanged(version) => (Some(*version), vec![], vec![]),
            SealResult::Refused { problems, notes } => (None, storable(problems), storable(notes)),
        };
        sqlx::query(
            "UPDATE seals SET state = $2, version = $3, problems = $4, notes = $5, progress = NULL WHERE id = $1",
        )
        .bind(lease.id)
        .bind(if version.is_some() { SealState::Sealed } else { SealState::Refused })
        .bind(version)
        .bind(problems)
        .bind(notes)
        .execute(&mut *tx)
        .await?;
        tx.commit().await.map(|()| true)
    }
}
