//! How an arm went about its tasks: traps, tools, paths, claims and kinds of failure.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    run::DISTANCE,
    sample::{Runs, average, rate, trials},
};
use crate::{
    domain::{
        submission::record::{Distance, Record},
        verdict::{Claim, Outcome, Reason},
    },
    report::experiment::{
        Observation,
        model::{ClaimTable, FailureKinds, FalseTransfer, Figure, NamedRate, PathEfficiency, ToolUse},
    },
};

fn edited(trial: &Observation) -> Option<bool> {
    if trial.reason == Some(Reason::EmptySubmission) { Some(false) } else { trial.edited }
}

fn scored(trial: &Observation) -> bool {
    matches!(trial.outcome, Some(Outcome::Pass | Outcome::Fail))
}

/// Whether a trial on a trap applied the taught rule, if that is known.
fn misapplied(trial: &Observation) -> Option<bool> {
    use Reason::{BuildFailed, Crashed, TestsFailed, TestsMissing, WrongAnswer};
    let failed_the_tests = trial.outcome == Some(Outcome::Fail)
        && matches!(trial.reason, None | Some(TestsFailed | TestsMissing | WrongAnswer | BuildFailed | Crashed));
    match trial.record.false_transfer {
        Some(true) => Some(true),
        flagged if failed_the_tests => edited(trial).or(flagged),
        _ => scored(trial).then_some(false),
    }
}

pub fn false_transfer(runs: &Runs) -> Option<FalseTransfer> {
    let (mut cases, mut left_alone, mut unknown) = (Vec::new(), 0, 0);
    for run in runs.iter().filter(|run| run.label(DISTANCE) == Some(Distance::Negative.as_str())) {
        match run.trials.iter().filter_map(|trial| misapplied(trial)).max() {
            Some(applied) => {
                cases.push((run.task, applied));
                left_alone += u64::from(!applied && run.trials.iter().all(|trial| edited(trial) == Some(false)));
            }
            None => unknown += u64::from(run.trials.iter().any(|trial| scored(trial))),
        }
    }
    (!cases.is_empty() || unknown > 0).then(|| FalseTransfer { rate: rate(cases), left_alone, unknown })
}

pub fn tools(runs: &Runs) -> Vec<ToolUse> {
    let mut chances = BTreeMap::<&str, Vec<(&str, bool, bool)>>::new();
    for (Observation { task, record, .. }, solved) in trials(runs) {
        if let (Some(true), Some(fired)) = (record.capability_lookup_eligible, record.capability_lookup_fired) {
            chances.entry("capability lookup").or_default().push((task, fired, solved));
        }
        let Some(used) = &record.tools_used else { continue };
        for tool in record.tool_opportunity.iter().flatten().collect::<BTreeSet<_>>() {
            chances.entry(tool).or_default().push((task, used.contains(tool), solved));
        }
    }
    let tool_use = |(tool, chances): (&str, Vec<(&str, bool, bool)>)| {
        let solved = |with| rate(chances.iter().filter(|case| case.1 == with).map(|&(task, _, solved)| (task, solved)));
        let used = rate(chances.iter().map(|&(task, used, _)| (task, used)));
        ToolUse { tool: tool.to_owned(), used, solved_with: solved(true), solved_without: solved(false) }
    };
    chances.into_iter().map(tool_use).collect()
}

pub fn path(runs: &Runs) -> Option<PathEfficiency> {
    let excess = |record: &Record| Some(record.action_count? as f64 - record.best_known_action_count? as f64);
    let known: Vec<_> = trials(runs).filter_map(|(trial, solved)| Some((excess(&trial.record)?, solved))).collect();
    let of_solved = average(known.iter().filter(|(_, solved)| *solved).map(|(excess, _)| *excess));
    Some(PathEfficiency {
        trials: known.len() as u64,
        mean_excess: average(known.iter().map(|(excess, _)| *excess))?,
        mean_excess_solved: Figure::or(of_solved, "no solved trial gives both counts"),
    })
}

/// Against the verdict itself: a pass over budget does not make its claim false.
pub fn claims(runs: &Runs) -> Option<ClaimTable> {
    let case = |trial: &Observation| Some((trial.claim? == Claim::Pass, trial.outcome == Some(Outcome::Pass)));
    let judged = trials(runs).filter(|(trial, _)| scored(trial));
    let cases: Vec<_> = judged.filter_map(|(trial, _)| Some((trial.task.as_str(), case(trial)?))).collect();
    let count = |said, found| cases.iter().filter(|(_, case)| *case == (said, found)).count() as u64;
    (!cases.is_empty()).then(|| ClaimTable {
        said_pass_passed: count(true, true),
        said_pass_failed: count(true, false),
        said_fail_passed: count(false, true),
        said_fail_failed: count(false, false),
        overclaimed: rate(cases.iter().filter(|(_, (said, _))| *said).map(|&(task, (_, found))| (task, !found))),
    })
}

pub fn process(runs: &Runs) -> Vec<NamedRate> {
    let of = |name: &str, field: fn(&Record) -> Option<bool>| {
        let rate = rate(trials(runs).filter_map(|(trial, _)| Some((trial.task.as_str(), field(&trial.record)?))));
        (rate.denominator > 0).then(|| NamedRate { name: name.to_owned(), rate })
    };
    let rates = [
        of("intervention_fired", |record| record.intervention_fired),
        of("reproducer_run", |record| record.reproducer_run),
        of("root_cause_correct", |record| record.root_cause_correct),
        of("constraint_violation", |record| record.constraint_violation),
        of("lesson_visible", |record| record.lesson_visible),
    ];
    rates.into_iter().flatten().collect()
}

pub fn failures(runs: &Runs) -> FailureKinds {
    let mut kinds = FailureKinds::default();
    for (trial, _) in trials(runs).filter(|(_, solved)| !solved) {
        match (trial.outcome, edited(trial)) {
            (Some(Outcome::Fail), Some(false)) => kinds.no_edit += 1,
            (Some(Outcome::Fail), Some(true)) => kinds.wrong_edit += 1,
            (Some(Outcome::Fail), None) => kinds.unknown += 1,
            _ => {}
        }
        if let Some(cause) = &trial.record.primary_failure {
            *kinds.primary_causes.entry(cause.clone()).or_default() += 1;
        }
        for cause in trial.record.secondary_failures.iter().flatten() {
            *kinds.secondary_causes.entry(cause.clone()).or_default() += 1;
        }
    }
    kinds
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixtures::{counts, near, plain, report, trials};
    use crate::domain::verdict::{Claim, Reason};

    #[test]
    fn a_trap_is_sprung_by_a_flag_or_a_failed_edit_but_not_by_a_time_out() {
        let mut traps = trials("a", "01010e", json!({"novelty_distance": "negative", "primary_failure": "F06"}));
        (traps[0].edited, traps[2].edited, traps[3].edited) = (Some(true), Some(true), Some(false));
        traps[1].record.false_transfer = Some(true);
        traps[2].reason = Some(Reason::Timeout);
        let mut other = plain("a", "------0");
        other[0].reason = Some(Reason::EmptySubmission);
        let arm = &report(&[traps, other]).arms[0];
        let (found, kinds) = (arm.false_transfer.as_ref().unwrap(), &arm.failures);
        assert_eq!((counts(found.rate), found.left_alone, found.unknown), ((2, 4), 1, 1));
        assert_eq!((kinds.no_edit, kinds.wrong_edit, kinds.unknown, kinds.primary_causes["F06"]), (1, 2, 1, 4));
    }

    #[test]
    fn a_tool_counts_once_for_each_known_opportunity() {
        let arm = &report(&[
            trials("a", "11", json!({"tool_opportunity": ["grep"], "tools_used": ["grep", "grep", "ls"]})),
            trials("a", "--0", json!({"tool_opportunity": ["grep", "grep"], "tools_used": []})),
            trials("a", "---1", json!({"tool_opportunity": ["grep"]})),
        ])
        .arms[0];
        let [grep] = &arm.tools[..] else { panic!("{:?}", arm.tools) };
        assert_eq!([grep.used, grep.solved_with, grep.solved_without].map(counts), [(2, 3), (2, 2), (0, 1)]);
    }

    #[test]
    fn a_path_is_measured_only_against_a_known_one() {
        let actions =
            |marks, count: u64| trials("a", marks, json!({"action_count": count, "best_known_action_count": 4}));
        let report = report(&[actions("1", 9), actions("-0", 1), trials("b", "1", json!({"action_count": 9}))]);
        let path = report.arms[0].path.as_ref().unwrap();
        near(path.mean_excess, 1.0);
        near(path.mean_excess_solved.value, 5.0);
        assert_eq!(report.arms[1].path, None);
    }

    #[test]
    fn claims_are_set_against_scored_verdicts() {
        let mut seen = plain("a", "100e01");
        seen[..4].iter_mut().for_each(|trial| trial.claim = Some(Claim::Pass));
        seen[4].claim = Some(Claim::Fail);
        let table = report(&[seen]).arms[0].claims.clone().unwrap();
        let cells = [table.said_pass_passed, table.said_pass_failed, table.said_fail_passed, table.said_fail_failed];
        assert_eq!((cells, counts(table.overclaimed)), ([1, 2, 0, 1], (2, 3)));
    }
}
