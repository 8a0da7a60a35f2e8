//! Checking what a harness recorded, and showing what was said of a trial later.

use std::collections::HashMap;

use serde_json::{Map, Value};
use uuid::Uuid;

use super::{
    App, Caller, Error, Result,
    submit::check_record,
    wire::{AnnotationView, TrialView},
};
use crate::domain::{causes, record::Record};

/// The fields as they are stored. `prefix` is where they stand in the request, and `own_causes` an experiment's list.
pub(super) fn checked(fields: Map<String, Value>, prefix: &str, own_causes: &[String]) -> Result<Map<String, Value>> {
    check_record(&fields)?;
    Record::read(&fields)
        .and_then(|record| causes::check(&record, own_causes))
        .map_err(|error| Error::invalid(&format!("{prefix}{}", error.field), error.to_string()))?;
    Ok(Record::with_first_names(fields))
}

impl App {
    /// An agent gets only those that it wrote: the others may describe hidden tests or a held-out result.
    pub(super) async fn add_annotations(&self, caller: &Caller, trials: &mut [TrialView]) -> Result<()> {
        let (ids, author): (Vec<Uuid>, _) =
            (trials.iter().map(|trial| trial.id).collect(), caller.is_agent().then(|| caller.name()));
        let mut by_trial: HashMap<Uuid, Vec<AnnotationView>> = HashMap::new();
        for annotation in self.store.latest_annotations(&ids, author, AnnotationView::SHOWN_ON_TRIAL as i64).await? {
            by_trial.entry(annotation.trial).or_default().push(annotation.into());
        }
        trials.iter_mut().for_each(|trial| trial.annotations = by_trial.remove(&trial.id).unwrap_or_default());
        Ok(())
    }
}
