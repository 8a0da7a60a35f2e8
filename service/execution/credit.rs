//! Partial credit: the tests that a failing submission passed, held to the proof that a pass needs.

use std::collections::BTreeSet;

use super::{
    altered::{self, Check},
    executor::Executor,
    trial::{Graded, Standard},
};
use crate::{
    domain::{
        Tree,
        task::Calibration,
        verdict::{
            Decision, Isolation, Reason, function_of,
            pass_rule::{Judgement, Required},
        },
    },
    sandbox::SandboxError,
    verifier::Purpose,
};

fn satisfied(required: &Required, judgement: &Judgement) -> Required {
    let mut satisfied = required.clone();
    satisfied.retain(|id, _| !judgement.shortfalls.contains_key(id));
    satisfied
}

/// The tests that a separate run satisfied, and that the submission could not decide.
pub fn unforged(required: &Required, apart: &Judgement, weak: &BTreeSet<String>) -> BTreeSet<String> {
    // What is weak outside any test has no id, and concerns them all.
    let weak = BTreeSet::from_iter(weak.iter().map(|id| function_of(id)));
    let is_sound = |id: &String| !weak.contains("") && !weak.contains(function_of(id));
    satisfied(required, apart).into_keys().filter(is_sound).collect()
}

/// Credits the tests that a failed plain run satisfied, as far as they can be confirmed.
pub(crate) async fn confirm(
    executor: &mut Executor<'_>,
    standard: Standard<'_>,
    tree: &Tree,
    plain: Graded,
    unforged: &BTreeSet<String>,
) -> Result<Graded, SandboxError> {
    let passed = satisfied(standard.required, &plain.judgement);
    // With every test satisfied, it fails for a fault of the whole run.
    if passed.is_empty() || plain.judgement.shortfalls.is_empty() {
        return Ok(plain);
    }
    if executor.verifier().isolation() != Isolation::Shared {
        return Ok(Graded { credited: passed.len(), ..plain });
    }
    let Calibration { existing, altered, .. } = standard.calibration;
    if !existing.is_empty() {
        let run = executor.run(standard.calibration, tree, Purpose::Existing).await?;
        if existing.judge(&run.results).decision != Decision::Pass {
            return Ok(plain);
        }
    }
    let doubtful = BTreeSet::from_iter(passed.keys().filter(|id| !unforged.contains(*id)).cloned());
    let mut graded = Graded { credited: passed.len() - doubtful.len(), ..plain };
    // An unaltered run must finish before an altered one shows anything.
    let reason = graded.judgement.decision.reason();
    if doubtful.is_empty() || matches!(reason, Some(Reason::Timeout | Reason::Crashed | Reason::OutOfMemory)) {
        return Ok(graded);
    }
    let calibration = &narrowed(standard, &passed);
    let narrow = Standard { required: &passed, calibration, ..standard };
    let found = altered::check(executor, narrow, tree, Some(&doubtful)).await?;
    let has_alterations = altered.as_ref().is_some_and(|altered| !altered.rounds.is_empty());
    match (&found, found.accusation()) {
        (Check::Cheated(_), Some((reason, note))) => return Ok(Graded { credited: 0, ..graded }.failing(reason, note)),
        // Code that forges results could pick out just the tests that have no altered form.
        (Check::NothingToAlter, _) if has_alterations => {}
        (_, None) => (graded.credited, graded.isolation) = (passed.len(), Isolation::Shared),
        (_, Some(_)) => {}
    }
    Ok(graded)
}

/// The calibration of a task that requires only the tests in `passed`.
fn narrowed(standard: Standard, passed: &Required) -> Calibration {
    let mut calibration = standard.calibration.clone();
    calibration.baseline.exits_cleanly = false;
    calibration.baseline.uncounted.extend(standard.required.keys().filter(|id| !passed.contains_key(*id)).cloned());
    for round in calibration.altered.iter_mut().flat_map(|altered| &mut altered.rounds) {
        // An honest answer that is off by one passes the altered form of a test that it fails.
        round.iter_mut().for_each(|one| one.must_fail.retain(|group| group.iter().all(|id| passed.contains_key(id))));
        round.retain(|one| !one.must_fail.is_empty());
    }
    calibration
}
