use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    AuditId,
    task::audit::{AuditOptions, AuditResult},
    verdict::TrialState,
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAudit {
    /// By default the latest that is not revoked.
    pub version: Option<i32>,
    /// The most mutants to try: 30 by default, and at most 1,000.
    pub mutants: Option<u32>,
    /// How often to run the reference: 10 by default, and from 1 to 200.
    pub repeats: Option<u32>,
    /// Chooses among the mutants; 0 by default.
    pub seed: Option<u32>,
    /// Mutate all writable source, and not only the functions that the reference changes.
    #[serde(default)]
    pub everywhere: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditView {
    #[schema(value_type = Uuid)]
    pub id: AuditId,
    pub task: String,
    pub version: i32,
    pub state: TrialState,
    pub requested_by: String,
    pub requested_at: DateTime<Utc>,
    pub options: AuditOptions,
    /// The step under way.
    pub progress: Option<String>,
    /// Given once the audit is done.
    pub result: Option<AuditResult>,
}
