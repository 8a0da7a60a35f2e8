use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::AuditView;
use crate::domain::{
    SealId,
    run::Limits,
    task::{Completion, Feedback, Slice, Verifier},
    verdict::{Isolation, SealState, Status},
};

/// One request to seal a task.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SealView {
    /// The task's id; `null` when `task.toml` could not be read.
    pub id: Option<String>,
    /// Given once the task is sealed.
    pub version: Option<i32>,
    pub state: SealState,
    pub problems: Vec<String>,
    /// What the author should know of the result.
    pub notes: Vec<String>,
    /// Names this request at `GET /v1/seals/{seal}`.
    #[schema(value_type = Uuid)]
    pub seal: SealId,
    /// The step under way.
    pub progress: Option<String>,
    pub isolation: Option<Isolation>,
    /// How many tests a submission must satisfy.
    pub required: Option<i32>,
    /// It has no reference, so nothing shows that a right answer can pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
}

/// A request to seal, as a list shows it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SealSummary {
    #[schema(value_type = Uuid)]
    pub seal: SealId,
    /// The task's id; `null` when `task.toml` could not be read.
    pub id: Option<String>,
    pub version: Option<i32>,
    pub state: SealState,
    pub progress: Option<String>,
    pub author: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SealFilter {
    #[param(inline)]
    pub state: Option<SealState>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichVersion {
    /// By default the latest that is not revoked, which is the only one that an agent gets.
    pub version: Option<i32>,
}

/// A sealed version. Lists leave out the prompt and what is marked as detail.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskView {
    pub id: String,
    pub version: i32,
    pub state: SealState,
    pub verifier: Verifier,
    pub isolation: Isolation,
    pub feedback: Feedback,
    pub slice: Slice,
    /// Per agent; 0 is unlimited.
    pub max_attempts: u32,
    pub writable: Option<Vec<String>>,
    pub protected: Vec<String>,
    pub completion: Option<Completion>,
    /// The file to write for each language, where a submission may choose one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub languages: BTreeMap<String, String>,
    /// It has no reference, so nothing shows that a right answer can pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
    pub limits: Limits,
    pub sealed_at: DateTime<Utc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revocation: Option<RevocationView>,
    /// Not shown to agents, like every field below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noop_passes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<i32>,
    /// Detail: the required ids, each with the reference's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<BTreeMap<String, Status>>,
    /// Detail: what sealing told the author.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Vec<String>>,
    /// Detail: every version of the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<Vec<VersionView>>,
    /// Detail: the latest audit of this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionView {
    pub version: i32,
    pub state: SealState,
    pub sealed_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRevocation {
    /// By default the latest that is not revoked.
    pub version: Option<i32>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RevocationView {
    pub task: String,
    pub version: i32,
    pub reason: String,
    pub revoked_by: String,
    pub revoked_at: DateTime<Utc>,
}
