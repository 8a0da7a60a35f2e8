//! Registering deliverables, one by one or from an older log. A request is recorded whole or not at all.

use std::collections::hash_map::Entry as Slot;

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    App, Caller, Error, Fault, Result,
    error::{check_name, check_text},
    submit::check_labels,
    wire::{ImportOptions, NewDeliverable, Registered},
};
use crate::{
    domain::{digest::Digest, role::Role, time, verdict::Class},
    formats::old_ledger::{self, Entry},
    store::{Deliverable, Exclusion, ImportedVerdict, Registration},
};

/// How far an agent's clock may be from the database's for its `closed_at` to mean now.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

/// A deliverable on its way in.
struct Candidate {
    /// Names it in an error: a line, or a place in a list.
    place: String,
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
        let candidates = candidates.collect::<Result<Vec<_>>>()?;
        let mut registration = self.store.registration().await?;
        let registered = add(&mut registration, candidates).await?;
        registration.commit().await?;
        Ok(registered)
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

    /// Imports a CSV or JSON Lines file of work that was closed and judged elsewhere.
    pub async fn import_ledger(&self, caller: &Caller, file: Vec<u8>, options: ImportOptions) -> Result<Registered> {
        caller.require(&[Role::Reviewer])?;
        let zone = options.time_zone.map(|name| name.parse()).transpose();
        let zone = zone.map_err(|_| Error::invalid("time_zone", "give a zone's name, such as Europe/Berlin"))?;
        let (zone, limit) = (zone.unwrap_or(self.settings.time_zone), self.settings.body_limit());
        let entries = tokio::task::spawn_blocking(move || old_ledger::read(&file, limit, zone, options.date_order));
        let entries = entries.await?.map_err(|cause| Fault::Invalid.because(cause))?;
        if entries.is_empty() {
            return Err(Fault::Invalid.because("the file holds no rows"));
        }
        let (mut candidates, mut verdicts, mut exclusions) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            let place = format!("line {}: ", entry.line);
            verdicts.extend(attested(caller, &entry).map_err(at(&place))?);
            exclusions.extend(excluded(caller, &entry).map_err(at(&place))?);
            let Entry { key, agent, kind, claim, submission_hash, labels, closed_at, .. } = entry;
            let new = NewDeliverable {
                key,
                agent: Some(agent),
                kind,
                claim,
                submission_hash,
                labels: Some(labels),
                closed_at: None,
            };
            candidates.push(Candidate {
                deliverable: checked(caller, new, closed_at).map_err(at(&place))?,
                place,
                closed_now: false,
            });
        }
        let mut registration = self.store.registration().await?;
        let mut registered = add(&mut registration, candidates).await?;
        registered.verdicts = registration.add_verdicts(verdicts).await?;
        registered.exclusions = registration.add_exclusions(exclusions).await?;
        registration.commit().await?;
        Ok(registered)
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
        seq: 0,
    })
}

/// Adds the new keys. A key may come again only with the same content, so that a retry is safe.
async fn add(registration: &mut Registration, candidates: Vec<Candidate>) -> Result<Registered> {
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
            ("labels", deliverable.labels.iter().all(|(name, value)| first.labels.get(name) == Some(value))),
        ];
        if let Some((field, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
            let detail =
                format!("{place}{} is already registered with another `{field}`; a key is used once", first.key);
            return Err(Fault::Conflict.because(detail).at("key"));
        }
    }
    registration.add_deliverables(&new).await?;
    Ok(Registered { deliverables: new.len(), already_registered, ..Registered::default() })
}

fn attested(caller: &Caller, entry: &Entry) -> Result<Option<ImportedVerdict>> {
    let Some((class, outcome)) = entry.verdict else { return Ok(None) };
    if class != Class::SelfReported {
        caller.require_other_than(&entry.agent)?;
    }
    entry.judge.as_deref().map(|judge| check_name("judge", judge)).transpose()?;
    entry.comment.as_deref().map(|comment| check_text("comment", comment)).transpose()?;
    let content = serde_json::json!([entry.key, class, outcome, entry.judge, entry.judged_at, entry.comment]);
    Ok(Some(ImportedVerdict {
        id: Digest::of(content.to_string()).to_string(),
        deliverable: entry.key.clone(),
        closed_at: entry.closed_at,
        class,
        outcome,
        judge: entry.judge.clone(),
        judged_at: entry.judged_at,
        comment: entry.comment.clone(),
        attested_by: caller.name().to_owned(),
    }))
}

fn excluded(caller: &Caller, entry: &Entry) -> Result<Option<Exclusion>> {
    let Some(reason) = entry.excluded.clone() else { return Ok(None) };
    caller.require_other_than(&entry.agent)?;
    check_text("excluded", &reason)?;
    Ok(Some(Exclusion {
        deliverable: entry.key.clone(),
        closed_at: entry.closed_at,
        reason,
        excluded_by: caller.name().to_owned(),
    }))
}
