//! What a harness observed of a trial. A missing value is unknown, never zero.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};

pub use super::record_values::{Distance, Driver};
use super::record_values::{FieldValue, Reading};
use crate::domain::error::InvalidInput;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` {problem}")]
pub struct RecordError {
    /// As the record spells it.
    pub field: String,
    pub problem: String,
}

macro_rules! record {
    ($($(#[$meta:meta])* $field:ident $(| $alias:ident)*: $kind:ty),+ $(,)?) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Record {
            $($(#[$meta])* pub $field: Option<$kind>,)+
            /// Fields that Proctor gives no meaning to.
            pub other: Map<String, Value>,
        }

        impl Record {
            /// The names of each field. The first is the one that is stored.
            pub const NAMES: &[&[&str]] = &[$(&[stringify!($field) $(, stringify!($alias))*]),+];

            fn take(&mut self, name: &str, value: &Value, reading: Reading) -> Result<(), InvalidInput> {
                match name {
                    $(stringify!($field) $(| stringify!($alias))* => fill(&mut self.$field, value, reading),)+
                    _ => {
                        self.other.insert(name.to_owned(), value.clone());
                        Ok(())
                    }
                }
            }
        }
    };
}

record! {
    suite: String,
    trial_id: String,
    task_id: String,
    family_id | family: String,
    arm: String,
    phase: String,
    batch: String,
    novelty_distance: Distance,
    seed: String,
    case_hash: String,
    driver: Driver,

    lesson_id: String,
    lesson_visible: bool,
    lesson_available_at: DateTime<Utc>,
    retrieved_source_ids: Vec<String>,
    false_transfer: bool,

    capability_lookup_eligible: bool,
    capability_lookup_fired: bool,
    tool_opportunity: Vec<String>,
    tools_used: Vec<String>,

    scores: BTreeMap<String, f64>,
    persistent_bytes_before: u64,
    persistent_bytes_after: u64,
    raw_trace_bytes: u64,

    intervention_fired: bool,
    reproducer_run: bool,
    root_cause_correct: bool,
    constraint_violation: bool,
    action_count: u64,
    best_known_action_count: u64,

    tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd | api_cost_usd: f64,
    elapsed_seconds: f64,
    model_calls: u64,

    prompt_hash: String,
    repository_commit: String,
    task_version: String,
    agent_version: String,
    verifier_hash: String,
    verifier_version: String,
    arm_assignment: String,
    model: String,
    model_settings: Value,
    trace_uri: String,

    primary_failure | failure_class: String,
    secondary_failures: Vec<String>,

    /// Only for logs graded elsewhere: it never overrides a verdict.
    passed | hidden_success: bool,
    verdict_origin: String,
    verdict_author_outside_write_set: bool,
}

const MAX_SECONDARY_CAUSES: usize = 2;

impl Record {
    /// The names of the fields that `diagnose` reads.
    pub const DIAGNOSIS: &[&str] = &[
        "primary_failure",
        "failure_class",
        "secondary_failures",
        "root_cause_correct",
        "false_transfer",
        "constraint_violation",
    ];

    /// Reads JSON whose values have their own types. Whether a cause is on a list is `causes::check`'s question.
    pub fn read(fields: &Map<String, Value>) -> Result<Self, RecordError> {
        Self::read_as(fields, Reading::Typed)
    }

    pub fn read_as(fields: &Map<String, Value>, reading: Reading) -> Result<Self, RecordError> {
        let mut record = Self::default();
        for (field, value) in fields {
            record
                .take(field, value, reading)
                .map_err(|problem| RecordError { field: field.clone(), problem: problem.into() })?;
        }
        if record.secondary_failures.as_ref().is_some_and(|causes| causes.len() > MAX_SECONDARY_CAUSES) {
            let problem = "holds more than two causes; keep the two that mattered most".to_owned();
            return Err(RecordError { field: "secondary_failures".to_owned(), problem });
        }
        Ok(record)
    }

    /// Never fails: a bad value, such as one stored before records were checked, is unknown.
    pub fn read_stored(fields: &Map<String, Value>) -> Self {
        let mut record = Self::default();
        for (field, value) in fields {
            record.take(field, value, Reading::Loose).ok();
        }
        record
    }

    /// The same fields, each under its first name.
    pub fn with_first_names(fields: Map<String, Value>) -> Map<String, Value> {
        let mut named = Map::new();
        for (name, value) in fields {
            let slot = named.entry(Self::first_name(&name).map_or(name, str::to_owned)).or_insert(Value::Null);
            if slot.is_null() {
                *slot = value;
            }
        }
        named
    }

    pub fn first_name(name: &str) -> Option<&'static str> {
        Self::NAMES.iter().find(|names| names.contains(&name)).map(|names| names[0])
    }

    /// Takes an annotation's diagnosis. Its other fields change nothing, or an agent could revise its cost.
    pub fn diagnose(&mut self, annotation: &Map<String, Value>) {
        let later = Self::read_stored(annotation);
        if later.primary_failure.is_some() {
            (self.primary_failure, self.secondary_failures) = (later.primary_failure, None);
        }
        self.secondary_failures = later.secondary_failures.or(self.secondary_failures.take());
        self.root_cause_correct = later.root_cause_correct.or(self.root_cause_correct);
        self.false_transfer = later.false_transfer.or(self.false_transfer);
        self.constraint_violation = later.constraint_violation.or(self.constraint_violation);
    }

    /// `tokens`, or else input plus output when both are known.
    pub fn total_tokens(&self) -> Option<u64> {
        self.tokens.or_else(|| Some(self.input_tokens?.saturating_add(self.output_tokens?)))
    }
}

fn fill<T: FieldValue + PartialEq>(slot: &mut Option<T>, value: &Value, reading: Reading) -> Result<(), InvalidInput> {
    match T::known(value, reading)? {
        Some(value) if slot.as_ref().is_some_and(|held| *held != value) => {
            return Err("disagrees with the same field under its other name; give one of them".into());
        }
        Some(value) => *slot = Some(value),
        None => {}
    }
    Ok(())
}
