//! Which deliverables a question is about, and how its answer is grouped.

use std::{collections::BTreeMap, fmt, str::FromStr};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use crate::{
    domain::{InvalidInput, ledger::Week},
    store::Moment,
};

#[derive(Clone, Debug)]
pub struct Selection {
    pub moment: Moment,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    pub key: Option<String>,
    pub agent: Option<String>,
    pub kind: Option<String>,
    pub repo: Option<String>,
    /// The value that each label must have, or `None` for one that must be absent.
    pub labels: BTreeMap<String, Option<String>>,
}

impl Selection {
    /// The `repo` of the deliverables that no check registered.
    pub const NO_REPO: &str = "(none)";

    /// Every deliverable known at the moment.
    pub fn all(moment: Moment) -> Self {
        Self { moment, from: None, to: None, key: None, agent: None, kind: None, repo: None, labels: BTreeMap::new() }
    }

    /// Those of this selection that were closed in `[from, to)`.
    pub fn within(self, (from, to): (DateTime<Utc>, DateTime<Utc>)) -> Self {
        Self { from: self.from.max(Some(from)), to: Some(self.to.map_or(to, |own| own.min(to))), ..self }
    }

    /// The filters as query parameters.
    pub fn filters(&self) -> Vec<(&'static str, String)> {
        let labels = (!self.labels.is_empty()).then(|| serde_json::json!(self.labels).to_string());
        let filters = [
            ("agent", self.agent.clone()),
            ("kind", self.kind.clone()),
            ("repo", self.repo.clone()),
            ("label", labels),
        ];
        filters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    Agent,
    Kind,
    Repo,
    Week,
    Label(String),
}

impl Grouping {
    /// The part of a selection that is in one group.
    pub fn narrow(&self, selection: &Selection, key: Option<&str>, zone: Tz) -> Selection {
        let (mut part, value) = (selection.clone(), key.map(str::to_owned));
        match self {
            Self::Agent => part.agent = value,
            Self::Kind => part.kind = value,
            Self::Repo => part.repo = value.or(Some(Selection::NO_REPO.to_owned())),
            Self::Label(name) => drop(part.labels.insert(name.clone(), value)),
            Self::Week => {
                if let Some(week) = key.and_then(|key| key.parse::<Week>().ok()) {
                    part = part.within(week.bounds(zone));
                }
            }
        }
        part
    }
}

impl FromStr for Grouping {
    type Err = InvalidInput;

    fn from_str(text: &str) -> Result<Self, InvalidInput> {
        match (text, text.strip_prefix("label").and_then(|rest| rest.strip_prefix([':', '.']))) {
            ("agent", _) => Ok(Self::Agent),
            ("kind", _) => Ok(Self::Kind),
            ("repo" | "repository", _) => Ok(Self::Repo),
            ("week", _) => Ok(Self::Week),
            (_, Some(name)) if !name.is_empty() => Ok(Self::Label(name.to_owned())),
            _ => Err("group by agent, kind, repo, week or label:NAME".into()),
        }
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent => f.write_str("agent"),
            Self::Kind => f.write_str("kind"),
            Self::Repo => f.write_str("repo"),
            Self::Week => f.write_str("week"),
            Self::Label(name) => write!(f, "label:{name}"),
        }
    }
}
