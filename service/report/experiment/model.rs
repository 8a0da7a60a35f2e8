//! The report. Shares and differences run from 0 to 1, intervals are 95%, and every interval counts tasks, not repeats.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    domain::experiment::{Amendment, Decision, Plan},
    report::rate::Rate,
};

/// Gives each of the report's types the same derives.
macro_rules! parts {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)] $item)* };
}

parts! {
    #[derive(Default)]
    pub struct ExperimentReport {
        pub title: String,
        pub control: String,
        pub before: Option<String>,
        /// Proctor did not grade these results.
        pub graded_elsewhere: bool,
        pub notes: Vec<String>,
        pub plan: Option<Plan>,
        pub amendments: Vec<Amendment>,
        pub decisions: Vec<Decision>,
        /// The raw outcomes.
        pub tasks: Vec<TaskOutcomes>,
        /// Trials in no registered cell. They count in `spent` alone.
        pub outside: Vec<StrayTrial>,
        /// One for each arm and phase: the control first, phases in their order.
        pub arms: Vec<ArmMeasures>,
        /// Each arm against the control, the latest phase first. With one arm, its phases against the first.
        pub comparisons: Vec<ArmComparison>,
        /// Each arm's later phases against its own phase before the change.
        pub over_time: Vec<ArmComparison>,
        pub transfer: Vec<Transfer>,
        pub forgetting: Vec<Forgetting>,
        pub discrimination: Vec<Discrimination>,
        pub strata: Vec<Stratification>,
        /// What all trials are known to have used, by the names of a budget's fields.
        pub spent: BTreeMap<String, f64>,
        /// The measures that the data does not support, each with the reason.
        pub unmeasured: BTreeMap<String, String>,
        /// `null` until the control has verdicts.
        pub difficulty: Option<Difficulty>,
        pub flags: Vec<ReportFlag>,
        pub limits: Vec<String>,
        pub advice: Vec<Advice>,
    }

    /// A number, or the reason why there is none.
    pub struct Figure {
        pub value: Option<f64>,
        pub undefined: Option<String>,
    }

    pub struct TaskOutcomes {
        pub task: String,
        pub distance: Option<String>,
        pub cells: Vec<CellOutcomes>,
    }

    pub struct CellOutcomes {
        pub arm: String,
        pub phase: Option<String>,
        pub solved: u64,
        pub runs: u64,
        /// For each trial: `pass`, a verdict's reason, `fail`, `error`, `pending`, or for a pass that does not count
        /// `over_budget`, `budget_unknown` or `not_strict`. A cell without a trial has `never_sent`.
        pub outcomes: Vec<String>,
    }

    pub struct StrayTrial {
        pub trial: Option<String>,
        pub task: String,
        pub arm: String,
        pub phase: Option<String>,
    }

    pub struct ArmMeasures {
        pub arm: String,
        pub phase: Option<String>,
        pub tasks: u64,
        pub trials: u64,
        /// Solved at budget, of all runs. Errors count as unsolved.
        pub solved: Rate,
        pub solved_without_errors: Rate,
        /// Solved by the run's first trial.
        pub solved_first_attempt: Rate,
        /// The mean of the tasks' shares. It differs from `solved` where some tasks were run more often than others.
        pub task_mean: f64,
        /// Runs that ended in an error or were aborted.
        pub errors: u64,
        /// Runs by how they ended, in the words of `outcomes`.
        pub endings: BTreeMap<String, u64>,
        pub pass_at_k: Vec<PassAtK>,
        /// For `cost_usd`, `tokens`, `elapsed_seconds` and `model_calls`, where any trial reports it.
        pub spending: Vec<Spending>,
        pub by_distance: Vec<NamedRate>,
        pub by_batch: Vec<NamedRate>,
        pub false_transfer: Option<FalseTransfer>,
        pub tools: Vec<ToolUse>,
        pub path: Option<PathEfficiency>,
        pub claims: Option<ClaimTable>,
        pub scores: Vec<NamedScore>,
        /// Raw trace bytes over bytes kept.
        pub compression: Option<Figure>,
        /// Of the trials that say: `intervention_fired`, `reproducer_run`, `root_cause_correct`,
        /// `constraint_violation` and `lesson_visible`.
        pub process: Vec<NamedRate>,
        pub failures: FailureKinds,
    }

    pub struct NamedRate {
        pub name: String,
        pub rate: Rate,
    }

    pub struct PassAtK {
        pub k: u64,
        pub estimate: Figure,
    }

    pub struct Spending {
        pub name: String,
        /// How many of the arm's trials report it.
        pub reported: u64,
        /// Undefined unless every trial reports it.
        pub total: Figure,
        /// Failed runs included, over the solved.
        pub per_solution: Figure,
    }

    pub struct FalseTransfer {
        /// Traps in which the taught rule was applied.
        pub rate: Rate,
        pub left_alone: u64,
        /// Failed traps of which it is not known whether anything was edited.
        pub unknown: u64,
    }

    pub struct ToolUse {
        /// A tool's name, or `capability lookup`.
        pub tool: String,
        /// Uses over opportunities.
        pub used: Rate,
        pub solved_with: Rate,
        pub solved_without: Rate,
    }

    pub struct PathEfficiency {
        /// The trials that give both counts.
        pub trials: u64,
        /// Actions beyond the best known path. Negative for a shorter one.
        pub mean_excess: f64,
        /// The same for solved trials alone, since giving up is short too.
        pub mean_excess_solved: Figure,
    }

    pub struct ClaimTable {
        pub said_pass_passed: u64,
        pub said_pass_failed: u64,
        pub said_fail_passed: u64,
        pub said_fail_failed: u64,
        /// Failures among the claims of a pass.
        pub overclaimed: Rate,
    }

    pub struct NamedScore {
        pub name: String,
        pub trials: u64,
        /// The mean of the tasks' means.
        pub mean: f64,
        /// The gain since the phase before, over the bytes that changed. Higher is better.
        pub gain_per_byte: Option<Figure>,
    }

    /// Failed trials.
    #[derive(Default)]
    pub struct FailureKinds {
        pub no_edit: u64,
        pub wrong_edit: u64,
        pub unknown: u64,
        pub primary_causes: BTreeMap<String, u64>,
        pub secondary_causes: BTreeMap<String, u64>,
    }

    pub struct ArmComparison {
        pub arm: String,
        pub control: String,
        pub phase: Option<String>,
        pub control_phase: Option<String>,
        /// Both sides ran before the change, so a difference is not its effect.
        pub baseline: bool,
        /// Over the shared tasks, by exact McNemar and a bootstrap; otherwise by Fisher and Newcombe.
        pub paired: bool,
        /// Tasks, as are `losses` and `ties`. All are 0 when unpaired.
        pub wins: u64,
        pub losses: u64,
        pub ties: u64,
        /// The arm's mean share of a task's runs that were solved, minus the control's.
        pub difference: f64,
        #[schema(value_type = Vec<f64>)]
        pub interval: [f64; 2],
        pub p_value: f64,
        /// `p_value` is below 0.05 and the interval leaves out zero.
        pub detected: bool,
        /// The tasks compared on each side.
        pub tasks: u64,
        pub control_tasks: u64,
        /// Tasks that only one side ran, which a paired comparison leaves out.
        pub unshared_tasks: u64,
        pub compute: Vec<ComputeRatio>,
        /// The side that solved more used at least a quarter more tokens, cost or calls.
        pub higher_compute: bool,
        /// The difference within each batch that both sides ran, in the order of the batches.
        pub batches: Vec<BatchDifference>,
        /// Percentage points that one task is worth.
        pub points_per_task: f64,
        /// The gain that `tasks_needed` is for.
        pub stated_gain: f64,
        /// In each arm, for a power of 0.8 at two-sided 0.05.
        pub tasks_needed: Figure,
    }

    /// Mean use per run of the compared tasks, where both sides report it.
    pub struct ComputeRatio {
        pub name: String,
        pub arm: f64,
        pub control: f64,
        /// The arm over the control.
        pub ratio: Figure,
    }

    pub struct BatchDifference {
        pub batch: String,
        pub difference: f64,
        pub compute: Vec<ComputeRatio>,
    }

    pub struct Transfer {
        pub arm: String,
        pub phase: String,
        pub overall: DifferenceInDifferences,
        pub by_distance: Vec<DifferenceInDifferences>,
        /// The difference in differences on near, medium and far tasks, over that on taught ones.
        pub retention: Figure,
        /// The taught gain is no more than one task.
        pub retention_unstable: bool,
    }

    pub struct DifferenceInDifferences {
        pub distance: Option<String>,
        /// After minus before.
        pub arm_gain: Figure,
        pub control_gain: Figure,
        pub difference: Figure,
        /// A bootstrap, where the same tasks, two or more, ran in both arms and both phases.
        #[schema(value_type = Option<Vec<f64>>)]
        pub interval: Option<[f64; 2]>,
        /// The arm's tasks after the change.
        pub tasks: u64,
    }

    pub struct Forgetting {
        pub arm: String,
        /// `solved`, or a named score.
        pub score: String,
        pub from: String,
        pub to: String,
        /// Those that have the score in both phases.
        pub tasks: u64,
        pub before: f64,
        pub after: f64,
        /// Before minus after: negative where the score rose.
        pub forgetting: f64,
    }

    pub struct Discrimination {
        pub arm: String,
        pub phase: Option<String>,
        /// `solved`, or a named score.
        pub score: String,
        pub seeds: u64,
        pub control_seeds: u64,
        /// The t interval of the seeds' means.
        #[schema(value_type = Option<Vec<f64>>)]
        pub interval: Option<[f64; 2]>,
        #[schema(value_type = Option<Vec<f64>>)]
        pub control_interval: Option<[f64; 2]>,
        pub finding: Separation,
    }

    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Separation {
        Discriminates,
        MeasuredNull,
        Undetermined,
    }

    pub struct Stratification {
        pub label: String,
        pub rates: Vec<StratumRate>,
        pub checks: Vec<StrataCheck>,
    }

    pub struct StratumRate {
        pub value: String,
        pub arm: String,
        pub phase: Option<String>,
        pub solved: Rate,
    }

    /// One comparison, seen through one label.
    pub struct StrataCheck {
        pub arm: String,
        pub phase: Option<String>,
        /// The share of one side's tasks that would have to change stratum to match the other's mix.
        pub mix_distance: f64,
        /// `mix_distance` is 0.2 or more.
        pub mix_differs: bool,
        /// The difference within strata, weighted by their sizes.
        pub adjusted_difference: Figure,
        /// The one stratum without which the difference is gone or reversed.
        pub explained_by: Option<String>,
    }

    /// How much room the baseline leaves.
    pub struct Difficulty {
        pub band: Band,
        pub solved: Rate,
        pub message: String,
    }

    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Band {
        Ceiling,
        Usable,
        DiagnosticSpread,
        TooHard,
    }

    pub struct ReportFlag {
        pub code: String,
        /// The results should not be acted on until it is explained.
        pub halt: bool,
        pub message: String,
    }

    pub struct Advice {
        pub code: String,
        pub arm: Option<String>,
        pub message: String,
    }
}

impl Figure {
    pub fn of(value: f64) -> Self {
        Self::or(Some(value), "")
    }

    pub fn undefined(reason: impl Into<String>) -> Self {
        Self { value: None, undefined: Some(reason.into()) }
    }

    pub fn or(value: Option<f64>, reason: &str) -> Self {
        match value {
            Some(value) if value.is_finite() => Self { value: Some(value), undefined: None },
            Some(_) => Self::undefined("the number is too large"),
            None => Self::undefined(reason),
        }
    }
}

impl ExperimentReport {
    pub fn arm(&self, arm: &str, phase: Option<&str>) -> Option<&ArmMeasures> {
        self.arms.iter().find(|measures| measures.arm == arm && measures.phase.as_deref() == phase)
    }
}
