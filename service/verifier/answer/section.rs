//! `[answer]` in `task.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::task::Match;

/// The rule for all items, and `[answer.items.NAME]` for one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswerSection {
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
    pub items: BTreeMap<String, AnswerRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswerRule {
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
}
