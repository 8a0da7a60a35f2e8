//! Accepting and reading trials.

pub(super) mod annotations;
pub(super) mod batches;
pub(super) mod lists;
pub(super) mod reads;
pub(super) mod replays;
pub(super) mod verdicts;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};
use sqlx::{AssertSqlSafe, types::Json};
use uuid::Uuid;

use super::{
    Demand, Grade, JobKind, Result, Seat, Store, TaskVersion, Verdict,
    db::{connect::Transaction, fields::Fields},
    experiments::trials,
    queue::jobs,
    webhooks,
};
use crate::domain::{
    Digest, TrialId,
    change::Change,
    ledger::webhook::WebhookEvent,
    submission::Form,
    task::{Feedback, Slice},
    verdict::{Claim, Class, Reason},
    words,
};

words! {
    TrialFile {
        Submission = "submission",
        Log = "log",
        Results = "results",
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Trial {
    pub id: TrialId,
    pub principal: String,
    pub task: String,
    pub version: i32,
    pub class: Class,
    pub form: Form,
    pub submission_hash: String,
    pub claim: Option<Claim>,
    pub deliverable: Option<String>,
    #[sqlx(json)]
    pub labels: BTreeMap<String, String>,
    #[sqlx(try_from = "Fields")]
    pub record: Map<String, Value>,
    pub feedback: Feedback,
    pub slice: Slice,
    /// Set for a check.
    #[sqlx(json(nullable))]
    pub change: Option<Change>,
    /// The store sets this and the fields below when it accepts the trial.
    pub attempt: i32,
    pub after_full_feedback: bool,
    pub submitted_at: DateTime<Utc>,
}

impl Trial {
    /// A trial of that version with nothing said about it, for the store to accept.
    pub fn new(principal: &str, version: &TaskVersion, class: Class, form: Form, submission_hash: String) -> Self {
        Self {
            id: TrialId::generate(),
            principal: principal.to_owned(),
            task: version.sealed.task.clone(),
            version: version.version,
            class,
            form,
            submission_hash,
            claim: None,
            deliverable: None,
            labels: BTreeMap::new(),
            record: Map::new(),
            feedback: version.sealed.manifest.feedback,
            slice: version.sealed.manifest.slice,
            change: None,
            attempt: 0,
            after_full_feedback: false,
            submitted_at: Utc::now(),
        }
    }

    /// Who did the work, which for a check need not be who sent it.
    pub fn agent(&self) -> &str {
        self.change.as_ref().map_or(&self.principal, |change| &change.agent)
    }
}

/// A trial and how far it has come.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct TrialStatus {
    #[sqlx(flatten)]
    pub trial: Trial,
    pub number: i64,
    pub running: bool,
    pub revoked: bool,
    pub verdict: Option<Json<Verdict>>,
}

/// What a principal may still submit.
#[derive(Clone, Debug)]
pub struct Allowance {
    /// For a trial that joins an experiment.
    pub seat: Option<Seat>,
    pub attempts: Option<u32>,
    pub queued_trials: i64,
    pub queued_bytes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    Accepted(TrialId),
    /// The idempotency key was used with another request.
    KeyReused,
    NoAttemptsLeft,
    QueueFull,
    /// The attempts of an experiment's cell are spent.
    CellFull,
    /// So is the experiment's total budget.
    CapPassed,
}

/// The columns of a `TrialStatus` but for `verdict` and those of `WHOLE`.
pub(super) const STATUS: &str = "t.id, t.number, t.principal, t.task, t.version, t.class, t.form, t.submission_hash,
    t.claim, t.deliverable, t.feedback, t.slice, t.change, t.attempt, t.after_full_feedback, t.submitted_at,
    (SELECT worker FROM jobs WHERE id = t.id) IS NOT NULL AS running,
    (SELECT seq FROM revocations WHERE (task, version) = (t.task, t.version)) IS NOT NULL AS revoked";
pub(super) const WHOLE: &str = "t.labels, t.record";
pub(super) const TRIALS: &str = "trials t LEFT JOIN verdicts v ON v.trial = t.id";

/// A larger submission is sent in pieces of this size, since a bound parameter is copied twice on its way.
const PIECE_BYTES: usize = 256 << 10;

impl Store {
    /// What an earlier request with this idempotency key makes of a new one.
    pub async fn earlier_admission(&self, principal: &str, key: &(String, Digest)) -> Result<Option<Admission>> {
        earlier_admission(&self.pool, principal, key).await
    }

    /// Queues a trial, or records it as aborted. `key` is the idempotency key with the request's hash.
    pub async fn accept_trial(
        &self,
        mut trial: Trial,
        version: &TaskVersion,
        submission: &[u8],
        key: Option<&(String, Digest)>,
        allowance: Allowance,
    ) -> Result<Admission> {
        let mut tx = self.pool.begin().await?;
        let queue = sqlx::query_as("SELECT jobs, bytes FROM queues WHERE principal = $1 FOR UPDATE");
        let (queued_trials, queued_bytes): (i64, i64) = queue.bind(&trial.principal).fetch_one(&mut *tx).await?;
        if let Some(key) = key
            && let Some(admission) = earlier_admission(&mut *tx, &trial.principal, key).await?
        {
            return Ok(admission);
        }
        if let Some(allowed) = allowance.attempts {
            let spent = sqlx::query_scalar(
                "SELECT count(*) FROM trials t LEFT JOIN verdicts v ON v.trial = t.id
                 WHERE t.principal = $1 AND t.task = $2 AND coalesce(v.reason, '') NOT IN ('infrastructure', 'cancelled')",
            );
            if i64::from(allowed) <= spent.bind(&trial.principal).bind(&trial.task).fetch_one(&mut *tx).await? {
                return Ok(Admission::NoAttemptsLeft);
            }
        }
        let bytes = submission.len() as i64;
        if queued_trials >= allowance.queued_trials || queued_bytes + bytes > allowance.queued_bytes {
            return Ok(Admission::QueueFull);
        }
        let mut joining = None;
        if let Some(seat) = &allowance.seat {
            match trials::reserve(&mut tx, seat).await? {
                Ok(spent) => joining = Some((seat, spent)),
                Err(refusal) => return Ok(refusal),
            }
        }
        insert(&mut tx, &mut trial, submission, key).await?;
        if trial.form == Form::Aborted {
            let grade = Grade::unrun(Reason::Aborted, &String::from_utf8_lossy(submission));
            verdicts::record(&mut tx, &trial, version, &grade).await?;
        } else {
            let demand = Demand::of(&version.sealed.manifest);
            jobs::enqueue(&mut tx, trial.id.job(), JobKind::Grade, &trial.principal, demand, bytes).await?;
        }
        if let Some((seat, spent)) = joining {
            trials::join(&mut tx, trial.id, seat, spent).await?;
        }
        tx.commit().await.map(|()| Admission::Accepted(trial.id))
    }

    pub async fn trial(&self, id: TrialId) -> Result<Option<TrialStatus>> {
        let sql = format!("SELECT {STATUS}, {WHOLE}, to_jsonb(v) AS verdict FROM {TRIALS} WHERE t.id = $1");
        sqlx::query_as(AssertSqlSafe(sql)).bind(id).fetch_optional(&self.pool).await
    }

    pub async fn trial_file(&self, trial: TrialId, kind: TrialFile) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT content FROM trial_files WHERE trial = $1 AND kind = $2");
        query.bind(trial).bind(kind).fetch_optional(&self.pool).await.map(Option::flatten)
    }
}

/// Adds a trial with its submission. The caller holds the row of its principal's queue, and queues the job.
pub(super) async fn insert(
    tx: &mut Transaction,
    trial: &mut Trial,
    submission: &[u8],
    key: Option<&(String, Digest)>,
) -> Result<()> {
    let is_small = submission.len() <= PIECE_BYTES;
    (trial.attempt, trial.after_full_feedback, trial.submitted_at) = sqlx::query_as(
        "WITH last AS (
             SELECT attempt, after_full_feedback OR (feedback = 'full' AND slice = 'seen') AS exposed
             FROM trials WHERE principal = $2 AND task = $3 ORDER BY attempt DESC LIMIT 1
         ), file AS (
             INSERT INTO trial_files (trial, kind, content) SELECT $1, 'submission', $16::bytea WHERE $16 IS NOT NULL
         )
         INSERT INTO trials (id, principal, task, version, class, form, submission_hash, claim, deliverable, labels,
             record, feedback, slice, idempotency_key, request_hash, change, attempt, after_full_feedback, submitted_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $17,
             coalesce((SELECT attempt FROM last), 0) + 1, coalesce((SELECT exposed FROM last), false), clock_timestamp())
         RETURNING attempt, after_full_feedback, submitted_at",
    )
    .bind(trial.id)
    .bind(&trial.principal)
    .bind(&trial.task)
    .bind(trial.version)
    .bind(trial.class)
    .bind(trial.form)
    .bind(&trial.submission_hash)
    .bind(trial.claim)
    .bind(&trial.deliverable)
    .bind(Json(&trial.labels))
    .bind(Json(&trial.record))
    .bind(trial.feedback)
    .bind(trial.slice)
    .bind(key.map(|key| &key.0))
    .bind(key.map(|key| key.1))
    .bind(is_small.then_some(submission))
    .bind(trial.change.as_ref().map(Json))
    .fetch_one(&mut **tx)
    .await?;
    if !is_small {
        copy_submission(tx, trial.id, submission).await?;
    }
    // The moment at which a held-out trial ends would say something of its result.
    if trial.slice == Slice::HeldOut {
        webhooks::announce(tx, WebhookEvent::TrialDone, &trial.id.to_string()).await?;
    }
    Ok(())
}

/// Sends one row in the binary format of `COPY`: a header, each field after its length, and a trailer.
async fn copy_submission(tx: &mut Transaction, trial: TrialId, submission: &[u8]) -> Result<()> {
    let trial = Uuid::from(trial);
    let length = |field: &[u8]| (field.len() as i32).to_be_bytes();
    let (trial, kind) = (trial.as_bytes().as_slice(), TrialFile::Submission.as_str().as_bytes());
    let header = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0".as_slice();
    let opening =
        [header, &3_i16.to_be_bytes(), &length(trial), trial, &length(kind), kind, &length(submission)].concat();
    let mut copy = tx.copy_in_raw("COPY trial_files (trial, kind, content) FROM STDIN (FORMAT binary)").await?;
    copy.send(opening).await?;
    for piece in submission.chunks(PIECE_BYTES) {
        copy.send(piece).await?;
    }
    copy.send((-1_i16).to_be_bytes().as_slice()).await?;
    copy.finish().await.map(drop)
}

async fn earlier_admission(
    executor: impl sqlx::PgExecutor<'_>,
    principal: &str,
    (key, request): &(String, Digest),
) -> Result<Option<Admission>> {
    let query =
        sqlx::query_as("SELECT id, request_hash = $3 FROM trials WHERE principal = $1 AND idempotency_key = $2");
    let earlier = query.bind(principal).bind(key).bind(request).fetch_optional(executor).await?;
    Ok(earlier.map(|(id, same)| if same { Admission::Accepted(id) } else { Admission::KeyReused }))
}
