use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::AnnotationView;
use crate::{
    app::json_limits,
    domain::{
        TrialId,
        change::{Change, ChangeReport},
        submission::{FileEdit, FileEdits, Form},
        verdict::{Claim, Class, Isolation, Outcome, Provenance, Reason, Status, TrialState},
    },
};

/// A submission. Give exactly one of `files`, `patch`, `archive`, `completion`, `answer` and `aborted`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTrial {
    pub task: String,
    /// By default the latest that is not revoked, which is the only one that an agent gets.
    pub version: Option<i32>,
    /// New content by path, or `null` to delete.
    #[schema(value_type = Option<BTreeMap<String, FileChange>>)]
    pub files: Option<FileEdits>,
    /// A unified diff against the workspace.
    pub patch: Option<String>,
    /// Base64 of a tar.gz or zip of the whole tree.
    pub archive: Option<String>,
    pub completion: Option<String>,
    /// A value for each item of an answer key.
    #[serde(default, deserialize_with = "json_limits::answer")]
    pub answer: Option<Value>,
    /// Why the agent never ran. It spends an attempt and is never scored.
    pub aborted: Option<String>,
    pub claim: Option<Claim>,
    /// The key of the deliverable that this trial vouches for.
    pub deliverable: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
    /// What the harness observed. It never overrides the verdict.
    #[schema(value_type = Option<Object>)]
    #[serde(default, deserialize_with = "json_limits::record")]
    pub record: Option<Map<String, Value>>,
    /// The experiment to join, which pins the task's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub experiment: Option<String>,
    /// The arm that was run. It is stored in `record`, where it may also be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arm: Option<String>,
    /// Likewise the phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// Does what the `Idempotency-Key` header does, for one item of a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

/// A file's new content, or `null` to delete it.
#[derive(ToSchema)]
pub struct FileChange(#[expect(dead_code, reason = "only its schema is used")] Option<FileEdit>);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TrialView {
    #[schema(value_type = Uuid)]
    pub id: TrialId,
    pub state: TrialState,
    pub task: String,
    pub version: i32,
    /// Counts this principal's submissions to the task, across versions.
    pub attempt: i32,
    pub principal: String,
    pub submitted_at: DateTime<Utc>,
    pub form: Form,
    pub claim: Option<Claim>,
    pub deliverable: Option<String>,
    /// Why it will not count for that deliverable, if so. It is left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_counted: Option<String>,
    pub labels: BTreeMap<String, String>,
    #[schema(value_type = Object)]
    pub record: Map<String, Value>,
    /// The latest that you may see, oldest first: up to 20, of 512 KiB in all, or 16 KiB in a list. Left out when there
    /// are none, and of webhooks and batches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<AnnotationView>,
    /// There are more annotations than are shown here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more_annotations: bool,
    /// An earlier attempt had `full` feedback, so the agent may have seen the tests.
    pub after_full_feedback: bool,
    /// The task's version has been revoked, so reports drop this verdict.
    pub revoked: bool,
    /// Present for a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<VerdictView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VerdictView {
    pub class: Class,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub isolation: Isolation,
    pub passed: i32,
    pub required: i32,
    /// The task's `feedback` withholds the counts, so `passed` and `required` count the whole suite as one test.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub counts_withheld: bool,
    /// 1 for a pass and `null` for an error. A fail has the share of the required tests that it is confirmed to pass,
    /// or 0 where the task's `feedback` shows no counts.
    pub score: Option<f64>,
    /// It is a pass whose change no test reached, so it is not strict coverage.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unexercised: bool,
    /// What a check found. It is left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<ChangeReport>,
    pub ignored_paths: Vec<String>,
    pub repairs: Vec<String>,
    /// Why the submission was not run, where it was not.
    pub detail: Option<String>,
    pub recorded_at: DateTime<Utc>,
    pub provenance: Provenance,
    /// Every required test. Needs `tests` feedback, and is left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<TestView>>,
    /// The verifier's explanations. Needs `full` feedback, and is left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TestView {
    pub id: String,
    pub status: Status,
    /// Whether the status is the reference's or better.
    pub satisfied: bool,
    /// Needs `full` feedback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TrialFilter {
    pub task: Option<String>,
    pub principal: Option<String>,
    pub deliverable: Option<String>,
    #[param(inline)]
    pub outcome: Option<Outcome>,
}
