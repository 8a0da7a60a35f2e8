use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    domain::ledger::Week,
    report::weekly::{Change, ReportFormat},
};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichFormat {
    /// Without it, the `Accept` header decides.
    #[param(inline)]
    pub format: Option<ReportFormat>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichRepo {
    /// Only this repository's deliverables. Such a report is always provisional.
    pub repo: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct IssuedWeek {
    pub week: Week,
    pub issued_at: DateTime<Utc>,
    pub summary: String,
}

/// How the ledger now differs from a week's issued report.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Corrections {
    pub week: Week,
    /// A week that is not issued has nothing to correct.
    pub issued: bool,
    pub as_of: DateTime<Utc>,
    pub changes: Vec<Change>,
}
