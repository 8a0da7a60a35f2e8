//! Completes a report whose measures are in place.

use super::{advice, confounds, difficulty, integrity, limits};
use crate::report::experiment::{
    ExperimentReport, Study,
    model::{ArmComparison, ArmMeasures, ReportFlag},
};

/// Shares that differ by less are equal: they are sums of fractions.
pub(super) const EPSILON: f64 = 1e-9;

pub fn conclude(study: &Study, report: &mut ExperimentReport) {
    report.difficulty = difficulty::of_baseline(report);
    let breaches = integrity::breaches(study, report);
    let overspent = integrity::overspent(study, report);
    let advice = advice::advise(report, &breaches, overspent.is_some());
    let others = difficulty::flags(report).into_iter().chain(confounds::flags(report));
    report.flags = breaches.into_iter().chain(overspent).chain(others).collect();
    report.limits = limits::of_sample(study, report);
    report.advice = advice;
}

pub(super) fn halt(code: &str, message: String) -> ReportFlag {
    ReportFlag { code: code.to_owned(), halt: true, message }
}

pub(super) fn warning(code: &str, message: String) -> ReportFlag {
    ReportFlag { halt: false, ..halt(code, message) }
}

/// A comparison with the measures of its two sides.
#[derive(Clone, Copy)]
pub(super) struct Contest<'a> {
    pub comparison: &'a ArmComparison,
    pub arm: &'a ArmMeasures,
    pub control: &'a ArmMeasures,
}

impl<'a> Contest<'a> {
    /// Those after the change in which both sides have a trial, the latest phase first.
    pub fn all(report: &'a ExperimentReport) -> impl Iterator<Item = Self> {
        report.comparisons.iter().filter(|comparison| !comparison.baseline).filter_map(|comparison| {
            let arm = report.arm(&comparison.arm, comparison.phase.as_deref())?;
            let control = report.arm(&comparison.control, comparison.control_phase.as_deref())?;
            (arm.trials > 0 && control.trials > 0).then_some(Self { comparison, arm, control })
        })
    }

    pub fn gained(&self) -> bool {
        self.comparison.difference > EPSILON
    }

    pub fn lost(&self) -> bool {
        self.comparison.difference < -EPSILON
    }
}

/// How many of an arm's runs ended so.
pub(super) fn ended(arm: &ArmMeasures, ending: &str) -> u64 {
    arm.endings.get(ending).copied().unwrap_or(0)
}
