//! What to do next. For each arm, the first rule that applies speaks. A person makes the decision.

use std::collections::BTreeSet;

use super::{
    compute,
    conclusion::{Contest, EPSILON, ended},
    confounds,
};
use crate::report::{
    experiment::{
        ExperimentReport,
        model::{Advice, ArmMeasures, Band, BatchDifference, ReportFlag},
        wording::{counted, evidence, named, pair},
    },
    rate::Rate,
};

/// A code and its sentences.
type Counsel = (&'static str, String);

pub(super) fn advise(report: &ExperimentReport, breaches: &[ReportFlag], overspent: bool) -> Vec<Advice> {
    let general = |code: &str, message: &str| Advice { code: code.into(), arm: None, message: message.into() };
    let mut advice = Vec::new();
    if !breaches.is_empty() {
        let flags = named(breaches.iter().map(|flag| &flag.code));
        let message = format!("Revert: an integrity flag is raised ({flags}). Remove its cause and run again.");
        advice.push(general("revert", &message));
    }
    if overspent {
        advice.push(general("stop", "Stop: the cost cap is passed. Decide on what there is, or amend the budget."));
    }
    if report.difficulty.as_ref().is_some_and(|difficulty| difficulty.band == Band::Ceiling) {
        advice.push(general("harder_tasks", "Find harder tasks: the baseline is at the ceiling on these."));
    }
    if breaches.is_empty() {
        let mut advised = BTreeSet::new();
        for contest in Contest::all(report).filter(|contest| advised.insert(&contest.comparison.arm)) {
            let (code, message) = on(report, contest);
            let message = format!("{}: {message}", pair(contest.comparison));
            advice.push(Advice { code: code.to_owned(), arm: Some(contest.arm.arm.clone()), message });
        }
    }
    if advice.is_empty() {
        advice.push(general("wait", "There is nothing to compare yet: run both sides after the change."));
    }
    advice
}

fn on(report: &ExperimentReport, contest: Contest) -> Counsel {
    (ungraded(contest))
        .or_else(|| never_fired(contest))
        .or_else(|| harm(contest))
        .or_else(|| confounded(report, contest))
        .or_else(|| price(contest))
        .or_else(|| repeated_gain(contest))
        .or_else(|| same_for_less(contest))
        .unwrap_or_else(|| undecided(contest))
}

fn process(arm: &ArmMeasures, name: &str) -> Option<Rate> {
    arm.process.iter().find(|named| named.name == name).map(|named| named.rate)
}

fn ungraded(Contest { arm, control, .. }: Contest) -> Option<Counsel> {
    let pending = ended(arm, "pending") + ended(control, "pending");
    (pending > 0).then(|| ("wait", format!("wait for the verdict on {}.", counted(pending, "run"))))
}

fn never_fired(contest: Contest) -> Option<Counsel> {
    let fired = process(contest.arm, "intervention_fired").filter(|of| of.numerator == 0 && of.denominator > 0)?;
    let message =
        format!("fix the wiring. The change never fired (0/{}), so these trials did not test it.", fired.denominator);
    Some(("fix_wiring", message))
}

fn harm(Contest { arm, control, .. }: Contest) -> Option<Counsel> {
    let traps = |arm: &ArmMeasures| arm.false_transfer.as_ref().map(|of| of.rate);
    let violations = |arm| process(arm, "constraint_violation");
    let harms = [
        ("false transfer", traps(arm), traps(control)),
        ("constraint violations", violations(arm), violations(control)),
    ];
    harms.into_iter().find_map(|(what, own, other)| {
        let (own, other) = own.zip(other)?;
        (own.rate? > other.rate? + EPSILON).then(|| ("revert", format!("revert. More {what}: {own} against {other}.")))
    })
}

fn confounded(report: &ExperimentReport, contest: Contest) -> Option<Counsel> {
    let rivals = confounds::rival_explanations(report, contest);
    let message = format!(
        "run a fairer comparison. Something other than the change may explain this one; see the flags ({}).",
        named(rivals.iter().map(|flag| &flag.code)),
    );
    (!rivals.is_empty()).then_some(("confounded", message))
}

fn price(contest: Contest) -> Option<Counsel> {
    let (excess, evidence) = (compute::arm_excess(&contest.comparison.compute)?, evidence(contest.comparison));
    if !contest.gained() {
        return Some(("revert", format!("revert. It used {excess}, and no gain was detected ({evidence}).")));
    }
    let doubt = if contest.comparison.detected { "" } else { ", and uncertain" };
    let message = format!(
        "reliability at higher compute{doubt} ({evidence}). It used {excess}: give the control as much, and compare again."
    );
    Some(("match_compute", message))
}

fn repeated_gain(contest: Contest) -> Option<Counsel> {
    let comparison = contest.comparison;
    let latest = comparison.batches.last_chunk::<2>().filter(|_| contest.gained())?;
    let good = |batch: &BatchDifference| batch.difference > EPSILON && compute::arm_excess(&batch.compute).is_none();
    let cost = if compute::is_known(&comparison.compute) {
        "at acceptable cost"
    } else {
        "at a cost that was not recorded, so check that it is acceptable"
    };
    let message = format!(
        "keep provisionally. Two batches in a row ({} and {}) gained, {cost}. Overall the gain {} ({}).",
        latest[0].batch,
        latest[1].batch,
        if comparison.detected { "is detected" } else { "could still be chance" },
        evidence(comparison),
    );
    latest.iter().all(good).then_some(("keep_provisionally", message))
}

fn same_for_less(contest: Contest) -> Option<Counsel> {
    let saving = compute::control_excess(&contest.comparison.compute)?;
    let message = format!(
        "keep provisionally. It solved at least as much for less: the control used {saving}. The interval shows how \
         large a loss could have gone unseen ({}).",
        evidence(contest.comparison),
    );
    // Failing sooner is no saving.
    (!contest.lost() && contest.arm.solved.numerator > 0).then_some(("keep_provisionally", message))
}

fn undecided(contest @ Contest { comparison, arm, control }: Contest) -> Counsel {
    let evidence = evidence(comparison);
    match (contest.gained(), comparison.detected) {
        (true, true) => (
            "gather_more",
            format!("a gain is detected ({evidence}). Gather more: keep it once two batches in a row gain."),
        ),
        (true, false) => {
            let (own, other) = (arm.solved, control.solved);
            let one = own.denominator == other.denominator && own.numerator == other.numerator + 1;
            let lead = if one { "One extra pass" } else { "A lead of this size" };
            ("gather_more", format!("promising but uncertain. {lead} could be chance ({evidence}). Gather more."))
        }
        (false, true) => ("revert", format!("revert. A loss is detected ({evidence}).")),
        (false, false) => {
            ("not_detected", format!("a gain was not detected ({evidence}). That does not show that there is none."))
        }
    }
}
