use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{NewTrial, Problem, TrialView};
use crate::domain::TrialId;

pub const MAX_IN_BATCH: usize = 1000;

/// Up to 1,000 submissions. The bare list is taken too.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NewBatch {
    pub trials: Vec<NewTrial>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Awaited {
    /// Up to 1,000 trials.
    #[schema(value_type = Vec<Uuid>)]
    pub ids: Vec<TrialId>,
    #[serde(default)]
    pub until: Until,
}

/// How many of the trials must be settled for a wait to end.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Until {
    #[default]
    All,
    Any,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BatchView {
    /// One for each item of the request, in its order.
    pub items: Vec<BatchItem>,
}

/// Has either `trial` or `problem`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BatchItem {
    /// 200 with a verdict, 202 without one, or the problem's status.
    pub status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<TrialView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}
