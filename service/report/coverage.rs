//! Of the work that agents closed, how much somebody else checked, and how.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rate::Rate;
pub use crate::store::Grouping;
use crate::{
    domain::ledger::{Count, Counts},
    store::{self, Selection, Store},
};

/// Counts, and their rates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    #[serde(flatten)]
    pub counts: Counts,
    pub rates: Rates,
}

/// Shares of the eligible deliverables, but for the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rates {
    pub strict: Rate,
    pub loose: Rate,
    pub self_only: Rate,
    pub unverified: Rate,
    /// Strict or loose.
    pub checked: Rate,
    /// The share of the strict that passed.
    pub strict_pass: Rate,
}

impl From<Counts> for Tally {
    fn from(counts: Counts) -> Self {
        let share = |count| Rate::of(count, counts.eligible);
        let rates = Rates {
            strict: share(counts.strict),
            loose: share(counts.loose),
            self_only: share(counts.self_only),
            unverified: share(counts.unverified),
            checked: share(counts.checked),
            strict_pass: Rate::of(counts.strict_pass, counts.strict),
        };
        Self { counts, rates }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    /// The agent, kind, repository, label value or week; `null` for those that have none.
    pub key: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Add `&count=NAME` to list the deliverables behind one of this group's counts.
    pub deliverables: String,
}

/// Half-open: `from` is inside and `to` is not. `null` is no bound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Window {
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub window: Window,
    /// Facts recorded later are left out. Asking again with it gives the same answer.
    pub as_of: DateTime<Utc>,
    /// The last ledger entry that is counted.
    pub ledger_seq: i64,
    pub time_zone: String,
    pub filters: BTreeMap<String, String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Add `&count=NAME` to list the deliverables behind a count.
    pub deliverables: String,
    pub group_by: Option<String>,
    /// Those with a closed deliverable, by key.
    pub groups: Vec<Group>,
    pub definitions: BTreeMap<String, String>,
}

pub(crate) async fn coverage(
    store: &Store,
    selection: &Selection,
    grouping: Option<&Grouping>,
    zone: Tz,
) -> store::Result<Coverage> {
    let counted = store.count(selection, grouping, zone).await?;
    let total = Counts::from_fn(|count| counted.iter().map(|(_, counts)| counts.get(count)).sum());
    let groups = counted.into_iter().filter_map(|(key, counts)| {
        let deliverables = link(&grouping?.narrow(selection, key.as_deref(), zone));
        Some(Group { key, tally: counts.into(), deliverables })
    });
    Ok(Coverage {
        window: Window { from: selection.from, to: selection.to },
        as_of: selection.moment.at,
        ledger_seq: selection.moment.seq,
        time_zone: zone.to_string(),
        filters: selection.filters().into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        tally: total.into(),
        deliverables: link(selection),
        group_by: grouping.map(ToString::to_string),
        groups: groups.collect(),
        definitions: definitions(),
    })
}

pub fn definitions() -> BTreeMap<String, String> {
    let interval =
        ("interval".to_owned(), "The 95% Wilson score interval. A rate over nothing is undefined.".to_owned());
    Count::ALL.iter().map(|count| (count.to_string(), count.definition().to_owned())).chain([interval]).collect()
}

/// The route that lists a selection's deliverables.
pub fn link(selection: &Selection) -> String {
    let time = |at: DateTime<Utc>| at.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true);
    let bounds =
        [("from", selection.from), ("to", selection.to)].into_iter().filter_map(|(name, at)| Some((name, time(at?))));
    let pairs: Vec<_> =
        [("as_of", selection.moment.seq.to_string())].into_iter().chain(bounds).chain(selection.filters()).collect();
    format!("/v1/deliverables?{}", serde_urlencoded::to_string(pairs).unwrap_or_default())
}
