//! Queueing replays and recording what they found.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::types::Json;

use crate::{
    domain::{ReplayId, TrialId, verdict::ReplayResult},
    store::{
        Demand, JobKind, Lease, Result, Store, TrialFile,
        ledger::{self, Fact},
        ops::retention,
        queue::jobs,
    },
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Replay {
    pub id: ReplayId,
    pub trial: TrialId,
    pub requested_by: String,
    pub requested_at: DateTime<Utc>,
    pub running: bool,
    pub result: Option<Json<ReplayResult>>,
}

#[derive(Clone, Copy, Debug)]
pub enum ReplayAdmission {
    Queued(ReplayId),
    QueueFull,
    /// The submission expired at this time.
    Expired(DateTime<Utc>),
}

#[derive(Serialize)]
struct Replayed<'a> {
    replay: ReplayId,
    trial: TrialId,
    requested_by: &'a str,
    #[serde(flatten)]
    result: &'a ReplayResult,
}

impl Fact for Replayed<'_> {
    const KIND: &'static str = "replays";
}

impl Store {
    pub async fn request_replay(
        &self,
        trial: TrialId,
        principal: &str,
        demand: Demand,
        most_queued: i64,
    ) -> Result<ReplayAdmission> {
        let (mut tx, id) = (self.pool.begin().await?, ReplayId::generate());
        if let Some(at) = retention::expired_at(&mut *tx, trial, TrialFile::Submission).await? {
            return Ok(ReplayAdmission::Expired(at));
        }
        let added = sqlx::query(
            "INSERT INTO replay_requests (id, trial, requested_by)
             SELECT $1, $2, principal FROM queues WHERE principal = $3 AND jobs < $4 FOR UPDATE",
        );
        if added.bind(id).bind(trial).bind(principal).bind(most_queued).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(ReplayAdmission::QueueFull);
        }
        jobs::enqueue(&mut tx, id.job(), JobKind::Replay, principal, demand, 0).await?;
        tx.commit().await.map(|()| ReplayAdmission::Queued(id))
    }

    pub async fn replay(&self, id: ReplayId) -> Result<Option<Replay>> {
        let query = sqlx::query_as(
            "SELECT asked.*, to_jsonb(r) AS result,
                 EXISTS (SELECT FROM jobs WHERE id = asked.id AND worker IS NOT NULL) AS running
             FROM replay_requests asked LEFT JOIN replays r ON r.replay = asked.id WHERE asked.id = $1",
        );
        query.bind(id).fetch_optional(&self.pool).await
    }

    /// Records the result and ends the job together. False if the lease was lost, and nothing is recorded.
    pub async fn finish_replay(&self, lease: &Lease, replay: &Replay, result: &ReplayResult) -> Result<bool> {
        let fact = Replayed { replay: replay.id, trial: replay.trial, requested_by: &replay.requested_by, result };
        let mut tx = self.pool.begin().await?;
        let latest = jobs::complete(&mut tx, lease).await?;
        if latest {
            ledger::append(&mut *tx, &[fact]).await?;
            tx.commit().await?;
        }
        Ok(latest)
    }
}
