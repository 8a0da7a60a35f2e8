//! The job queue. Leases use the database's clock, and the attempt number fences out earlier holders.

use std::time::Duration;

use super::signals::{FINISHED, QUEUED};
use crate::{
    domain::{
        JobId,
        task::{Manifest, Verifier},
        text::clip,
        words,
    },
    store::{Result, Store, db::connect::Transaction},
};

words! {
    JobKind {
        Seal = "seal",
        Grade = "grade",
        Replay = "replay",
        Audit = "audit",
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
    /// Whether it has a place for a job that starts no container.
    pub takes_light: bool,
    /// How long a trial that no worker can hold must have waited before this one ends it. `None` is for ever.
    pub give_up_after: Option<Duration>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Lease {
    pub id: JobId,
    pub kind: JobKind,
    pub attempt: i32,
    pub failures: i32,
    /// How often its worker fell silent.
    pub losses: i32,
    pub last_failure: Option<String>,
    #[sqlx(flatten)]
    pub demand: Demand,
    /// The worker's size, if the job was taken only to say that no worker can hold it.
    #[sqlx(skip)]
    pub too_large_for: Option<Demand>,
}

impl Lease {
    /// Whether the job starts no container.
    pub fn is_light(&self) -> bool {
        self.demand.cpus == 0.0 || self.too_large_for.is_some()
    }
}

impl Store {
    /// Takes the oldest job of the principal who has the fewest running and was served longest ago.
    ///
    /// Jobs with and without a container take turns apart. `claim_job` in the migrations has the rules.
    pub async fn claim(&self, worker: &str, capacity: Capacity, lease: Duration) -> Result<Option<Lease>> {
        let Capacity { total, free, takes_light, give_up_after } = capacity;
        let claimed: Option<Lease> = sqlx::query_as(
            "SELECT id, kind, attempt, failures, losses, last_failure, cpus, memory_mb
             FROM claim_job($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(worker)
        .bind(total.cpus)
        .bind(total.memory_mb)
        .bind(free.cpus)
        .bind(free.memory_mb)
        .bind(takes_light)
        .bind(lease)
        .bind(give_up_after)
        .fetch_optional(&self.pool)
        .await?;
        Ok(claimed.map(|lease| Lease { too_large_for: (!lease.demand.fits(total)).then_some(total), ..lease }))
    }

    /// Says that the worker is alive, extends the leases of the jobs it is running, and gives those it still holds.
    ///
    /// A job whose result is being recorded is locked, and waiting for it would let the other leases run out.
    pub async fn heartbeat(
        &self,
        worker: &str,
        room: Demand,
        claiming: bool,
        running: &[JobId],
        lease: Duration,
    ) -> Result<Vec<(JobId, i32)>> {
        sqlx::query_as(
            "WITH alive AS (
                 INSERT INTO workers AS w (name, can_grade, alive_until, cpus, memory_mb) VALUES ($1, $2, now() + $4, $5, $6)
                 ON CONFLICT (name) DO UPDATE SET can_grade = $2, alive_until = excluded.alive_until,
                     cpus = coalesce(nullif($5, 0), w.cpus), memory_mb = coalesce(nullif($6, 0), w.memory_mb)
             ), renewed AS (
                 UPDATE jobs SET lease_until = now() + $4
                 WHERE id = ANY(ARRAY(SELECT id FROM jobs WHERE worker = $1 AND id = ANY($3) FOR UPDATE SKIP LOCKED))
             )
             SELECT id, attempt FROM jobs WHERE worker = $1 AND id = ANY($3)",
        )
        .bind(worker)
        .bind(claiming && room.cpus > 0.0)
        .bind(running)
        .bind(lease)
        .bind(room.cpus)
        .bind(room.memory_mb)
        .fetch_all(&self.pool)
        .await
    }

    /// Puts back the jobs of workers that fell silent, and forgets the workers that have been gone for `remembered`.
    pub async fn reap(&self, remembered: Duration) -> Result<u64> {
        let reaped = sqlx::query(
            "WITH gone AS (DELETE FROM workers WHERE alive_until < now() - $1::interval)
             UPDATE jobs SET worker = NULL, losses = losses + 1, last_failure = 'the worker ' || worker || ' fell silent'
             WHERE id = ANY(ARRAY(
                 SELECT id FROM jobs WHERE worker IS NOT NULL AND lease_until < now() FOR UPDATE SKIP LOCKED))",
        );
        Ok(reaped.bind(remembered).execute(&self.pool).await?.rows_affected())
    }

    /// Leaves a job, at no cost to it, to the live workers that have not tried it. False if none of them can hold it.
    pub async fn pass_on(&self, lease: &Lease, worker: &str) -> Result<bool> {
        // The list is bounded because it is part of an index entry.
        let passed = sqlx::query(
            "WITH passed AS (
                 UPDATE jobs j SET worker = NULL, passed_by = array_append(array_remove(passed_by, $3), $3)
                 WHERE id = $1 AND attempt = $2 AND worker = $3 AND cardinality(passed_by) < 24 AND EXISTS (
                     SELECT FROM workers w WHERE name <> $3 AND name <> ALL(passed_by) AND can_grade
                         AND alive_until > now() AND w.cpus >= j.cpus AND w.memory_mb >= j.memory_mb)
                 RETURNING id
             )
             SELECT pg_notify($4, '') FROM passed",
        );
        Ok(passed
            .bind(lease.id)
            .bind(lease.attempt)
            .bind(worker)
            .bind(QUEUED)
            .fetch_optional(&self.pool)
            .await?
            .is_some())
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
            "WITH gone AS (UPDATE workers SET can_grade = false, alive_until = now() WHERE name = $1)
             UPDATE jobs SET worker = NULL WHERE worker = $1",
        );
        query.bind(worker).execute(&self.pool).await.map(drop)
    }

    /// Those of the ids that are not, or no longer, a job's.
    pub async fn finished_among(&self, ids: &[JobId]) -> Result<Vec<JobId>> {
        let query = sqlx::query_scalar("SELECT unnest($1::uuid[]) EXCEPT SELECT id FROM jobs WHERE id = ANY($1)");
        query.bind(ids).fetch_all(&self.pool).await
    }

    pub async fn any_worker_can_grade(&self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM workers WHERE can_grade AND alive_until > now())");
        query.fetch_one(&self.pool).await
    }
}

pub(in crate::store) async fn enqueue(
    tx: &mut Transaction,
    id: JobId,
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
pub(in crate::store) async fn complete(tx: &mut Transaction, lease: &Lease) -> Result<bool> {
    let completed = sqlx::query(
        "WITH done AS (DELETE FROM jobs WHERE id = $1 AND attempt = $2 RETURNING principal, bytes)
         UPDATE queues q SET jobs = jobs - 1, bytes = q.bytes - done.bytes FROM done WHERE q.principal = done.principal
         RETURNING pg_notify($3, $1::text)",
    );
    Ok(completed.bind(lease.id).bind(lease.attempt).bind(FINISHED).execute(&mut **tx).await?.rows_affected() == 1)
}
