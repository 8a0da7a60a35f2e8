use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::experiment::{Amendment, Budget, Cell, Changes, Choice, Decision, Design, Plan};

/// A pre-registration.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewExperiment {
    pub id: String,
    pub hypothesis: String,
    pub prediction: String,
    pub change: String,
    pub rollback: String,
    pub arms: Vec<String>,
    /// By default the first arm.
    pub control: Option<String>,
    #[serde(default)]
    pub phases: Vec<String>,
    /// The phase before the change; by default the first of two or more.
    pub before: Option<String>,
    /// Each is `ID`, which freezes the current version, or `ID@VERSION`.
    pub tasks: Vec<String>,
    /// The principals who may send trials.
    pub agents: Vec<String>,
    /// For each task, unless `task_budgets` has its own.
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub task_budgets: BTreeMap<String, Budget>,
    /// For all trials together.
    #[serde(default)]
    pub total_budget: Budget,
    /// Allowed in each cell; 1 by default.
    pub attempts: Option<u32>,
    /// `paired` by default.
    pub design: Option<Design>,
    /// Drawn at random by default.
    pub seed: Option<u32>,
    /// A label that every task has.
    pub stratify_by: Option<String>,
    /// Causes of failure that records may name, beside the built-in ones.
    #[serde(default)]
    pub causes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExperimentView {
    pub id: String,
    pub author: String,
    pub registered_at: DateTime<Utc>,
    /// As amended.
    pub plan: Plan,
    /// As it was first frozen.
    pub registered: Plan,
    pub cells: usize,
    pub trials: i64,
    /// The totals of what the trials' records report.
    pub spent: BTreeMap<String, f64>,
    /// Why no more trials are accepted, if the total budget is passed.
    pub stopped: Option<String>,
    /// The oldest first, as are the decisions.
    pub amendments: Vec<Amendment>,
    pub decisions: Vec<Decision>,
}

/// A cell as a harness needs it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CellView {
    #[serde(flatten)]
    pub cell: Cell,
    pub budget: Budget,
    /// Zero once the experiment's total budget is passed.
    pub attempts_left: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAmendment {
    pub reason: String,
    /// Without it, the amendment is a dated note.
    #[serde(default)]
    pub changes: Changes,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    pub choice: Choice,
    pub reason: String,
}
