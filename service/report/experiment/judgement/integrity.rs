//! Halt flags: reasons to think that the trials were not what the design says.

use std::collections::{BTreeMap, BTreeSet};

use super::conclusion::halt;
use crate::{
    domain::{submission::record::Driver, verdict::Class},
    report::experiment::{
        ExperimentReport, Observation, Study,
        model::{ReportFlag, StrayTrial},
        wording::{counted, named, number, resource},
    },
};

/// Words in a log's `verdict_origin` that name an opinion, not a deterministic verifier.
const OPINIONS: [&str; 9] = ["self", "agent", "loose", "llm", "model", "human", "manual", "review", "reviewer"];

pub(super) fn breaches(study: &Study, report: &ExperimentReport) -> Vec<ReportFlag> {
    let assigned: BTreeSet<_> = study.cells.iter().flatten().map(|cell| (&cell.task, &cell.phase)).collect();
    let dropped: BTreeSet<_> = study.amendments.iter().flat_map(|amendment| &amendment.changes.drop_tasks).collect();
    let (misplaced, unregistered): (Vec<_>, Vec<_>) = (report.outside.iter())
        .filter(|stray| !dropped.contains(&stray.task))
        .partition(|stray| assigned.contains(&(&stray.task, &stray.phase)));
    let found = [
        ("verifier_differs", verifier_differs(study)),
        ("met_outside", met_outside(study, &unregistered)),
        ("lesson_postdates", lesson_postdates(study)),
        ("not_strict", not_strict(study)),
        ("off_arm", off_arm(study, report, &misplaced)),
        ("duplicate_trials", duplicates(study)),
        ("mixed_drivers", mixed_drivers(study)),
    ];
    found.into_iter().filter_map(|(code, message)| Some(halt(code, message?))).collect()
}

pub(super) fn overspent(study: &Study, report: &ExperimentReport) -> Option<ReportFlag> {
    let passed = study.total_budget.limits().filter_map(|(name, limit)| {
        let spent = *report.spent.get(name)?;
        // A sum of costs that meets the cap exactly can round to just above it.
        (spent > limit * (1.0 + 1e-12)).then(|| format!("{} {} of {}", resource(name), number(spent), number(limit)))
    });
    some_named(passed).map(|passed| halt("cost_cap", format!("The cost cap is passed: {passed}.")))
}

fn some_named<T: std::fmt::Display + Ord>(names: impl IntoIterator<Item = T>) -> Option<String> {
    let mut names = names.into_iter().peekable();
    names.peek().is_some().then(|| named(names))
}

fn verifier_differs(study: &Study) -> Option<String> {
    let marks: [fn(&Observation) -> Option<&String>; 2] = [
        |trial| trial.verifier_hash.as_ref().or(trial.record.verifier_hash.as_ref()),
        // Where the service graded, its hash settles the matter.
        |trial| trial.record.verifier_version.as_ref().filter(|_| trial.verifier_hash.is_none()),
    ];
    let place = marks.into_iter().find_map(|mark| {
        let mut by_task = BTreeMap::<_, BTreeSet<_>>::new();
        let mut by_arm = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
        for trial in &study.observations {
            let Some(mark) = mark(trial) else { continue };
            by_task.entry(&trial.task).or_default().insert(mark);
            let (marks, tasks) = by_arm.entry(&trial.arm).or_default();
            marks.insert(mark);
            tasks.insert(&trial.task);
        }
        // Arms on different tasks can be held to one verifier only where each has one for all of its tasks.
        let uniform = by_arm.values().all(|(marks, tasks)| marks.len() == 1 && tasks.len() > 1);
        let distinct: BTreeSet<_> = by_arm.values().flat_map(|(marks, _)| marks).collect();
        let changed = by_task.iter().filter(|(_, marks)| marks.len() > 1).map(|(task, _)| task);
        some_named(changed).or_else(|| (uniform && distinct.len() > 1).then(|| "all tasks".to_owned()))
    })?;
    Some(format!("The verifier differs between arms or runs on {place}, so their verdicts cannot be compared."))
}

fn met_outside(study: &Study, strays: &[&StrayTrial]) -> Option<String> {
    let tasks = some_named(study.met_outside.iter().chain(strays.iter().map(|stray| &stray.task)))?;
    Some(format!("The agent met {tasks} outside the registered cells, and may have learnt from that."))
}

fn lesson_postdates(study: &Study) -> Option<String> {
    let cites = |trial: &&Observation| {
        let record = &trial.record;
        // A baseline trial may carry the lesson's date and say that it did not see it.
        record.lesson_visible != Some(false) || record.retrieved_source_ids.as_ref().is_some_and(|ids| !ids.is_empty())
    };
    let early =
        |trial: &&Observation| trial.record.lesson_available_at.zip(trial.at).is_some_and(|(from, at)| from > at);
    let tasks = some_named(study.observations.iter().filter(cites).filter(early).map(|trial| &trial.task))?;
    Some(format!("A lesson became available only after the trial that cites it, on {tasks}."))
}

fn not_strict(study: &Study) -> Option<String> {
    let is_opinion = |origin: &String| {
        origin.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| OPINIONS.contains(&word))
    };
    let loose = study.observations.iter().filter(|trial| {
        let forgeable = study.graded_elsewhere && trial.record.verdict_author_outside_write_set == Some(false);
        let by_origin = || study.graded_elsewhere && trial.record.verdict_origin.as_ref().is_some_and(is_opinion);
        forgeable || trial.class.map_or_else(by_origin, |class| class != Class::Strict)
    });
    let tasks: Vec<_> = loose.map(|trial| &trial.task).collect();
    Some(format!(
        "Not strict: {} on {} came from an opinion, or from a grader that the agent could read or change.",
        counted(tasks.len() as u64, "verdict"),
        some_named(tasks)?,
    ))
}

fn off_arm(study: &Study, report: &ExperimentReport, strays: &[&StrayTrial]) -> Option<String> {
    let arms: BTreeSet<_> = report.arms.iter().map(|measures| &measures.arm).collect();
    // Some harnesses describe the method in `arm_assignment`, so only an arm's name counts.
    let reassigned = study.observations.iter().filter(|trial| {
        trial.record.arm_assignment.as_ref().is_some_and(|assigned| *assigned != trial.arm && arms.contains(assigned))
    });
    let places = strays.iter().map(|stray| (&stray.task, &stray.arm));
    let places = places.chain(reassigned.map(|trial| (&trial.task, &trial.arm)));
    let places = some_named(places.map(|(task, arm)| format!("{task} in {arm}")))?;
    Some(format!("A trial ran off its assigned arm: {places}."))
}

fn duplicates(study: &Study) -> Option<String> {
    let (mut own, mut harness) = (BTreeSet::new(), BTreeSet::new());
    let mut repeated = Vec::new();
    for trial in &study.observations {
        repeated.extend(trial.trial.as_ref().filter(|id| !own.insert(*id)));
        repeated.extend(trial.record.trial_id.as_ref().filter(|id| !harness.insert(*id)));
    }
    Some(format!("Duplicate trial ids: {}. One run may be counted more than once.", some_named(repeated)?))
}

fn mixed_drivers(study: &Study) -> Option<String> {
    let arms = |driver| {
        let driven = study.observations.iter().filter(|trial| trial.record.driver == Some(driver));
        some_named(driven.map(|trial| &trial.arm))
    };
    let (mock, real) = (arms(Driver::Mock)?, arms(Driver::Real)?);
    Some(format!("Trials from a mock driver ({mock}) are pooled with trials from a real one ({real})."))
}
