use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::TrialView;
use crate::domain::{
    AnnotationId, ReviewId, TrialId,
    ledger::Count,
    time::DateOrder,
    verdict::{Basis, Claim, Class, Judge},
};

/// Which deliverables. A time with no offset, or a bare date, is in the service's time zone.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CoverageQuery {
    /// Closed at or after this time
    pub from: Option<String>,
    /// Closed before this time
    pub to: Option<String>,
    /// Closed in this ISO week, such as 2026-W40
    pub week: Option<String>,
    /// Leave out facts recorded after this time, or after this ledger entry's number
    pub as_of: Option<String>,
    pub agent: Option<String>,
    pub kind: Option<String>,
    /// A repository's name, or `(none)`
    pub repo: Option<String>,
    /// `NAME=VALUE`, or a JSON object for several, in which `null` means absent
    pub label: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct GroupBy {
    /// `agent`, `kind`, `repo`, `week` or `label:NAME`
    pub group_by: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichCount {
    /// List only those behind this count; `closed` by default.
    #[param(inline)]
    pub count: Option<Count>,
}

/// A piece of real work that an agent closed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDeliverable {
    pub key: String,
    /// The principal whose trials may vouch for it. An agent can name only itself, and need not.
    pub agent: Option<String>,
    pub kind: Option<String>,
    /// Now by default, and always for an agent.
    pub closed_at: Option<String>,
    pub claim: Option<Claim>,
    /// If given, only a trial with this `submission_hash` counts. A standing suite vouches for no deliverable without it.
    pub submission_hash: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
}

/// One deliverable or a list of them.
#[derive(ToSchema, Serialize)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum NewDeliverables {
    One(Box<NewDeliverable>),
    Many(Vec<NewDeliverable>),
}

/// What a registration or an import added. What was already on record is passed over.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Registered {
    pub deliverables: usize,
    pub already_registered: usize,
    pub verdicts: usize,
    pub exclusions: usize,
    /// What an import assumed, and in a dry run what it took the file to say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
// A misspelt `dry_run` must not import.
#[serde(deny_unknown_fields)]
pub struct ImportOptions {
    /// The zone of times with no offset; by default the service's
    pub time_zone: Option<String>,
    /// How to read 01/02/2026, where no other date in the file tells
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// A JSON object that names the column of a field, such as `{"agent": "Author"}`
    pub columns: Option<String>,
    /// The class of the verdicts whose rows give none
    #[param(inline)]
    pub class: Option<Class>,
    /// Check every row and count what would be added, but add nothing
    pub dry_run: Option<bool>,
}

/// A deliverable and its best verdict.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliverableView {
    pub key: String,
    pub agent: String,
    pub kind: String,
    pub closed_at: DateTime<Utc>,
    pub claim: Option<Claim>,
    pub submission_hash: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub registered_by: String,
    /// This and the next three are set by a check.
    pub repo: Option<String>,
    pub commit: Option<String>,
    pub title: Option<String>,
    pub url: Option<String>,
    /// `null` is unverified.
    pub class: Option<Class>,
    pub outcome: Option<Claim>,
    pub basis: Option<Basis>,
    /// The verdict is from a regression suite, so a pass says only that nothing broke.
    pub regression: bool,
    pub tree_differs: bool,
    pub after_full_feedback: bool,
    pub contradicted: bool,
    /// It lost a verdict to a revocation.
    pub revoked: bool,
    /// One of its agent's trials for it was caught tampering, whatever passed later.
    #[serde(default)]
    pub tampering: bool,
    /// Its best verdict is a pass at its agent's first attempt at that task.
    #[serde(default)]
    pub first_attempt_pass: bool,
    /// It passed tests that never reached its change, and has no strict verdict.
    #[serde(default)]
    pub unexercised: bool,
    /// It passed its own tests but not the earlier ones as they were.
    #[serde(default)]
    pub expectations_changed: bool,
    /// It has a strict fail, whatever else passed.
    #[serde(default)]
    pub failed_tests: bool,
    /// A reviewer failed it, whatever else passed.
    #[serde(default)]
    pub failed_review: bool,
    pub exclusion: Option<ExclusionView>,
}

impl DeliverableView {
    /// What its best verdict alone would hide.
    pub fn warnings(&self) -> impl Iterator<Item = Count> + use<> {
        let is_best = |class| (self.class, self.outcome) == (Some(class), Some(Claim::Fail));
        let flags = [
            (self.tampering, Count::Tampering),
            (self.failed_tests && !is_best(Class::Strict), Count::FailedTests),
            (self.failed_review && !is_best(Class::Loose), Count::FailedReview),
            (self.expectations_changed, Count::ExpectationsChanged),
            (self.unexercised, Count::Unexercised),
        ];
        flags.into_iter().filter_map(|(holds, count)| holds.then_some(count))
    }
}

/// What a reviewer needs in order to judge a deliverable.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReviewItem {
    pub deliverable: DeliverableView,
    /// Its check, or else its agent's latest trial for it unless that is held out. A check's `report` has the findings.
    pub trial: Option<TrialView>,
    /// The change. Absent if there is none, or it is no longer stored.
    pub diff: Option<String>,
    /// The part of a check's change that is in tests and their settings, where expectations changed.
    pub test_diff: Option<String>,
    /// A diff is only the first 5,000 lines or 256 KiB.
    pub cut: bool,
}

/// A deliverable with all that was said of it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliverableDetail {
    #[serde(flatten)]
    pub standing: DeliverableView,
    /// Its check, and the latest 100 trials that name it, whether or not they count.
    pub trials: Vec<TrialView>,
    pub reviews: Vec<ReviewView>,
    pub imported_verdicts: Vec<ImportedVerdictView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReview {
    pub deliverable: String,
    pub outcome: Claim,
    pub comment: Option<String>,
    /// `person` by default, or `model` if `model` is given.
    pub judge: Option<Judge>,
    /// The name of the model that judged.
    pub model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReviewView {
    #[schema(value_type = Uuid)]
    pub id: ReviewId,
    pub deliverable: String,
    /// Always `loose`.
    pub class: Class,
    pub outcome: Claim,
    pub comment: Option<String>,
    pub reviewer: String,
    pub judge: Judge,
    pub model: Option<String>,
    pub recorded_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportedVerdictView {
    /// As the importer attests it.
    pub class: Class,
    pub outcome: Claim,
    pub judge: Option<String>,
    pub judged_at: Option<DateTime<Utc>>,
    pub comment: Option<String>,
    pub attested_by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewExclusion {
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExclusionView {
    pub deliverable: String,
    pub reason: String,
    pub excluded_by: String,
}

/// A later word on a trial: a `comment`, a diagnosis, or any field of a record.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct NewAnnotation(pub Map<String, Value>);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AnnotationView {
    #[schema(value_type = Uuid)]
    pub id: AnnotationId,
    #[schema(value_type = Uuid)]
    pub trial: TrialId,
    pub author: String,
    #[schema(value_type = Object)]
    pub fields: Map<String, Value>,
    pub recorded_at: DateTime<Utc>,
}

impl AnnotationView {
    pub const SHOWN_ON_TRIAL: usize = 20;
}
