//! Registering deliverables, one by one or from an older log. A request is recorded whole or not at all.

mod import;

use std::collections::hash_map::Entry as Slot;

use chrono::{DateTime, TimeDelta, Utc};

use crate::{
    app::{
        App, Caller, Error, Fault, Result,
        error::check_name,
        trials::submit::check_labels,
        wire::{MergedWork, NewDeliverable, Registered},
    },
    domain::{Digest, change::Change, text::clip, time},
    store::{Deliverable, Registration},
};

/// How far an agent's clock may be from the database's for its `closed_at` to mean now.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);
const MAX_TITLE_BYTES: usize = 500;

/// A deliverable on its way in.
struct Candidate<P> {
    /// Names it in an error: a line, or a place in a list.
    place: P,
    deliverable: Deliverable,
    /// A repeat that left the time to the service is still the same deliverable.
    closed_now: bool,
}

fn at(place: &str) -> impl Fn(Error) -> Error {
    move |error| Error { detail: format!("{place}{}", error.detail), ..error }
}

impl App {
    pub async fn register(&self, caller: &Caller, list: Vec<NewDeliverable>) -> Result<Registered> {
        let (now, many) = (self.store.clock().await?, list.len() > 1);
        let candidates = list.into_iter().enumerate().map(|(index, new)| {
            let place = if many { format!("item {index}: ") } else { String::new() };
            let closed_now = caller.is_agent() || new.closed_at.is_none();
            let deliverable = self
                .closing_time(caller, new.closed_at.as_deref(), now)
                .and_then(|closed_at| checked(caller, new, closed_at));
            Ok(Candidate { deliverable: deliverable.map_err(at(&place))?, place, closed_now })
        });
        self.record(candidates.collect::<Result<_>>()?).await
    }

    /// Registers a checked change as closed now. Only checks of that very change vouch for it.
    pub(in crate::app) async fn register_merged(
        &self,
        caller: &Caller,
        work: MergedWork,
        change: &Change,
        hash: &str,
    ) -> Result<()> {
        let MergedWork { key, title, url, kind, labels } = work;
        let commit =
            change.head.clone().ok_or_else(|| Error::invalid("head", "a deliverable needs its commit: give `head`"))?;
        let title = title.filter(|title| !title.trim().is_empty()).map(|title| clip(title.trim(), MAX_TITLE_BYTES));
        let is_link = |url: &str| {
            url.len() <= 2000
                && !url.contains(char::is_control)
                && reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if url.as_deref().is_some_and(|url| !is_link(url)) {
            return Err(Error::invalid("deliverable.url", "give an http or https address of at most 2,000 bytes"));
        }
        let (agent, submission_hash) = (Some(change.agent.clone()), Some(hash.to_owned()));
        let new = NewDeliverable { key, agent, kind, closed_at: None, claim: None, submission_hash, labels };
        let plain = checked(caller, new, self.store.clock().await?)?;
        let deliverable = Deliverable { repo: Some(change.repo.clone()), commit: Some(commit), title, url, ..plain };
        self.record(vec![Candidate { place: String::new(), deliverable, closed_now: true }]).await.map(drop)
    }

    async fn record(&self, candidates: Vec<Candidate<String>>) -> Result<Registered> {
        let mut registration = self.store.registration().await?;
        let mut conflicts = Vec::new();
        let (new, already_registered) = find_new(&mut registration, candidates, &mut conflicts).await?;
        if let Some((place, error)) = conflicts.into_iter().next() {
            return Err(at(&place)(error));
        }
        registration.add_deliverables(&new).await?;
        registration.commit().await?;
        Ok(Registered { deliverables: new.len(), already_registered, ..Registered::default() })
    }

    fn closing_time(&self, caller: &Caller, given: Option<&str>, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
        let given = given.map(|text| time::parse(text, self.settings.time_zone, None)).transpose();
        match given.map_err(|cause| Error::invalid("closed_at", cause))? {
            Some(at) if !caller.is_agent() => Ok(at),
            Some(at) if (at - now).abs() > CLOCK_SKEW => {
                Err(Error::invalid("closed_at", "an agent registers its work when it closes it; leave `closed_at` out"))
            }
            _ => Ok(now),
        }
    }
}

fn checked(caller: &Caller, new: NewDeliverable, closed_at: DateTime<Utc>) -> Result<Deliverable> {
    let agent = new.agent.or_else(|| caller.is_agent().then(|| caller.name().to_owned()));
    let agent =
        agent.ok_or_else(|| Error::invalid("agent", "`agent` is missing: name the principal that did the work"))?;
    if caller.is_agent() && agent != caller.name() {
        return Err(Fault::Forbidden.because("an agent registers only its own work").at("agent"));
    }
    let (kind, labels) = (new.kind.unwrap_or_else(|| "unspecified".to_owned()), new.labels.unwrap_or_default());
    [("key", &new.key), ("agent", &agent), ("kind", &kind)]
        .into_iter()
        .try_for_each(|(field, value)| check_name(field, value))?;
    if matches!(new.key.as_str(), "." | "..") {
        return Err(Error::invalid("key", "a key cannot be . or .., which no URL can hold"));
    }
    check_labels(&labels)?;
    let hash = new.submission_hash.map(|hash| hash.trim_start_matches("sha256:").parse::<Digest>()).transpose();
    Ok(Deliverable {
        key: new.key,
        agent,
        kind,
        closed_at,
        claim: new.claim,
        submission_hash: hash.map_err(|cause| Error::invalid("submission_hash", cause))?.map(String::from),
        labels,
        registered_by: caller.name().to_owned(),
        repo: None,
        commit: None,
        title: None,
        url: None,
        seq: 0,
    })
}

/// The new deliverables, and how many were on record. A key may come again only with the same content, so that a retry
/// is safe.
async fn find_new<P>(
    registration: &mut Registration,
    candidates: Vec<Candidate<P>>,
    conflicts: &mut Vec<(P, Error)>,
) -> Result<(Vec<Deliverable>, usize)> {
    let keys: Vec<&str> = candidates.iter().map(|candidate| candidate.deliverable.key.as_str()).collect();
    let mut known = registration.on_record(&keys).await?;
    let (already_registered, mut new) = (known.len(), Vec::new());
    for Candidate { place, deliverable, closed_now } in candidates {
        let first = match known.entry(deliverable.key.clone()) {
            Slot::Occupied(first) => first.into_mut(),
            Slot::Vacant(slot) => {
                new.push(slot.insert(deliverable).clone());
                continue;
            }
        };
        let agreements = [
            ("agent", first.agent == deliverable.agent),
            ("kind", first.kind == deliverable.kind),
            ("closed_at", closed_now || first.closed_at == deliverable.closed_at),
            ("claim", deliverable.claim.is_none() || first.claim == deliverable.claim),
            (
                "submission_hash",
                deliverable.submission_hash.is_none() || first.submission_hash == deliverable.submission_hash,
            ),
            ("repo", deliverable.repo.is_none() || first.repo == deliverable.repo),
            ("labels", deliverable.labels.iter().all(|(name, value)| first.labels.get(name) == Some(value))),
        ];
        if let Some((field, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
            let detail = format!("{} is already registered with another `{field}`; a key is used once", first.key);
            conflicts.push((place, Fault::Conflict.because(detail).at("key")));
        }
    }
    Ok((new, already_registered))
}
