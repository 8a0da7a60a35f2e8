//! Checking what a harness recorded, and the limits on what is said of a trial later.

use serde_json::{Map, Value};

use super::submit::check_record;
use crate::{
    app::{Caller, Error, Result, wire::AnnotationView},
    domain::{causes, submission::record::Record},
    store::AnnotationLimit,
};

/// What one principal may say of one trial.
pub(in crate::app) const QUOTA: AnnotationLimit = AnnotationLimit { count: 100, bytes: 1 << 20 };
pub(in crate::app) const SHOWN_ON_TRIAL: AnnotationLimit =
    AnnotationLimit { count: AnnotationView::SHOWN_ON_TRIAL, bytes: 512 << 10 };
pub(in crate::app) const SHOWN_IN_LIST: AnnotationLimit = AnnotationLimit { bytes: 16 << 10, ..SHOWN_ON_TRIAL };

/// The fields as they are stored. `prefix` is where they stand in the request, and `own_causes` an experiment's list.
pub(in crate::app) fn checked(
    fields: Map<String, Value>,
    prefix: &str,
    own_causes: &[String],
) -> Result<Map<String, Value>> {
    check_record(&fields)?;
    Record::read(&fields)
        .and_then(|record| causes::check(&record, own_causes))
        .map_err(|error| Error::invalid(&format!("{prefix}{}", error.field), error.to_string()))?;
    Ok(Record::with_first_names(fields))
}

/// An agent sees only the annotations that it wrote: the others may describe hidden tests or a held-out result.
pub(in crate::app) fn visible_author(caller: &Caller) -> Option<&str> {
    caller.is_agent().then(|| caller.name())
}
