//! What a file of samples scored.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Serialize;

use crate::{
    app::wire::{TrialView, VerdictView},
    cli::terminal::{Fields, count},
    domain::verdict::{Class, Isolation, Outcome, Reason},
    importers::evalplus::SUITES,
    stats::pass_at_k,
};

const ERRORS_SHOWN: usize = 10;

/// What is known of EvalPlus's `SUITES`.
#[derive(Clone, Copy, PartialEq)]
pub enum Suites {
    /// The task has other tests.
    None,
    /// The task may have them, but the sample never ran.
    NotRun,
    Passed([bool; 2]),
}

pub enum Graded {
    Verdict {
        reason: Option<Reason>,
        class: Class,
        isolation: Isolation,
        suites: Suites,
    },
    HeldOut,
    /// Why there is no verdict.
    Not(String),
}

impl From<TrialView> for Graded {
    fn from(trial: TrialView) -> Self {
        let known = |VerdictView { reason, class, isolation, .. }| Self::Verdict {
            reason,
            class,
            isolation,
            suites: Suites::None,
        };
        trial.verdict.map_or(Self::HeldOut, known)
    }
}

impl Graded {
    /// For a trial that shows its tests if it ran.
    pub fn with_suites(trial: TrialView) -> Self {
        let Some(VerdictView { reason, class, isolation, tests, .. }) = trial.verdict else { return Self::HeldOut };
        let suites = match tests.as_deref() {
            None => Suites::NotRun,
            Some([base]) if base.id == SUITES[0] => Suites::Passed([base.satisfied; 2]),
            Some([base, plus]) if [&base.id, &plus.id] == SUITES => Suites::Passed([base.satisfied, plus.satisfied]),
            Some(_) => Suites::None,
        };
        Self::Verdict { reason, class, isolation, suites }
    }

    /// Among EvalPlus's samples, one that never ran has failed both suites.
    pub fn settle_suites(all: &mut [Self]) {
        if all.iter().any(|graded| matches!(graded, Self::Verdict { suites: Suites::Passed(_), .. })) {
            for graded in all {
                if let Self::Verdict { suites: suites @ Suites::NotRun, .. } = graded {
                    *suites = Suites::Passed([false; 2]);
                }
            }
        }
    }
}

#[derive(Default, Serialize)]
pub struct Tally {
    run: String,
    samples: usize,
    tasks: usize,
    passed: usize,
    failed: usize,
    pub errors: usize,
    held_out: usize,
    /// The mean over all tasks; `null` where any has fewer than k scored samples.
    pass_at_k: BTreeMap<u32, Option<f64>>,
    /// The same for the original inputs alone, if every task is EvalPlus's.
    #[serde(skip_serializing_if = "Option::is_none")]
    base_pass_at_k: Option<BTreeMap<u32, Option<f64>>>,
    fewest_scored: u64,
    reasons: BTreeMap<Reason, usize>,
    classes: BTreeMap<Class, usize>,
    isolation: BTreeMap<Isolation, usize>,
    error_rows: Vec<ErrorRow>,
}

/// One task's samples.
#[derive(Default)]
struct Counts {
    scored: u64,
    passed: u64,
    base_passed: u64,
}

#[derive(Serialize)]
struct ErrorRow {
    line: usize,
    task: String,
    cause: String,
}

impl Tally {
    /// Takes each sample's line, task and result.
    pub fn of<'a>(run: String, samples: impl Iterator<Item = (usize, &'a str, &'a Graded)>, ks: &[NonZeroU32]) -> Self {
        let (mut tally, mut tasks) = (Self { run, ..Self::default() }, BTreeMap::<&str, Counts>::new());
        let mut all_have_suites = true;
        for (line, task, graded) in samples {
            let Counts { scored, passed, base_passed } = tasks.entry(task).or_default();
            let error = |cause: String| ErrorRow { line, task: task.to_owned(), cause };
            tally.samples += 1;
            match *graded {
                Graded::HeldOut => tally.held_out += 1,
                Graded::Not(ref cause) => tally.error_rows.push(error(cause.clone())),
                Graded::Verdict { reason: Some(reason), .. } if Outcome::of(Some(reason)) == Outcome::Error => {
                    tally.error_rows.push(error(reason.to_string()));
                }
                Graded::Verdict { reason, class, isolation, suites } => {
                    all_have_suites &= matches!(suites, Suites::Passed(_));
                    *base_passed += u64::from(matches!(suites, Suites::Passed([true, _])));
                    *scored += 1;
                    *tally.classes.entry(class).or_default() += 1;
                    *tally.isolation.entry(isolation).or_default() += 1;
                    match reason {
                        Some(reason) => *tally.reasons.entry(reason).or_default() += 1,
                        None => *passed += 1,
                    }
                }
            }
        }
        let means = |passed: fn(&Counts) -> u64| {
            let mean = |k: u32| {
                let each = tasks.values().map(|task| pass_at_k(task.scored, passed(task), k.into()));
                each.sum::<Option<f64>>().map(|sum| sum / tasks.len() as f64)
            };
            ks.iter().map(|k| (k.get(), mean(k.get()))).collect()
        };
        Self {
            tasks: tasks.len(),
            passed: tasks.values().map(|task| task.passed as usize).sum(),
            failed: tally.reasons.values().sum(),
            errors: tally.error_rows.len(),
            pass_at_k: means(|task| task.passed),
            base_pass_at_k: (all_have_suites && !tally.classes.is_empty()).then(|| means(|task| task.base_passed)),
            fewest_scored: tasks.values().map(|task| task.scored).min().unwrap_or(0),
            ..tally
        }
    }

    pub fn describe(&self) -> String {
        fn split(counts: &BTreeMap<impl std::fmt::Display, usize>) -> Option<String> {
            counts.iter().map(|(word, count)| format!("{count} {word}")).reduce(|all, next| format!("{all}, {next}"))
        }
        let errors = self.error_rows.iter().map(|row| format!("line {}, {}: {}", row.line, row.task, row.cause));
        let counts = Fields::default()
            .add("run", &self.run)
            .add("passed", self.passed)
            .add("failed", split(&self.reasons).map_or("0".to_owned(), |why| format!("{} ({why})", self.failed)))
            .add("errors", format!("{}{}", self.errors, if self.errors > 0 { ", which are not scored" } else { "" }))
            .each("error", errors.take(ERRORS_SHOWN))
            .each("error", (self.errors > ERRORS_SHOWN).then(|| format!("and {} more", self.errors - ERRORS_SHOWN)))
            .each("held out", (self.held_out > 0).then(|| format!("{}, with no verdict shown", self.held_out)))
            .each("class", split(&self.classes))
            .each("isolation", split(&self.isolation))
            .under(&format!("{} of {}", count(self.samples, "sample"), count(self.tasks, "task")));
        let estimates = |name: &str, means: &BTreeMap<u32, Option<f64>>| {
            let fewest = count(self.fewest_scored as usize, "scored sample");
            String::from_iter(means.iter().map(|(k, mean)| match mean {
                Some(mean) => format!("\n{name}pass@{k}: {mean:.4}"),
                None => format!("\n{name}pass@{k}: undefined, since a task has {fewest}"),
            }))
        };
        match &self.base_pass_at_k {
            Some(base) => counts + &estimates("base ", base) + &estimates("plus ", &self.pass_at_k),
            None => counts + &estimates("", &self.pass_at_k),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(samples: &[(&str, Option<Reason>)]) -> Tally {
        let verdict = |reason| Graded::Verdict {
            reason,
            class: Class::Strict,
            isolation: Isolation::Shared,
            suites: Suites::None,
        };
        let samples: Vec<_> = samples.iter().map(|&(task, reason)| (task, verdict(reason))).collect();
        Tally::of(
            String::new(),
            samples.iter().map(|(task, graded)| (1, *task, graded)),
            &[1, 2].map(|k| k.try_into().unwrap()),
        )
    }

    #[test]
    fn each_task_weighs_the_same_and_an_error_is_not_a_sample() {
        let (wrong, lost) = (Some(Reason::TestsFailed), Some(Reason::Infrastructure));
        let tally = tally(&[("a", None), ("a", wrong), ("a", wrong), ("a", wrong), ("b", None), ("b", lost)]);
        assert_eq!((tally.passed, tally.failed, tally.errors), (2, 3, 1));
        assert_eq!(tally.pass_at_k, [(1, Some(0.625)), (2, None)].into());
    }

    #[test]
    fn a_task_with_only_errors_is_not_left_out_of_the_mean() {
        assert_eq!(tally(&[("a", None), ("b", Some(Reason::Infrastructure))]).pass_at_k[&1], None);
    }
}
