//! The harness's run summary, and its report on one instance.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Instance, Prediction};
use crate::domain::{
    task::logged_ids::LoggedIds,
    verdict::{Outcome, Reason},
};

/// What became of a prediction.
#[derive(Clone, Debug)]
pub enum Finding {
    /// No reason is a pass. `tests` says of each required test whether it was satisfied, if the caller may know.
    Verdict {
        reason: Option<Reason>,
        tests: Option<BTreeMap<String, bool>>,
    },
    HeldOut,
    /// Why there is no verdict.
    Not(String),
}

/// Each id is in exactly one of resolved, unresolved, empty patch, error and incomplete.
#[derive(Default, Serialize)]
pub struct Summary {
    pub total_instances: usize,
    pub submitted_instances: usize,
    pub completed_instances: usize,
    pub resolved_instances: usize,
    pub unresolved_instances: usize,
    pub infra_failure_instances: usize,
    pub ambiguous_failure_instances: usize,
    pub empty_patch_instances: usize,
    pub error_instances: usize,
    pub completed_ids: BTreeSet<String>,
    pub incomplete_ids: BTreeSet<String>,
    pub empty_patch_ids: BTreeSet<String>,
    pub submitted_ids: BTreeSet<String>,
    pub resolved_ids: BTreeSet<String>,
    pub unresolved_ids: BTreeSet<String>,
    pub infra_failure_ids: BTreeSet<String>,
    pub ambiguous_failure_ids: BTreeSet<String>,
    pub failure_reasons: BTreeMap<String, String>,
    pub error_ids: BTreeSet<String>,
    pub schema_version: u32,
}

impl Summary {
    /// `dataset` holds the ids that there could have been a prediction for.
    pub fn of<'a>(findings: &[(Prediction, Finding)], dataset: impl Iterator<Item = &'a String>) -> Self {
        let mut run = Self { schema_version: 2, ..Self::default() };
        for (prediction, finding) in findings {
            let id = &prediction.instance_id;
            let (list, why) = match finding {
                Finding::HeldOut => (&mut run.incomplete_ids, None),
                Finding::Not(cause) => (&mut run.error_ids, Some(cause.clone())),
                Finding::Verdict { reason: None, .. } => (&mut run.resolved_ids, None),
                Finding::Verdict { reason: Some(reason), .. } => match Outcome::of(Some(*reason)) {
                    Outcome::Error => (&mut run.error_ids, Some(reason.to_string())),
                    _ if prediction.patch().trim().is_empty() => (&mut run.empty_patch_ids, None),
                    _ => (&mut run.unresolved_ids, Some(reason.to_string())),
                },
            };
            list.insert(id.clone());
            run.failure_reasons.extend(why.map(|why| (id.clone(), why)));
            run.submitted_ids.insert(id.clone());
            if matches!(finding, Finding::Verdict { reason: Some(Reason::Infrastructure), .. }) {
                run.infra_failure_ids.insert(id.clone());
            }
        }
        let unpredicted: BTreeSet<_> = dataset.filter(|id| !run.submitted_ids.contains(*id)).cloned().collect();
        Self {
            total_instances: findings.len() + unpredicted.len(),
            submitted_instances: findings.len(),
            completed_instances: run.resolved_ids.len() + run.unresolved_ids.len(),
            resolved_instances: run.resolved_ids.len(),
            unresolved_instances: run.unresolved_ids.len(),
            infra_failure_instances: run.infra_failure_ids.len(),
            empty_patch_instances: run.empty_patch_ids.len(),
            error_instances: run.error_ids.len(),
            completed_ids: &run.resolved_ids | &run.unresolved_ids,
            incomplete_ids: &run.incomplete_ids | &unpredicted,
            ..run
        }
    }
}

/// The content of `report.json`. As in the harness, only a completed instance has one.
pub fn instance_report(prediction: &Prediction, finding: &Finding, instance: Option<&Instance>) -> Option<Value> {
    let Finding::Verdict { reason, tests } = finding else { return None };
    if Outcome::of(*reason) == Outcome::Error || prediction.patch().trim().is_empty() {
        return None;
    }
    let applied = *reason != Some(Reason::InvalidSubmission);
    let mut report = json!({
        "patch_is_None": false,
        "patch_exists": true,
        "patch_successfully_applied": applied,
        "resolved": reason.is_none(),
        "infra_failure": false,
    });
    if let (true, Some(tests), Some(instance)) = (applied, tests, instance) {
        let logged = LoggedIds::of(tests.keys());
        let split = |listed: &[String]| {
            let (required, excluded): (Vec<_>, Vec<_>) = listed.iter().partition(|id| !logged.matches(id).is_empty());
            let (success, failure): (Vec<_>, Vec<_>) =
                required.into_iter().partition(|id| logged.matches(id).iter().all(|test| tests[*test]));
            let mut split = json!({"success": success, "failure": failure});
            if !excluded.is_empty() {
                split["excluded"] = json!(excluded);
            }
            split
        };
        report["tests_status"] = json!({
            "FAIL_TO_PASS": split(&instance.fail_to_pass),
            "PASS_TO_PASS": split(&instance.pass_to_pass),
            "FAIL_TO_FAIL": split(&[]),
            "PASS_TO_FAIL": split(&[]),
        });
    }
    Some(json!({&prediction.instance_id: report}))
}
