//! Warnings: something other than the change may explain a difference.

use super::{
    compute,
    conclusion::{Contest, EPSILON, ended, warning},
};
use crate::report::{
    experiment::{
        ExperimentReport,
        model::{ArmMeasures, ReportFlag, StrataCheck},
        wording::{counted, figure, pair, points, side},
    },
    rate::percent,
};

pub(super) fn flags(report: &ExperimentReport) -> Vec<ReportFlag> {
    let mut flags = Vec::new();
    for contest in Contest::all(report) {
        flags.extend(higher_compute(contest));
        flags.extend(rival_explanations(report, contest));
        flags.extend(one_stratum(report, contest));
    }
    let unstable = report.transfer.iter().filter(|of| of.retention_unstable && of.retention.value.is_some());
    flags.extend(unstable.map(|of| {
        let name = side(&of.arm, &Some(of.phase.clone()));
        warning("unstable_retention", format!("Retention for {name} is unstable: the taught gain rests on one task."))
    }));
    flags
}

/// The faults of a comparison that a repeat of the same design would not cure.
pub(super) fn rival_explanations(report: &ExperimentReport, contest: Contest) -> Vec<ReportFlag> {
    mixes(report, contest).into_iter().chain(missing_runs(contest)).chain(head_start(report, contest)).collect()
}

fn higher_compute(contest @ Contest { comparison, arm, control }: Contest) -> Option<ReportFlag> {
    let (winner, excess) = if contest.gained() {
        (arm, compute::arm_excess(&comparison.compute)?)
    } else {
        (control, compute::control_excess(&comparison.compute).filter(|_| contest.lost())?)
    };
    let message = format!(
        "{}: {} solved more, but used {excess}. That is reliability at higher compute, and says nothing of equal \
         budgets.",
        pair(comparison),
        side(&winner.arm, &winner.phase),
    );
    Some(warning("higher_compute", message))
}

fn checks<'a>(report: &'a ExperimentReport, contest: Contest<'a>) -> impl Iterator<Item = (&'a str, &'a StrataCheck)> {
    let all = report.strata.iter().flat_map(|of| of.checks.iter().map(|check| (of.label.as_str(), check)));
    all.filter(move |(_, check)| check.arm == contest.arm.arm && check.phase == contest.arm.phase)
}

fn mixes(report: &ExperimentReport, contest: Contest) -> Vec<ReportFlag> {
    let flags = checks(report, contest).filter(|(_, check)| check.mix_differs).map(|(label, check)| {
        let message = format!(
            "{}: the arms differ in their mix of the strata of {label}, by {} of their tasks. The difference is {} \
             overall; within strata it is {}.",
            pair(contest.comparison),
            percent(check.mix_distance),
            points(contest.comparison.difference),
            figure(&check.adjusted_difference, points),
        );
        warning("strata_mix", message)
    });
    flags.collect()
}

fn one_stratum(report: &ExperimentReport, contest: Contest) -> Vec<ReportFlag> {
    let flags = checks(report, contest).filter_map(|(label, check)| {
        let (pair, value) = (pair(contest.comparison), check.explained_by.as_ref()?);
        let message = format!("{pair}: one stratum explains the result. Without {label} = {value}, it is gone.");
        Some(warning("one_stratum", message))
    });
    flags.collect()
}

/// Runs without a verdict count as unsolved, which can make a difference by itself.
fn missing_runs(contest: Contest) -> Option<ReportFlag> {
    let missing = |arm: &ArmMeasures| arm.errors + ended(arm, "never_sent") + ended(arm, "pending");
    let (ahead, behind) =
        if contest.gained() { (contest.arm, contest.control) } else { (contest.control, contest.arm) };
    if !(contest.gained() || contest.lost()) || missing(behind) == 0 {
        return None;
    }
    let of_scored = |arm: &ArmMeasures| {
        let scored = arm.solved.denominator.saturating_sub(missing(arm));
        (scored > 0).then(|| arm.solved.numerator as f64 / scored as f64)
    };
    let gap = of_scored(ahead).zip(of_scored(behind)).map(|(ahead, behind)| ahead - behind);
    let message = format!(
        "{}: {} has {} without a scored verdict, counted as unsolved. Among scored runs it is not behind.",
        pair(contest.comparison),
        side(&behind.arm, &behind.phase),
        counted(missing(behind), "run"),
    );
    gap.is_none_or(|gap| gap <= EPSILON).then(|| warning("missing_runs", message))
}

fn head_start(report: &ExperimentReport, contest: Contest) -> Option<ReportFlag> {
    let Contest { comparison, arm, .. } = contest;
    let transfer = report.transfer.iter().find(|of| of.arm == arm.arm && Some(&of.phase) == arm.phase.as_ref())?;
    let net = transfer.overall.difference.value?;
    let message = format!(
        "{}: the lead was there before the change. The difference in differences is {}.",
        pair(comparison),
        points(net)
    );
    (contest.gained() && net <= EPSILON).then(|| warning("head_start", message))
}
