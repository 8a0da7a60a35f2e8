//! The pass rule.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    results::{Results, Status, TestResult},
    run::Ending,
    text::clip,
    tree::TreePath,
    verdict::Reason,
};

/// The tests that a submission must satisfy, each with the status that the reference got.
pub type Required = BTreeMap<String, Status>;

/// A required test that was not satisfied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortfall {
    pub status: Status,
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// `None` is a pass.
    pub reason: Option<Reason>,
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
        Ending::Lost => Some(Reason::Crashed),
    }
}

pub fn judge(required: &Required, results: &Results, trusted: &BTreeSet<TreePath>) -> Judgement {
    let mut shortfalls = BTreeMap::new();
    for (id, wanted) in required {
        let result = results.tests.get(id).filter(|result| counts(result, trusted));
        let status = result.map_or(Status::Missing, |result| result.status);
        if status < (*wanted).clamp(Status::Xfailed, Status::Xpassed) {
            let message = result.and_then(|result| result.message.as_deref()).map(|message| clip(message, 1000));
            shortfalls.insert(id.clone(), Shortfall { status, message });
        }
    }
    let ran_and_failed = shortfalls.values().any(|short| matches!(short.status, Status::Failed | Status::Xfailed));
    let reason = match results.fault {
        _ if required.is_empty() => Some(Reason::TestsMissing),
        // What did not build held no required test.
        None | Some(Reason::BuildFailed) if shortfalls.is_empty() => None,
        Some(fault) => Some(fault),
        None if ran_and_failed => Some(Reason::TestsFailed),
        None => Some(Reason::TestsMissing),
    };
    Judgement { reason, passed: required.len() - shortfalls.len(), shortfalls }
}

#[cfg(test)]
mod tests {
    use super::{Reason::*, Status::*, *};

    fn reason(wanted: Status, got: &[Status], fault: Option<Reason>) -> Option<Reason> {
        let mut results = Results { fault, ..Results::default() };
        for status in got {
            results.record("t".into(), (*status).into());
        }
        judge(&[("t".into(), wanted)].into(), &results, &BTreeSet::new()).reason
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
        for fault in [Crashed, Timeout, OutOfMemory, Tampering] {
            assert_eq!(reason(Passed, &[Passed], Some(fault)), Some(fault));
        }
    }

    #[test]
    fn a_test_from_an_editable_file_is_missing() {
        let mut results = Results::default();
        results.record("t".into(), TestResult { files: vec!["mine.py".into()], ..Passed.into() });
        assert_eq!(judge(&[("t".into(), Passed)].into(), &results, &BTreeSet::new()).reason, Some(TestsMissing));
    }

    #[test]
    fn nothing_required_is_never_a_pass() {
        assert_eq!(judge(&Required::new(), &Results::default(), &BTreeSet::new()).reason, Some(TestsMissing));
    }
}
