//! Whether the tasks leave room to see a difference.

use std::collections::BTreeMap;

use super::conclusion::{EPSILON, ended, halt, warning};
use crate::report::experiment::{
    ExperimentReport,
    model::{Band, Difficulty, ReportFlag},
    wording::{number, side},
};

const SATURATED_WITHIN: f64 = 0.05;

/// The control before the change, once all that it sent is graded.
pub(super) fn of_baseline(report: &ExperimentReport) -> Option<Difficulty> {
    let first = || report.arms.iter().find(|measures| measures.arm == report.control);
    let baseline = report.arm(&report.control, report.before.as_deref()).or_else(first)?;
    if baseline.trials == 0 || ended(baseline, "pending") > 0 {
        return None;
    }
    let (band, meaning) = match (6.0 * baseline.solved.rate?).round() as u8 {
        6.. => (Band::Ceiling, "a ceiling. These tasks leave next to no room to show a gain"),
        4 | 5 => (Band::Usable, "usable. There is room for a gain and for a loss"),
        3 => (Band::DiagnosticSpread, "a diagnostic spread. Its failures can show what to change"),
        _ => (Band::TooHard, "too hard or broken. Check the tasks and the harness before blaming the agent"),
    };
    let unrun = match baseline.errors + ended(baseline, "never_sent") {
        0 => String::new(),
        count => format!(" Of its unsolved runs, {count} ended in an error or had no trial."),
    };
    let name = side(&baseline.arm, &baseline.phase);
    let message = format!("The baseline, {name}, solved {}: {meaning}.{unrun}", baseline.solved);
    Some(Difficulty { band, solved: baseline.solved, message })
}

pub(super) fn flags(report: &ExperimentReport) -> Vec<ReportFlag> {
    let band = report.difficulty.as_ref().and_then(|Difficulty { band, message, .. }| match band {
        Band::Ceiling => Some(halt("ceiling", message.clone())),
        Band::TooHard => Some(warning("too_hard", message.clone())),
        Band::Usable | Band::DiagnosticSpread => None,
    });
    band.into_iter().chain(saturated(report)).collect()
}

/// Arms ought to be alike before the change, so that phase is not judged.
fn saturated(report: &ExperimentReport) -> Vec<ReportFlag> {
    let mut metrics = BTreeMap::<_, Vec<f64>>::new();
    let after = report.arms.iter().filter(|arm| arm.trials > 0 && (arm.phase.is_none() || arm.phase != report.before));
    for arm in after {
        metrics.entry((&arm.phase, None)).or_default().extend(arm.solved.rate);
        for score in &arm.scores {
            metrics.entry((&arm.phase, Some(&score.name))).or_default().push(score.mean);
        }
    }
    let flags = metrics.into_iter().filter(|(_, values)| values.len() > 1).filter_map(|((phase, score), values)| {
        let (low, high) = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
        let metric = score.map_or("The share solved".to_owned(), |name| format!("The score {name}"));
        let message = format!(
            "{} is saturated: all arms are within 0.05, from {} to {}, so it does little to tell them apart.",
            side(&metric, phase),
            number(low),
            number(high),
        );
        (high - low <= SATURATED_WITHIN + EPSILON).then(|| warning("saturated", message))
    });
    flags.collect()
}
