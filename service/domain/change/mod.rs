//! A change to an enrolled repository, and the rules by which it is checked.

mod changed_lines;
mod diff;
mod inline_tests;
mod layout;
pub mod probes;
mod report;
pub mod rule;
pub mod survey;
mod test_source;

use serde::{Deserialize, Serialize};

pub use self::{
    diff::Diff,
    inline_tests::original_file,
    layout::{Layout, Split, is_prose},
    report::{ChangeReport, ChangedExpectation, ExpectationChange, FailedTest, LineCoverage},
};
use super::{
    digest::Digest,
    submission::{FileEdits, Rejection, changes_of},
    task::{Manifest, Task, resolve, without_caches},
    tree::{Tree, TreeLimit},
};

const TASK_PREFIX: &str = "repo:";

/// Whose work a check is of, and between which commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Change {
    pub repo: String,
    /// Who did the work. The trial's `principal` is who sent it.
    pub agent: String,
    pub base: String,
    /// Absent for a working tree.
    pub head: Option<String>,
    /// The agent sent it itself, so it vouches for nothing.
    pub own: bool,
    /// No other change of this agent's had been checked against this base.
    pub first_attempt: bool,
}

/// What a check stores and hashes. Two commits with the same files on the same base's files give the same bytes.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub repo: String,
    /// The listing of the base's files.
    pub base: Digest,
    pub files: FileEdits,
}

impl Submission {
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a submission is plain data")
    }

    pub fn read(stored: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(stored)
    }

    pub fn head(self, enrolment: &Task, base: &Tree, limit: TreeLimit) -> Result<Tree, Rejection> {
        let mut head = base.clone();
        head.apply(&changes_of(self.files).map_err(Rejection::invalid)?);
        resolve::accept(&enrolment.with_workspace(base.clone()), &base.changes_to(&without_caches(head)), &[], limit)
    }
}

/// The id of the task that stands for a repository.
pub fn task_of(repo: &str) -> String {
    format!("{TASK_PREFIX}{repo}")
}

pub fn repo_of(manifest: &Manifest) -> Option<&str> {
    manifest.repository.as_ref().and(manifest.id.strip_prefix(TASK_PREFIX)).filter(|name| !name.is_empty())
}
