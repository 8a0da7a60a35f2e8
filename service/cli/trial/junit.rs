//! Trials as JUnit test cases. Only what the server's list shows the caller is used.

use super::filter::design;
use crate::{
    app::wire::TrialView,
    domain::verdict::Outcome,
    formats::junit_report::{Case, Mark},
};

pub fn case(trial: &TrialView) -> Case {
    let mut properties = vec![
        ("trial_id".to_owned(), trial.id.to_string()),
        ("task_version".to_owned(), trial.version.to_string()),
        ("submitted_at".to_owned(), trial.submitted_at.to_rfc3339()),
    ];
    let verdict = trial.verdict.as_ref();
    let known = [
        ("class", verdict.map(|verdict| verdict.class.to_string())),
        ("isolation", verdict.map(|verdict| verdict.isolation.to_string())),
        ("deliverable", trial.deliverable.clone()),
        ("experiment", design(trial, "experiment")),
        ("arm", design(trial, "arm")),
    ];
    properties.extend(known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    properties.extend(trial.labels.iter().map(|(name, value)| (format!("label.{name}"), value.clone())));
    Case {
        suite: trial.task.clone(),
        name: format!("{}, attempt {}", trial.principal, trial.attempt),
        mark: mark(trial),
        detail: verdict.and_then(|verdict| verdict.detail.clone()).unwrap_or_default(),
        properties,
    }
}

/// JUnit takes a case with no mark for a pass, so every trial but a standing pass has one.
fn mark(trial: &TrialView) -> Mark {
    let Some(verdict) = &trial.verdict else { return Mark::Skipped(format!("no verdict: {}", trial.state)) };
    let reason = verdict.reason.map(|reason| reason.to_string()).unwrap_or_default();
    match verdict.outcome {
        Outcome::Error => Mark::Error { message: format!("{reason}: not scored"), kind: reason },
        _ if trial.revoked => Mark::Skipped(format!("version {} is revoked", trial.version)),
        Outcome::Fail if verdict.counts_withheld => Mark::Failure { message: reason.clone(), kind: reason },
        Outcome::Fail => {
            let message = format!("{reason}: {} of {} required tests passed", verdict.passed, verdict.required);
            Mark::Failure { message, kind: reason }
        }
        Outcome::Pass => Mark::Passed,
    }
}
