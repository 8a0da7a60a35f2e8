//! What a report is computed from, whether the service graded it or a log says so.

use std::collections::BTreeMap;

use crate::domain::experiment::{Amendment, Budget, Cell, Decision, Observation, Plan};

#[derive(Clone, Debug, Default)]
pub struct Study {
    pub title: String,
    pub control: String,
    /// The phase before the change. Without one, a phase with a name such as `before` or `baseline` is taken.
    pub before: Option<String>,
    /// As amended. It gives the order of arms and phases, and is shown in the report.
    pub plan: Option<Plan>,
    /// The registered cells. With them, one that has no trial is a failure, a trial in none of them is left out, and
    /// a cell's trials of one seed and batch are attempts at one run. Without them, each observation is a run.
    pub cells: Option<Vec<Cell>>,
    /// Each task's own labels, so that a cell without a trial has a stratum too.
    pub task_labels: BTreeMap<String, BTreeMap<String, String>>,
    /// For each task, unless `task_budgets` has its own.
    pub budget: Budget,
    pub task_budgets: BTreeMap<String, Budget>,
    /// The cap on all trials together.
    pub total_budget: Budget,
    pub seed: u64,
    /// The gain, from 0 to 1, for which the tasks needed are stated. The default is 0.2.
    pub gain: Option<f64>,
    /// Proctor did not grade the observations.
    pub graded_elsewhere: bool,
    /// Sentences to show above the results, such as that a slice is spent or a version was revoked.
    pub notes: Vec<String>,
    /// Registered tasks that the agent also met outside the experiment.
    pub met_outside: Vec<String>,
    pub amendments: Vec<Amendment>,
    pub decisions: Vec<Decision>,
    /// In the order in which they were sent.
    pub observations: Vec<Observation>,
}
