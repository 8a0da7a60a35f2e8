//! A report's JSON. Issued reports are read back for ever, so a field is never removed and a new one needs a default.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::trials::WeeksTrials;
use crate::{
    domain::{
        ledger::{Count, Week},
        verdict::Claim,
        words,
    },
    report::coverage::{Group, Tally},
    store::{self, IssuedReport},
};

/// The most items that a list holds.
pub(super) const CAP: usize = 50;

words! {
    ReportFormat {
        Json = "json",
        Markdown = "markdown",
        Html = "html",
        Csv = "csv",
    }
}

words! {
    ReportStatus {
        /// In the ledger, and never to change.
        Issued = "issued",
        /// Computed when it was asked for.
        Provisional = "provisional",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WeeklyReport {
    /// One sentence that can be quoted alone.
    pub summary: String,
    pub week: Week,
    pub status: ReportStatus,
    /// Such as why the report is provisional.
    pub notices: Vec<String>,
    pub time_zone: String,
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// Every figure is as of this moment, at which `ledger_seq` was the last entry.
    pub as_of: DateTime<Utc>,
    pub ledger_seq: i64,
    pub coverage: Tally,
    /// Add `&count=NAME` to list the deliverables behind a count.
    pub deliverables: String,
    /// What late facts have changed in earlier reports, since the report before this one.
    pub corrections: Vec<Correction>,
    /// Eight weeks, ending with this one.
    pub trend: Vec<TrendWeek>,
    pub by_agent: Capped<Group>,
    pub by_kind: Capped<Group>,
    /// Absent if no check registered any of the deliverables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_repo: Option<Capped<Group>>,
    /// Older reports lack this and the next two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tampering: Option<Capped<Listed>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_tests: Option<Capped<Listed>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_review: Option<Capped<Listed>>,
    pub contradicted: Capped<Listed>,
    pub exclusions: Capped<Listed>,
    pub tree_differs: Capped<Listed>,
    pub revoked: Capped<Listed>,
    pub trials: WeeksTrials,
    pub definitions: BTreeMap<String, String>,
}

impl WeeklyReport {
    pub fn read(issued: &IssuedReport) -> store::Result<Self> {
        serde_json::from_str(&issued.report).map_err(store::damaged)
    }

    /// Whether the report has this count. One that was issued before the count existed only seems to say zero.
    pub(super) fn states(&self, count: Count) -> bool {
        self.definitions.contains_key(count.as_str())
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a report has only text keys")
    }
}

/// The start of a list.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Capped<T> {
    pub total: u64,
    pub items: Vec<T>,
    /// The route that gives the whole list.
    pub all: String,
}

impl<T> Capped<T> {
    pub(super) fn of(mut items: Vec<T>, all: String) -> Self {
        let total = items.len() as u64;
        items.truncate(CAP);
        Self { total, items, all }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TrendWeek {
    pub week: Week,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A deliverable that the report names.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Listed {
    pub key: String,
    pub agent: String,
    pub kind: String,
    /// The outcome of its best verdict.
    pub outcome: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excluded_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Correction {
    pub week: Week,
    /// `was` is the figure as last stated: in that week's report, or in a correction since.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// A count of `coverage`, or a count of trials such as `trials.passed` or `trials.errors.aborted`.
    pub figure: String,
    pub was: u64,
    pub now: u64,
}
