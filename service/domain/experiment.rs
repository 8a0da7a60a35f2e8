//! What pre-registration freezes, and what may be added to it afterwards.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;

words! {
    /// How tasks are dealt to arms.
    Design {
        Paired = "paired",
        Split = "split",
    }
}

words! {
    /// What a person decided to do with the change.
    Choice {
        Keep = "keep",
        Revert = "revert",
        GatherMore = "gather_more",
        Abandon = "abandon",
    }
}

/// Upper limits. One that is left out does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_calls: Option<u64>,
}

/// One task version, in one arm and phase.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Cell {
    pub task: String,
    pub version: i32,
    pub arm: String,
    pub phase: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    pub hypothesis: String,
    pub prediction: String,
    pub change: String,
    pub rollback: String,
    pub arms: Vec<String>,
    pub control: String,
    /// Empty where each cell is run once.
    pub phases: Vec<String>,
    /// The phase before the change.
    pub before: Option<String>,
    /// The frozen version of each task.
    pub tasks: BTreeMap<String, i32>,
    /// The principals who may send trials.
    pub agents: Vec<String>,
    /// For each task, unless `task_budgets` has its own.
    pub budget: Budget,
    pub task_budgets: BTreeMap<String, Budget>,
    /// For all trials together. Once it is passed, no more are accepted.
    pub total_budget: Budget,
    /// Allowed in each cell.
    pub attempts: u32,
    pub design: Design,
    pub seed: u32,
    /// The task label within whose values the arms are balanced.
    pub stratify_by: Option<String>,
    /// The causes of failure that records may name. Empty for the built-in lists.
    pub causes: Vec<String>,
}

/// A dated change to a plan. What it leaves out stays as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Amendment {
    pub at: DateTime<Utc>,
    pub author: String,
    pub reason: String,
    pub changes: Changes,
    /// How many trials had been accepted, and so could have swayed it.
    pub trials_before: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_budget: Option<Budget>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub add_agents: Vec<String>,
    /// Each is `ID` or `ID@VERSION`; the latter once it is recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub add_tasks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop_tasks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub at: DateTime<Utc>,
    pub author: String,
    pub choice: Choice,
    pub reason: String,
}

impl Budget {
    /// Each limit that is set, by the name of the record's field that it bounds.
    pub fn limits(&self) -> impl Iterator<Item = (&'static str, f64)> {
        [
            ("cost_usd", self.cost_usd),
            ("tokens", self.tokens.map(|tokens| tokens as f64)),
            ("elapsed_seconds", self.elapsed_seconds),
            ("model_calls", self.model_calls.map(|calls| calls as f64)),
        ]
        .into_iter()
        .filter_map(|(name, limit)| Some((name, limit?)))
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let limits: Vec<_> = self.limits().map(|(name, limit)| format!("{name} {limit}")).collect();
        out.write_str(&if limits.is_empty() { "unlimited".to_owned() } else { limits.join(", ") })
    }
}

impl Changes {
    /// One phrase for each change.
    pub fn phrases(&self) -> Vec<String> {
        let list = |verb: &str, names: &[String]| (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")));
        let phrases = [
            self.budget.map(|budget| format!("budget per task: {budget}")),
            self.total_budget.map(|budget| format!("total budget: {budget}")),
            self.attempts.map(|attempts| format!("attempts per cell: {attempts}")),
            list("agents added:", &self.add_agents),
            list("tasks added:", &self.add_tasks),
            list("tasks dropped:", &self.drop_tasks),
        ];
        phrases.into_iter().flatten().collect()
    }
}
