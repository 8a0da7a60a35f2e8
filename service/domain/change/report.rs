//! What a check found. All of it comes from tests that the change's agent can read, but for `hidden_tests`.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{text::clip, verdict::Claim, words};

pub(super) const MAX_ITEMS: usize = 200;
const MAX_BUILD_ERRORS: usize = 10;

/// Each list holds at most 200 items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangeReport {
    /// The tests that fail because of the change.
    pub failures: Vec<FailedTest>,
    /// The tool's words on what no longer builds.
    pub build_errors: Vec<String>,
    /// The base's tests that the change no longer satisfies as they were.
    pub changed_expectations: Vec<ChangedExpectation>,
    /// The tests that were red or flaky at the base. They blame nobody.
    pub unsteady_at_base: Vec<String>,
    /// The tests that the change adds or edits, and that fail at the base and pass at the head: its own evidence.
    pub evidence: Vec<String>,
    /// Absent if there are none, or if the check had failed before their turn.
    pub hidden_tests: Option<Claim>,
    /// Absent if the change's own suite fails.
    pub lines: Option<LineCoverage>,
}

impl ChangeReport {
    /// It is kept for good, so a change must not be able to make it large.
    pub fn shortened(mut self) -> Self {
        self.failures.truncate(MAX_ITEMS);
        self.build_errors.truncate(MAX_BUILD_ERRORS);
        self.changed_expectations.truncate(MAX_ITEMS);
        self.unsteady_at_base.truncate(MAX_ITEMS);
        self.evidence.truncate(MAX_ITEMS);
        let ids = self.failures.iter_mut().map(|test| &mut test.id).chain(&mut self.evidence);
        let messages = self.changed_expectations.iter_mut().filter_map(|test| test.message.as_mut());
        ids.chain(messages).for_each(|text| *text = clip(text, 1000));
        self.build_errors.iter_mut().for_each(|text| *text = clip(text, 8000));
        self
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FailedTest {
    pub id: String,
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangedExpectation {
    pub id: String,
    pub how: ExpectationChange,
    /// The file that defines the test at the base.
    pub file: Option<String>,
    pub message: Option<String>,
}

words! {
    ExpectationChange {
        /// It fails in the base's form.
        Fails = "fails",
        /// It is deleted or deselected.
        Gone = "gone",
        Skipped = "skipped",
        LostAssertions = "lost_assertions",
    }
}

/// Counts lines of code outside the tests. A deletion is one line, and in Rust a function's lines run together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LineCoverage {
    pub changed: usize,
    /// By the base's tests. For authors and reviewers, by the hidden tests too.
    pub run: usize,
    /// By the tests that the change adds or edits.
    pub run_by_own_tests: usize,
    /// The changed lines that are not among `run`, numbered as at the head.
    pub not_run: Vec<LineRange>,
    /// The change is to nothing but dependencies and build files.
    pub reached_by_build: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LineRange {
    pub file: String,
    pub first: u32,
    pub last: u32,
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, first, last } = self;
        if first == last { write!(f, "{file}:{first}") } else { write!(f, "{file}:{first}-{last}") }
    }
}
