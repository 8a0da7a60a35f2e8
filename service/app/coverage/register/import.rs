//! Importing an older ledger. It is permanent, so every bad row is named at once and a dry run takes the same path.

use std::collections::BTreeMap;

use super::{Candidate, checked, find_new};
use crate::{
    app::{
        App, Caller, Error, Fault, Result,
        error::{check_name, check_text},
        wire::{ImportOptions, NewDeliverable, Registered},
    },
    domain::{Digest, Role, verdict::Class},
    importers::ledger::{self, Entry, OldLedger, Place},
    store::{Exclusion, ImportedVerdict},
};

/// Further bad rows are named without their causes.
const MAX_EXPLAINED_ROWS: usize = 1000;

impl App {
    /// Imports a CSV or JSON file of work that was closed and judged elsewhere.
    pub async fn import_ledger(&self, caller: &Caller, file: Vec<u8>, options: ImportOptions) -> Result<Registered> {
        caller.require(&[Role::Reviewer])?;
        let is_dry_run = options.dry_run == Some(true);
        let (options, limit) = (self.reading_options(options)?, self.settings.body_limit());
        let ledger = tokio::task::spawn_blocking(move || ledger::read(&file, limit, &options));
        let ledger = ledger.await?.map_err(|cause| Fault::Invalid.because(cause))?;
        let summary = if is_dry_run { ledger.summary() } else { Vec::new() };
        let OldLedger { entries, bad_rows, mut notes } = ledger;
        notes.extend(summary);
        if entries.is_empty() && bad_rows.is_empty() {
            return Err(Fault::Invalid.because("the file holds no rows"));
        }

        let mut bad: Vec<_> = bad_rows.into_iter().map(|(place, why)| (place, Fault::Invalid.because(why))).collect();
        let (mut candidates, mut verdicts, mut exclusions) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            let place = entry.place;
            match facts(caller, entry) {
                Ok((candidate, verdict, exclusion)) => {
                    candidates.push(candidate);
                    verdicts.extend(verdict);
                    exclusions.extend(exclusion);
                }
                Err(error) => bad.push((place, error)),
            }
        }
        let mut registration = self.store.registration().await?;
        let (new, already_registered) = find_new(&mut registration, candidates, &mut bad).await?;
        if let Some(refusal) = refusal(bad) {
            return Err(refusal);
        }
        registration.add_deliverables(&new).await?;
        let verdicts = registration.add_verdicts(verdicts).await?;
        let exclusions = registration.add_exclusions(exclusions).await?;
        if !is_dry_run {
            registration.commit().await?;
        }
        Ok(Registered { deliverables: new.len(), already_registered, verdicts, exclusions, notes })
    }

    fn reading_options(&self, options: ImportOptions) -> Result<ledger::Options> {
        let zone = options.time_zone.map(|name| name.parse()).transpose();
        let zone = zone.map_err(|_| Error::invalid("time_zone", "give a zone's name, such as Europe/Berlin"))?;
        let columns = options.columns.map(|json| serde_json::from_str::<BTreeMap<String, String>>(&json)).transpose();
        let example = r#"give a JSON object of fields and their columns, such as {"agent": "Author"}"#;
        Ok(ledger::Options {
            zone: zone.unwrap_or(self.settings.time_zone),
            date_order: options.date_order,
            columns: columns.map_err(|_| Error::invalid("columns", example))?.unwrap_or_default(),
            class: options.class,
        })
    }
}

/// One error for all the bad rows, with the status of the first.
fn refusal(mut bad: Vec<(Place, Error)>) -> Option<Error> {
    bad.sort_by_key(|(place, _)| *place);
    let first = bad.first()?.1.clone();
    let (explained, rest) = bad.split_at(bad.len().min(MAX_EXPLAINED_ROWS));
    let mut lines: Vec<_> = explained.iter().map(|(place, error)| format!("{place}: {}", error.detail)).collect();
    if bad.len() > 1 {
        lines.insert(0, format!("{} rows are bad, so nothing is imported", bad.len()));
    }
    let number = |(Place::Line(number) | Place::Item(number), _): &(Place, Error)| *number;
    let runs = rest.chunk_by(|row, next| number(row) + 1 == number(next)).map(|run| match run {
        [first, .., last] => format!("{} to {}", first.0, number(last)),
        _ => run[0].0.to_string(),
    });
    if !rest.is_empty() {
        lines.push(format!("and also {}", runs.collect::<Vec<_>>().join(", ")));
    }
    Some(Error { detail: lines.join("\n"), ..first })
}

fn facts(caller: &Caller, entry: Entry) -> Result<(Candidate<Place>, Option<ImportedVerdict>, Option<Exclusion>)> {
    let (verdict, exclusion) = (attested(caller, &entry)?, excluded(caller, &entry)?);
    let Entry { place, key, agent, kind, claim, submission_hash, labels, closed_at, .. } = entry;
    let new =
        NewDeliverable { key, agent: Some(agent), kind, claim, submission_hash, labels: Some(labels), closed_at: None };
    Ok((Candidate { deliverable: checked(caller, new, closed_at)?, place, closed_now: false }, verdict, exclusion))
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
