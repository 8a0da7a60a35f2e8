use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FileChange;
use crate::domain::{submission::FileEdits, task::Verifier};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RepoView {
    pub name: String,
    /// The task that stands for it. Each enrolment is a version.
    pub task: String,
    pub version: i32,
    pub verifier: Verifier,
    pub enrolled_at: DateTime<Utc>,
}

/// A commit that changes can be checked against.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BaseView {
    pub commit: String,
    pub sent_by: String,
    pub sent_at: DateTime<Utc>,
}

/// A change to check.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCheck {
    pub repo: String,
    /// The full id of the merge base, which `ci` or an author has sent.
    pub base: String,
    /// The full id of the commit that is checked. Leave it out for a working tree.
    pub head: Option<String>,
    /// What differs from the base: new content by path, or `null` to delete.
    #[schema(value_type = BTreeMap<String, FileChange>)]
    pub files: FileEdits,
    /// Who did the work. An agent names only itself, and may leave this out.
    pub agent: Option<String>,
    /// Registers the work as closed now. It needs `head`.
    pub deliverable: Option<MergedWork>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergedWork {
    pub key: String,
    pub title: Option<String>,
    /// An `http` or `https` address.
    pub url: Option<String>,
    pub kind: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
}
