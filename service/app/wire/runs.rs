use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    TrialId,
    verdict::{Outcome, Reason},
};
pub use crate::{
    report::runs::{PairedRuns, RunScore},
    store::RUN_LABEL,
};

pub const MAX_IN_REGRADE: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub name: String,
}

/// Those of one principal's trials whose label `proctor.run` is its name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunView {
    pub name: String,
    pub principal: String,
    pub created_at: DateTime<Utc>,
    pub score: RunScore,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunTrialView {
    #[schema(value_type = Uuid)]
    pub id: TrialId,
    pub task: String,
    pub version: i32,
    /// `null` if the trial is unfinished or held out.
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunComparison {
    pub first: RunView,
    pub second: RunView,
    pub paired: PairedRuns,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRegrades {
    /// Up to 100 earlier trials.
    #[schema(value_type = Vec<Uuid>)]
    pub trials: Vec<TrialId>,
}
