//! The job queue. Leases use the database's clock, and the attempt number fences out earlier holders.

use std::time::Duration;

use uuid::Uuid;

use super::{
    Result, Store,
    connect::Transaction,
    signals::{FINISHED, QUEUED},
};
use crate::domain::{
    manifest::{Manifest, Verifier},
    text::clip,
    words,
};

words! {
    JobKind {
        Seal = "seal",
        Grade = "grade",
        Replay = "replay",
    }
}

/// An amount of CPU and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, sqlx::FromRow)]
pub struct Demand {
    pub cpus: f64,
    pub memory_mb: i64,
}

impl Demand {
    pub fn of(manifest: &Manifest) -> Self {
        let limits = manifest.sandbox.limits();
        match manifest.verifier {
            Verifier::Answer => Self::default(),
            // A container's disk is a tmpfs, which lives in memory.
            _ => Self { cpus: limits.cpus, memory_mb: i64::from(limits.memory_mb) + i64::from(limits.disk_mb) },
        }
    }

    pub fn fits(self, room: Self) -> bool {
        self.cpus <= room.cpus && self.memory_mb <= room.memory_mb
    }
}

/// What a worker has in all, and what is not in use. Both are zero while its engine is down.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub total: Demand,
    pub free: Demand,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Lease {
    pub id: Uuid,
    pub kind: JobKind,
    pub attempt: i32,
    pub failures: i32,
    pub last_failure: Option<String>,
    #[sqlx(flatten)]
    pub demand: Demand,
}

impl Store {
    /// Takes the oldest job of the principal who has the fewest running and was served longest ago.
    ///
    /// If that job does not fit the free room, nothing is taken: smaller jobs would otherwise starve it. A seal that
    /// exceeds the whole worker is taken when the worker is idle, so that its author is told.
    pub async fn claim(&self, worker: &str, capacity: Capacity, lease: Duration) -> Result<Option<Lease>> {
        sqlx::query_as(
            "WITH next AS (
                 SELECT job.* FROM (
                     SELECT principal FROM queues q WHERE jobs > 0
                     ORDER BY (SELECT count(*) FROM jobs WHERE principal = q.principal AND worker IS NOT NULL), served_at
                 ) AS turn, LATERAL (
                     SELECT id, cpus, memory_mb FROM jobs
                     WHERE principal = turn.principal AND worker IS NULL AND available_at <= now()
                       AND (cpus <= $2 AND memory_mb <= $3 OR kind = 'seal' AND $2 > 0)
                     ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED
                 ) AS job LIMIT 1
             ), claimed AS (
                 UPDATE jobs SET worker = $1, attempt = attempt + 1, lease_until = now() + $6 * interval '1 second'
                 WHERE id = (SELECT id FROM next WHERE least(cpus, $2) <= $4 + 1e-9 AND least(memory_mb, $3) <= $5)
                 RETURNING *
             ), served AS (
                 UPDATE queues SET served_at = now() WHERE principal = (SELECT principal FROM claimed)
             )
             SELECT * FROM claimed",
        )
        .bind(worker)
        .bind(capacity.total.cpus)
        .bind(capacity.total.memory_mb)
        .bind(capacity.free.cpus)
        .bind(capacity.free.memory_mb)
        .bind(lease.as_secs_f64())
        .fetch_optional(&self.pool)
        .await
    }

    /// Says that the worker is alive, extends the leases of the jobs it is running, and gives those it still holds.
    pub async fn heartbeat(
        &self,
        worker: &str,
        can_grade: bool,
        running: &[Uuid],
        lease: Duration,
    ) -> Result<Vec<(Uuid, i32)>> {
        sqlx::query_as(
            "WITH alive AS (
                 INSERT INTO workers VALUES ($1, $2, now() + $4 * interval '1 second')
                 ON CONFLICT (name) DO UPDATE SET can_grade = $2, alive_until = excluded.alive_until
             )
             UPDATE jobs SET lease_until = now() + $4 * interval '1 second' WHERE worker = $1 AND id = ANY($3)
             RETURNING id, attempt",
        )
        .bind(worker)
        .bind(can_grade)
        .bind(running)
        .bind(lease.as_secs_f64())
        .fetch_all(&self.pool)
        .await
    }

    /// Puts back the jobs of workers that fell silent. Each counts as a failure of that job.
    pub async fn reap(&self) -> Result<u64> {
        let reaped = sqlx::query(
            "WITH gone AS (DELETE FROM workers WHERE alive_until < now())
             UPDATE jobs SET worker = NULL, failures = failures + 1, last_failure = 'the worker ' || worker || ' fell silent'
             WHERE id IN (SELECT id FROM jobs WHERE worker IS NOT NULL AND lease_until < now() FOR UPDATE SKIP LOCKED)",
        );
        Ok(reaped.execute(&self.pool).await?.rows_affected())
    }

    /// Puts a job back. With a `failure`, it spends one of the job's retries.
    pub async fn release(&self, lease: &Lease, failure: Option<&str>, delay: Duration) -> Result<()> {
        sqlx::query(
            "UPDATE jobs SET worker = NULL, failures = failures + ($3::text IS NOT NULL)::int,
                 last_failure = coalesce($3, last_failure), available_at = now() + $4 * interval '1 second'
             WHERE id = $1 AND attempt = $2 AND worker IS NOT NULL",
        )
        .bind(lease.id)
        .bind(lease.attempt)
        .bind(failure.map(|failure| clip(failure, 2000)))
        .bind(delay.as_secs_f64())
        .execute(&self.pool)
        .await
        .map(drop)
    }

    /// Puts back all that a stopping worker holds, at no cost to those jobs.
    pub async fn sign_off(&self, worker: &str) -> Result<()> {
        let query = sqlx::query(
            "WITH gone AS (DELETE FROM workers WHERE name = $1) UPDATE jobs SET worker = NULL WHERE worker = $1",
        );
        query.bind(worker).execute(&self.pool).await.map(drop)
    }

    pub async fn any_worker_can_grade(&self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM workers WHERE can_grade AND alive_until > now())");
        query.fetch_one(&self.pool).await
    }
}

pub(super) async fn enqueue(
    tx: &mut Transaction,
    id: Uuid,
    kind: JobKind,
    principal: &str,
    demand: Demand,
    bytes: i64,
) -> Result<()> {
    sqlx::query(
        "WITH counted AS (UPDATE queues SET jobs = jobs + 1, bytes = bytes + $6 WHERE principal = $3),
              added AS (INSERT INTO jobs (id, kind, principal, cpus, memory_mb, bytes) VALUES ($1, $2, $3, $4, $5, $6))
         SELECT pg_notify($7, '')",
    )
    .bind(id)
    .bind(kind)
    .bind(principal)
    .bind(demand.cpus)
    .bind(demand.memory_mb)
    .bind(bytes)
    .bind(QUEUED)
    .execute(&mut **tx)
    .await
    .map(drop)
}

/// Removes a job as part of recording its result. False if the lease is no longer the latest.
pub(super) async fn complete(tx: &mut Transaction, lease: &Lease) -> Result<bool> {
    let completed = sqlx::query(
        "WITH done AS (DELETE FROM jobs WHERE id = $1 AND attempt = $2 RETURNING principal, bytes)
         UPDATE queues q SET jobs = jobs - 1, bytes = q.bytes - done.bytes FROM done WHERE q.principal = done.principal
         RETURNING pg_notify($3, $1::text)",
    );
    Ok(completed.bind(lease.id).bind(lease.attempt).bind(FINISHED).execute(&mut **tx).await?.rows_affected() == 1)
}
