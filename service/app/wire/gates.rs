use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{FileChange, TrialView};
use crate::{
    app::json_limits,
    domain::{
        experiment::gate::{Bit, GateState, StopReason},
        submission::FileEdits,
    },
    report::rate::Rate,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGate {
    pub id: String,
    /// The one principal who may submit generations.
    pub agent: String,
    /// Task ids. The gate keeps the version that each has now.
    pub seen: Vec<String>,
    pub held_out: Vec<String>,
    /// The most that seen may lead held-out by, as a share. 0.25 by default.
    pub gap_limit: Option<f64>,
    /// Generations in a row above the limit that stop the loop. 2 by default.
    pub gap_patience: Option<i32>,
    /// Generations in a row without a better held-out score that stop the loop. 8 by default.
    pub stall_patience: Option<i32>,
    /// Generations that the held-out tasks may take through all gates. By default the budget they have, or else 20.
    pub query_budget: Option<i32>,
    /// How long after a generation its bit is released. By default enough for every task to reach its time limit.
    pub release_seconds: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGeneration {
    /// One for each of the gate's tasks.
    pub submissions: Vec<GateSubmission>,
    /// Given to each of its trials, with `gate` and `generation`.
    pub labels: Option<BTreeMap<String, String>>,
}

/// Give exactly one of `files`, `patch`, `archive`, `completion` and `answer`, as for a trial.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateSubmission {
    pub task: String,
    #[schema(value_type = Option<BTreeMap<String, FileChange>>)]
    pub files: Option<FileEdits>,
    pub patch: Option<String>,
    pub archive: Option<String>,
    pub completion: Option<String>,
    #[serde(default, deserialize_with = "json_limits::answer")]
    pub answer: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GateTaskView {
    pub task: String,
    pub version: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GateView {
    pub id: String,
    pub state: GateState,
    pub agent: String,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub seen: Vec<GateTaskView>,
    pub held_out: Vec<GateTaskView>,
    pub gap_limit: f64,
    pub gap_patience: i32,
    pub stall_patience: i32,
    pub release_seconds: f64,
    pub query_budget: i32,
    /// Through any gate, by the held-out task that has taken the most.
    pub queries_used: i32,
    /// Left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generations: Option<Vec<GenerationView>>,
    /// Never shown to an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<GateReview>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GateReview {
    pub stop_reason: Option<StopReason>,
    /// Why it stopped, in a sentence.
    pub explanation: Option<String>,
    pub seen_points_per_item: f64,
    pub held_out_points_per_item: f64,
    pub spent_tasks: Vec<String>,
    /// What limits the table's worth.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GenerationView {
    pub number: i32,
    pub submitted_at: DateTime<Utc>,
    pub release_at: DateTime<Utc>,
    /// `null` until `release_at`.
    pub decision: Option<Bit>,
    /// Items passed. To an agent, a task that withholds its counts is one item. `null` while a seen verdict is missing,
    /// or if one is an error.
    pub seen: Option<Rate>,
    /// The seen trials, with the feedback that their tasks allow. Left out of a gate's table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<Vec<TrialView>>,
    /// Never shown to an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<GenerationReview>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GenerationReview {
    pub held_out: Option<Rate>,
    /// Seen minus held-out, as a share.
    pub gap: Option<f64>,
    /// Trials that ended in an error. With any, the generation is not scored.
    pub errors: i64,
    /// Its verdicts were not all there at its release, so it counts only towards later bits.
    pub late: bool,
}

impl GenerationView {
    pub fn is_settled(&self) -> bool {
        self.decision.is_some() && self.trials.iter().flatten().all(|trial| trial.verdict.is_some())
    }

    /// Seen, held-out, gap, decision and remarks, as a table shows them.
    pub fn cells(&self) -> [String; 5] {
        let review = self.review.as_ref();
        let cell = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        let remark = review.map_or("", |review| match (review.errors > 0, review.late, review.gap) {
            (true, ..) => "not scored: a trial ended in an error",
            (false, _, None) => "still being graded",
            (false, true, _) => "graded after its release",
            (false, false, _) => "",
        });
        [
            cell(self.seen.map(|rate| rate.to_string())),
            cell(review.and_then(|review| review.held_out).map(|rate| rate.to_string())),
            cell(review.and_then(|review| review.gap).map(|gap| format!("{:+.1}", 100.0 * gap))),
            self.decision.map_or("waiting", Bit::as_str).to_owned(),
            remark.to_owned(),
        ]
    }
}
