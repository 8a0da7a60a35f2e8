//! Recording verdicts.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Digest, TrialId,
        change::{Change, ChangeReport, LineCoverage},
        ledger::webhook::WebhookEvent,
        task::Slice,
        text::clip,
        verdict::{Claim, Class, Decision, Isolation, Outcome, Provenance, Reason, pass_rule::Shortfall},
    },
    store::{
        Lease, Result, Store, TaskVersion, Trial, TrialFile, damaged,
        db::connect::{Transaction, to_json},
        ledger::{self, Fact},
        queue::jobs,
        webhooks,
    },
};

/// What a run showed beyond its verdict. It may quote hidden material.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredResults {
    /// The required tests that were not satisfied; the others were.
    pub shortfalls: BTreeMap<String, Shortfall>,
    pub notes: Vec<String>,
    /// For a check. Its agent may see this, and nothing else here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines_with_hidden: Option<LineCoverage>,
}

/// The part of a check's provenance that its repository's enrolment does not fix.
#[derive(Clone, Debug)]
pub struct CheckedAgainst {
    pub start_state: Digest,
    pub image_id: String,
    pub tools: BTreeMap<String, String>,
}

/// What grading found.
#[derive(Clone, Debug)]
pub struct Grade {
    pub decision: Decision,
    pub passed: usize,
    /// How many tests count towards the score, if it fails.
    pub credited: usize,
    /// `None` for the version's number.
    pub required: Option<usize>,
    /// It is a pass whose change no test reached.
    pub unexercised: bool,
    pub against: Option<CheckedAgainst>,
    /// `None` if nothing ran, and then the verdict has its version's.
    pub isolation: Option<Isolation>,
    pub ignored_paths: Vec<String>,
    pub repairs: Vec<String>,
    /// Shown to the agent, so it never comes from a run.
    pub detail: Option<String>,
    pub results: Option<StoredResults>,
    pub log: Option<Vec<u8>>,
    pub worker: Option<String>,
    pub runner_version: Option<String>,
    pub container_trial: Option<u32>,
}

impl Grade {
    pub fn new(decision: Decision) -> Self {
        Self {
            decision,
            passed: 0,
            credited: 0,
            required: None,
            unexercised: false,
            against: None,
            isolation: None,
            ignored_paths: Vec::new(),
            repairs: Vec::new(),
            detail: None,
            results: None,
            log: None,
            worker: None,
            runner_version: None,
            container_trial: None,
        }
    }

    /// The grade of a submission that was never run.
    pub fn unrun(reason: Reason, detail: &str) -> Self {
        Self { detail: Some(clip(detail, 2000)), ..Self::new(Decision::NoPass(reason)) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub trial: TrialId,
    pub principal: String,
    pub task: String,
    pub version: i32,
    pub attempt: i32,
    pub submitted_at: DateTime<Utc>,
    pub submission_hash: String,
    pub claim: Option<Claim>,
    pub deliverable: Option<String>,
    pub after_full_feedback: bool,
    pub class: Class,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub isolation: Isolation,
    pub passed: i32,
    pub required: i32,
    pub ignored_paths: Vec<String>,
    pub repairs: Vec<String>,
    pub detail: Option<String>,
    pub provenance: Provenance,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// True or absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unexercised: Option<bool>,
    /// How many tests count towards the score of a fail. Absent where none does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credited: Option<i32>,
    pub log_hash: Option<Digest>,
    pub results_hash: Option<Digest>,
    /// Random, so that the entry's hash, which an agent may see, gives away nothing that it covers.
    pub salt: Option<String>,
    /// The ledger sets this and `recorded_at`.
    #[serde(skip_serializing)]
    pub seq: i64,
    #[serde(skip_serializing)]
    pub recorded_at: DateTime<Utc>,
}

impl Fact for Verdict {
    const KIND: &'static str = "verdicts";
}

impl Store {
    /// Records the verdict and ends the job together. False if the lease was lost, and nothing is recorded.
    pub async fn finish_trial(
        &self,
        lease: &Lease,
        trial: &Trial,
        version: &TaskVersion,
        grade: &Grade,
    ) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        if !jobs::complete(&mut tx, lease).await? {
            return Ok(false);
        }
        record(&mut tx, trial, version, grade).await?;
        tx.commit().await.map(|()| true)
    }

    pub async fn results(&self, trial: TrialId) -> Result<Option<StoredResults>> {
        let stored = self.trial_file(trial, TrialFile::Results).await?;
        stored.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
    }
}

pub(in crate::store) async fn record(
    tx: &mut Transaction,
    trial: &Trial,
    version: &TaskVersion,
    grade: &Grade,
) -> Result<()> {
    let results = grade.results.as_ref().map(to_json);
    if grade.log.is_some() || results.is_some() {
        sqlx::query(
            "INSERT INTO trial_files (trial, kind, content)
             SELECT $1, * FROM (VALUES ('log', $2::bytea), ('results', $3::bytea)) AS file (kind, content)
             WHERE content IS NOT NULL",
        )
        .bind(trial.id)
        .bind(&grade.log)
        .bind(results.as_ref().map(String::as_bytes))
        .execute(&mut **tx)
        .await?;
    }
    // A held-out trial was announced when it was accepted.
    if trial.slice != Slice::HeldOut {
        webhooks::announce(tx, WebhookEvent::TrialDone, &trial.id.to_string()).await?;
    }
    let (sealed, against) = (&version.sealed, grade.against.as_ref());
    let verdict = Verdict {
        trial: trial.id,
        principal: trial.principal.clone(),
        task: trial.task.clone(),
        version: trial.version,
        attempt: trial.attempt,
        submitted_at: trial.submitted_at,
        submission_hash: trial.submission_hash.clone(),
        claim: trial.claim,
        deliverable: trial.deliverable.clone(),
        after_full_feedback: trial.after_full_feedback,
        class: trial.class,
        outcome: Outcome::of(grade.decision.reason()),
        reason: grade.decision.reason(),
        isolation: grade.isolation.unwrap_or(sealed.isolation),
        passed: grade.passed as i32,
        required: grade.required.map_or(sealed.required, |count| count as i32),
        ignored_paths: shortened(&grade.ignored_paths),
        repairs: shortened(&grade.repairs),
        detail: grade.detail.clone(),
        provenance: Provenance {
            task: trial.task.clone(),
            version: trial.version,
            verifier_hash: sealed.verifier_hash.to_string(),
            prompt_hash: sealed.prompt_hash.to_string(),
            start_state_hash: against.map_or(sealed.start_state_hash, |base| base.start_state).to_string(),
            submission_hash: trial.submission_hash.clone(),
            image_id: against.map(|base| base.image_id.clone()).or(sealed.image_id.clone()),
            runner_version: grade.runner_version.clone(),
            tools: against.map_or(&sealed.tools, |base| &base.tools).clone(),
            service_version: env!("CARGO_PKG_VERSION").to_owned(),
            limits: sealed.manifest.sandbox.limits(),
            sealed_by: sealed.sealed_by.clone(),
            sealed_at: version.sealed_at,
            submitted_by: trial.principal.clone(),
            submitted_at: trial.submitted_at,
            worker: grade.worker.clone(),
            container_trial: grade.container_trial,
        },
        change: trial.change.clone(),
        unexercised: grade.unexercised.then_some(true),
        credited: (grade.credited > 0).then_some(grade.credited as i32),
        log_hash: grade.log.as_ref().map(Digest::of),
        results_hash: results.as_ref().map(Digest::of),
        salt: Some(hex::encode(rand::random::<[u8; 16]>())),
        seq: 0,
        recorded_at: DateTime::default(),
    };
    ledger::append(&mut **tx, &[verdict]).await.map(drop)
}

/// A verdict is kept for good, so a submission must not be able to make it large.
fn shortened(lines: &[String]) -> Vec<String> {
    const MOST: usize = 200;
    let rest = (lines.len() > MOST).then(|| format!("… and {} more", lines.len() - MOST));
    lines.iter().take(MOST).map(|line| clip(line, 500)).chain(rest).collect()
}
