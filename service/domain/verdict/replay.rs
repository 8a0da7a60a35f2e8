//! What grading a stored submission again showed.

use serde::{Deserialize, Serialize};

use super::{Outcome, Reason};

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ReplayResult {
    /// Whether `outcome`, `reason` and `passed` are the verdict's. `null` after an error, which shows neither.
    pub held: Option<bool>,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub passed: i32,
    /// Why the submission was not run, where it was not.
    pub detail: Option<String>,
    /// Where the replay's provenance is not the verdict's.
    pub differences: Vec<Difference>,
    pub worker: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Difference {
    pub field: String,
    pub recorded: String,
    pub replayed: String,
}
