//! What pre-registration freezes, and what may be added to it afterwards.

pub mod assignment;
pub mod gate;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    submission::record::Record,
    verdict::{Claim, Class, Outcome, Reason},
    words,
};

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

/// One trial as a report sees it, whether the service graded it or a log describes it.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub trial: Option<String>,
    pub task: String,
    pub arm: String,
    pub phase: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// None while the trial waits for its verdict.
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
    /// None where a log does not say. A pass of a known class below `strict` solves nothing.
    pub class: Option<Class>,
    pub claim: Option<Claim>,
    pub edited: Option<bool>,
    pub verifier_hash: Option<String>,
    pub at: Option<DateTime<Utc>>,
    /// With the causes of its latest annotation in place of the harness's.
    pub record: Record,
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
    /// Causes of failure that records may name, beside the built-in ones.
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
    /// What the report said at the time. Left out where it rests on held-out results, whose reads are logged.
    pub finding: Option<String>,
    pub trials_before: i64,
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

/// Reported use, by the names that `Budget::limits` gives.
pub type Spent = BTreeMap<String, f64>;

impl Budget {
    /// The first limit that `spent` is over, in words.
    pub fn passed_by(&self, spent: &Spent) -> Option<String> {
        self.limits().find_map(|(name, limit)| {
            let used = spent.get(name).filter(|used| **used > limit)?;
            Some(format!("{name} is {used}, over the cap of {limit}"))
        })
    }
}

/// Rounds each sum, so that three times 0.1 is not over 0.3.
pub fn add_spent(total: &mut Spent, more: &Spent) {
    for (name, amount) in more {
        let sum = total.entry(name.clone()).or_default();
        *sum = (((*sum + amount) * 1e9).round() / 1e9).min(f64::MAX);
    }
}

/// Splits `ID@VERSION`. Any other text is an id.
pub fn task_and_version(name: &str) -> (&str, Option<i32>) {
    name.rsplit_once('@').and_then(|(id, version)| Some((id, Some(version.parse().ok()?)))).unwrap_or((name, None))
}

impl Plan {
    pub fn budget_for(&self, task: &str) -> Budget {
        *self.task_budgets.get(task).unwrap_or(&self.budget)
    }

    pub fn amend(&mut self, changes: &Changes) {
        self.budget = changes.budget.unwrap_or(self.budget);
        self.total_budget = changes.total_budget.unwrap_or(self.total_budget);
        self.attempts = changes.attempts.unwrap_or(self.attempts);
        self.agents.extend(changes.add_agents.iter().cloned());
        for task in &changes.drop_tasks {
            self.tasks.remove(task);
        }
        let added = changes.add_tasks.iter().map(|name| task_and_version(name));
        self.tasks.extend(added.filter_map(|(task, version)| Some((task.to_owned(), version?))));
    }
}
