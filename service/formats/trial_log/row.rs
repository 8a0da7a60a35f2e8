//! One row of a log, whose cells are already under their fields' names.

use std::{collections::BTreeMap, str::FromStr};

use chrono::DateTime;
use serde_json::Value;

use super::columns::Cells;
use crate::{
    domain::{
        experiment::Observation,
        submission::{
            record::{Record, RecordError},
            record_values::{FieldValue, Reading},
        },
        text::clip,
        verdict::{Claim, Outcome, Reason, TrialState},
    },
    formats::csv::column_name,
};

pub(super) struct Read {
    pub trial: Observation,
    pub is_revoked: bool,
    /// It has no result, and is not waiting for one.
    pub is_blank: bool,
}

pub(super) fn read(mut fields: Cells) -> Result<Read, RecordError> {
    let (passed, waits) = (fields.remove("passed").unwrap_or_default(), is_waiting(&fields));
    let (outcome, reason) = result(&passed, &fields)?;
    let mut record = Record::read_as(&fields, Reading::Loose)?;
    let rest = std::mem::take(&mut record.other);
    let name = |field: &str, name: &Option<String>| {
        let name = name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        name.map(str::to_owned)
            .ok_or_else(|| RecordError { field: field.to_owned(), problem: "has no value".to_owned() })
    };
    let (task, arm) = (name("task_id", &record.task_id)?, name("arm", &record.arm)?);
    record.passed = outcome.filter(|outcome| *outcome != Outcome::Error).map(|outcome| outcome == Outcome::Pass);
    let annotations = rest.get("annotations").and_then(Value::as_array).into_iter().flatten();
    annotations.filter_map(|annotation| annotation["fields"].as_object()).for_each(|fields| record.diagnose(fields));
    // These names are common enough to mean something else, so a value that does not fit is unknown.
    let truth = |field: &str| bool::read(rest.get(field)?, Reading::Loose);
    let trial = Observation {
        trial: record.trial_id.clone(),
        task,
        arm,
        phase: record.phase.clone(),
        labels: BTreeMap::new(),
        outcome,
        reason,
        class: word(rest.get("class")),
        claim: truth("claim").map(|passed| if passed { Claim::Pass } else { Claim::Fail }),
        edited: truth("edited"),
        verifier_hash: record.verifier_hash.clone(),
        at: rest.get("submitted_at").and_then(|at| DateTime::read(at, Reading::Loose)),
        record,
    };
    Ok(Read { trial, is_revoked: truth("revoked") == Some(true), is_blank: outcome.is_none() && !waits })
}

fn word<T: FromStr>(value: Option<&Value>) -> Option<T> {
    let word = column_name(value?.as_str()?);
    (if word == "timed_out" || word == "time_out" { "timeout" } else { &word }).parse().ok()
}

fn is_waiting(fields: &Cells) -> bool {
    word(fields.get("state")).is_some_and(|state: TrialState| state != TrialState::Done)
}

/// `passed` decides. `outcome` and `reason` tell an error from a failure, and give the result that it lacks.
fn result(passed: &Value, fields: &Cells) -> Result<(Option<Outcome>, Option<Reason>), RecordError> {
    let places = [Some(passed), fields.get("outcome"), fields.get("reason")];
    let reason: Option<Reason> = places.into_iter().find_map(word);
    let is_error = places.into_iter().any(|place| word(place) == Some(Outcome::Error));
    let unsolved = if is_error { Some(Outcome::Error) } else { reason.map(|reason| Outcome::of(Some(reason))) };
    let is_word = word::<Reason>(Some(passed)).is_some() || word(Some(passed)) == Some(Outcome::Error);
    let problem = |_| {
        format!(
            "must be true, false, 1, 0, yes, no, pass, fail, timeout or error, not {}",
            clip(&passed.to_string(), 60)
        )
    };
    let known = if is_word { Ok(None) } else { bool::known(passed, Reading::Loose).map_err(problem) };
    Ok(match known.map_err(|problem| RecordError { field: "passed".to_owned(), problem })? {
        Some(true) => (Some(Outcome::Pass), None),
        Some(false) => (unsolved.or(Some(Outcome::Fail)), reason),
        None => (unsolved, reason),
    })
}
