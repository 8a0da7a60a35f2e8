use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::VerdictView;
use crate::{
    domain::{
        InstallationId, ReplayId, TrialId,
        ledger::chain::Link,
        verdict::{Claim, ReplayResult, TrialState},
    },
    formats::dsse::Payload,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyView {
    /// SHA-256 of the key's 32 bytes.
    pub key_id: String,
    /// In PEM.
    pub public_key: String,
    pub recorded_at: DateTime<Utc>,
    /// Whether the server that answered signs with it.
    pub current: bool,
}

/// What a signed verdict says. The task, its version and the submitter are in the verdict's provenance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attestation {
    pub installation: InstallationId,
    /// The verdict's entry.
    pub ledger: Link,
    pub trial: TrialId,
    pub attempt: i32,
    pub claim: Option<Claim>,
    pub deliverable: Option<String>,
    pub after_full_feedback: bool,
    /// Whether the task's version was revoked when this was signed.
    pub revoked: bool,
    /// Present for a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<crate::domain::change::Change>,
    pub verdict: VerdictView,
}

impl Payload for Attestation {
    const TYPE: &'static str = "application/vnd.proctor.verdict.v1+json";
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplayView {
    #[schema(value_type = Uuid)]
    pub id: ReplayId,
    #[schema(value_type = Uuid)]
    pub trial: TrialId,
    pub state: TrialState,
    pub requested_by: String,
    pub requested_at: DateTime<Utc>,
    /// The trial's verdict, which no replay changes.
    pub recorded: VerdictView,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<ReplayResult>,
}
