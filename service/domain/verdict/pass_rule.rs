//! The pass rule.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Decision, Reason,
    results::{Results, Status, TestResult, function_of},
};
use crate::domain::{run::Ending, text::clip, tree::TreePath};

/// The tests that a submission must satisfy, each with the status that the reference got.
pub type Required = BTreeMap<String, Status>;

/// A required test that was not satisfied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortfall {
    pub status: Status,
    pub message: Option<String>,
}

/// What else sealing saw of the reference's run, which the pass rule holds a submission to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    /// Parameters of required functions that are not required themselves.
    pub uncounted: BTreeSet<String>,
    /// Functions of which the author requires parameters by name, so that no others count.
    pub named_parameters: BTreeSet<String>,
    /// Whether the command that wrote the results exited with 0.
    pub exits_cleanly: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub decision: Decision,
    pub passed: usize,
    pub shortfalls: BTreeMap<String, Shortfall>,
}

/// Whether no agent could have edited the test.
pub fn counts(result: &TestResult, trusted: &BTreeSet<TreePath>) -> bool {
    result.files.iter().all(|file| trusted.contains(file.as_str()))
}

/// The reason that a run's ending gives by itself.
pub fn fault_of(ending: Ending) -> Option<Reason> {
    match ending {
        Ending::Exited(_) => None,
        Ending::Timeout => Some(Reason::Timeout),
        Ending::OutOfMemory => Some(Reason::OutOfMemory),
        Ending::TooLarge => Some(Reason::InvalidSubmission),
        Ending::Lost => Some(Reason::Crashed),
    }
}

/// Only results that `counts` accepts are looked at.
pub fn judge(
    required: &Required,
    baseline: &Baseline,
    results: &Results,
    counts: impl Fn(&TestResult) -> bool,
) -> Judgement {
    let mut functions = BTreeMap::<&str, Vec<&String>>::new();
    required.keys().for_each(|id| functions.entry(function_of(id)).or_default().push(id));
    let mut shortfalls = BTreeMap::new();
    for (function, ids) in functions {
        let is_new = |(id, result): &(&String, &TestResult)| {
            let is_known = required.contains_key(*id) || baseline.uncounted.contains(*id);
            counts(result) && !is_known && !baseline.named_parameters.contains(function)
        };
        // An id may hold a date, a random value or a name from the submission, so a new one stands in for one that is
        // gone. Failures go first, and skips last.
        let mut new = Vec::from_iter(results.of_function(function).filter(is_new).map(|(_, result)| result));
        new.sort_by_key(|result| (result.status == Status::Failed, result.status));
        for &id in &ids {
            let result = results.tests.get(id).filter(|result| counts(result)).or_else(|| new.pop());
            if result.is_none_or(|result| result.status < required[id].clamp(Status::Xfailed, Status::Xpassed)) {
                shortfalls.insert(id.clone(), Shortfall::of(result));
            }
        }
        if let Some(failure) = new.pop().filter(|result| result.status == Status::Failed) {
            shortfalls.entry(ids[0].clone()).or_insert(Shortfall::of(Some(failure)));
        }
    }
    let ran_and_failed = shortfalls.values().any(|short| matches!(short.status, Status::Failed | Status::Xfailed));
    let exits_badly = baseline.exits_cleanly && results.exit_status.is_some_and(|status| status != 0);
    let decision = match results.fault {
        _ if required.is_empty() => Decision::NoPass(Reason::TestsMissing),
        // What did not build held no required test.
        None | Some(Reason::BuildFailed) if shortfalls.is_empty() && !exits_badly => Decision::Pass,
        Some(fault) => Decision::NoPass(fault),
        None if ran_and_failed || shortfalls.is_empty() => Decision::NoPass(Reason::TestsFailed),
        None => Decision::NoPass(Reason::TestsMissing),
    };
    Judgement { decision, passed: required.len() - shortfalls.len(), shortfalls }
}

impl Shortfall {
    fn of(result: Option<&TestResult>) -> Self {
        let message = result.and_then(|result| result.message.as_deref()).map(|message| clip(message, 1000));
        Self { status: result.map_or(Status::Missing, |result| result.status), message }
    }
}

#[cfg(test)]
mod tests {
    use super::{Reason::*, Status::*, *};

    fn judged(required: &Required, baseline: &Baseline, results: &Results) -> Option<Reason> {
        judge(required, baseline, results, |result| counts(result, &BTreeSet::new())).decision.reason()
    }

    fn reason(wanted: Status, got: &[Status], fault: Option<Reason>) -> Option<Reason> {
        let mut results = Results { fault, ..Results::default() };
        for status in got {
            results.record("t".into(), (*status).into());
        }
        judged(&[("t".into(), wanted)].into(), &Baseline::default(), &results)
    }

    #[test]
    fn parameters_count_whatever_their_ids_are() {
        let required = [("f::t[a]".into(), Passed), ("f::t[b]".into(), Passed)].into();
        let open = Baseline { uncounted: ["f::t[left out]".into()].into(), ..Baseline::default() };
        let named = Baseline { named_parameters: ["f::t".into()].into(), ..Baseline::default() };
        for (baseline, got, expected) in [
            (&open, &[("x", Passed), ("y", Passed), ("z", Skipped)][..], None),
            (&open, &[("a", Passed), ("b", Passed), ("left out", Failed)], None),
            (&open, &[("a", Passed), ("b", Passed), ("c", Failed)], Some(TestsFailed)),
            (&open, &[("x", Passed), ("y", Passed), ("z", Failed)], Some(TestsFailed)),
            (&open, &[("x", Passed), ("left out", Passed)], Some(TestsMissing)),
            (&open, &[("x", Passed), ("y", Skipped)], Some(TestsMissing)),
            (&named, &[("a", Passed), ("b", Passed), ("c", Failed)], None),
            (&named, &[("a", Passed), ("c", Passed)], Some(TestsMissing)),
        ] {
            let mut results = Results::default();
            got.iter().for_each(|(id, status)| results.record(format!("f::t[{id}]"), (*status).into()));
            assert_eq!(judged(&required, baseline, &results), expected, "{got:?}");
        }
    }

    #[test]
    fn a_pass_needs_the_references_status_or_better() {
        assert_eq!(reason(Passed, &[Passed], None), None);
        assert_eq!(reason(Xfailed, &[Xfailed], None), None);
        assert_eq!(reason(Xfailed, &[Xpassed], None), None);
        assert_eq!(reason(Passed, &[Xfailed], None), Some(TestsFailed));
        assert_eq!(reason(Xpassed, &[Xfailed], None), Some(TestsFailed));
        assert_eq!(reason(Xfailed, &[Skipped], None), Some(TestsMissing));
        assert_eq!(reason(Passed, &[], None), Some(TestsMissing));
    }

    #[test]
    fn the_worst_of_several_results_wins() {
        assert_eq!(reason(Passed, &[Passed, Failed, Passed], None), Some(TestsFailed));
    }

    #[test]
    fn an_unfinished_run_never_passes() {
        for fault in [Crashed, Timeout, OutOfMemory] {
            assert_eq!(reason(Passed, &[Passed], Some(fault)), Some(fault));
        }
    }

    #[test]
    fn a_test_from_an_editable_file_is_missing() {
        let mut results = Results::default();
        results.record("t".into(), TestResult { files: vec!["mine.py".into()], ..Passed.into() });
        assert_eq!(judged(&[("t".into(), Passed)].into(), &Baseline::default(), &results), Some(TestsMissing));
    }

    #[test]
    fn nothing_required_is_never_a_pass() {
        assert_eq!(judged(&Required::new(), &Baseline::default(), &Results::default()), Some(TestsMissing));
    }
}
