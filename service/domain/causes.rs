//! Why a trial failed, in words that can be counted.

use super::{
    submission::record::{Record, RecordError},
    text::{clip, nearest, some_of},
};

/// Where learning from a lesson broke down.
pub const LEARNING: [(&str, &str); 12] = [
    ("F01", "lesson not encoded"),
    ("F02", "retrieval not triggered"),
    ("F03", "retrieval wrong"),
    ("F04", "surface matching"),
    ("F05", "missing causal abstraction"),
    ("F06", "negative transfer"),
    ("F07", "stale provenance"),
    ("F08", "execution failure"),
    ("F09", "verification failure"),
    ("F10", "evaluation leakage"),
    ("F11", "compute confound"),
    ("F12", "registry drift"),
];

/// Where the work on a task broke down.
pub const PROCESS: [&str; 12] = [
    "no_reproducer",
    "summary_over_artifact",
    "wrong_root_cause",
    "premature_patch",
    "constraint_missed",
    "reuse_opportunity_missed",
    "verification_skipped",
    "regression_introduced",
    "tool_invocation_failure",
    "budget_exhausted",
    "task_out_of_distribution",
    "verifier_or_benchmark_fault",
];

/// What a code such as `F03` stands for.
pub fn meaning(code: &str) -> Option<&'static str> {
    LEARNING.iter().find(|(known, _)| *known == code).map(|(_, meaning)| *meaning)
}

/// Every cause must be on a built-in list, or among an experiment's `own`.
pub fn check(record: &Record, own: &[String]) -> Result<(), RecordError> {
    let known = || own.iter().map(String::as_str).chain(LEARNING.map(|(code, _)| code)).chain(PROCESS);
    let primary = record.primary_failure.iter().map(|cause| ("primary_failure", cause));
    let secondary = record.secondary_failures.iter().flatten().map(|cause| ("secondary_failures", cause));
    let Some((field, cause)) = primary.chain(secondary).find(|(_, cause)| !known().any(|known| known == *cause)) else {
        return Ok(());
    };
    let cure = match nearest(cause, known()) {
        Some(meant) if meaning(meant).is_none() => format!("did you mean `{meant}`?"),
        _ if own.is_empty() => format!("use F01 to F12, or one of {}", PROCESS.join(", ")),
        _ => format!("use a built-in one, or one of {}", some_of(own)),
    };
    Err(RecordError {
        field: field.to_owned(),
        problem: format!("names the unknown cause {:?}; {cure}", clip(cause, 60)),
    })
}
