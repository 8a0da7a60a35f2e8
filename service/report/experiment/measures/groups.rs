//! Observations sorted into arms, phases, tasks and runs.

use std::collections::{BTreeMap, HashMap};

use super::{
    run::{DISTANCE, NEVER_SENT, Run},
    sample::by_task,
};
use crate::report::experiment::{
    Observation, Study,
    model::{CellOutcomes, StrayTrial, TaskOutcomes},
};

const NAMES_OF_BEFORE: [&str; 6] = ["before", "baseline", "pre", "pretest", "pre_test", "pre-test"];

type Side<'a> = (&'a str, Option<&'a str>);

/// One arm in one phase. It has at least one run.
pub struct Group<'a> {
    pub arm: &'a str,
    pub phase: Option<&'a str>,
    pub runs: Vec<&'a Run<'a>>,
}

/// Owns the runs that groups point to.
pub struct Sorted<'a> {
    sides: Vec<(Side<'a>, Vec<Run<'a>>)>,
    pub before: Option<&'a str>,
    pub outside: Vec<StrayTrial>,
}

impl<'a> Sorted<'a> {
    pub fn new(study: &'a Study) -> Self {
        let mut cells = BTreeMap::<Side, BTreeMap<&str, Vec<&Observation>>>::new();
        for cell in study.cells.iter().flatten() {
            cells.entry((&cell.arm, cell.phase.as_deref())).or_default().entry(&cell.task).or_default();
        }
        let mut outside = Vec::new();
        for seen in &study.observations {
            let (side, task) = ((seen.arm.as_str(), seen.phase.as_deref()), seen.task.as_str());
            if study.cells.is_none() || cells.get(&side).is_some_and(|tasks| tasks.contains_key(task)) {
                cells.entry(side).or_default().entry(task).or_default().push(seen);
            } else {
                let (trial, arm, phase) = (seen.trial.clone(), seen.arm.clone(), seen.phase.clone());
                outside.push(StrayTrial { trial, task: task.to_owned(), arm, phase });
            }
        }
        let mut sides: Vec<(Side, Vec<Run>)> = cells
            .into_iter()
            .map(|(side, tasks)| (side, tasks.into_iter().flat_map(|(task, seen)| runs(study, task, seen)).collect()))
            .collect();
        share_distances(&mut sides);

        let planned = study.plan.iter();
        let arms = planned.clone().flat_map(|plan| &plan.arms).chain(study.observations.iter().map(|seen| &seen.arm));
        let arms = ranks(std::iter::once(&study.control).chain(arms).map(String::as_str));
        let phases = study.observations.iter().filter_map(|seen| seen.phase.as_ref());
        let phases = planned.flat_map(|plan| &plan.phases).chain(phases).map(String::as_str);
        let named = || phases.clone().find(|phase| NAMES_OF_BEFORE.iter().any(|name| name.eq_ignore_ascii_case(phase)));
        let before = study.before.as_deref().or_else(named);
        let phases = ranks(before.into_iter().chain(phases));
        let rank = |ranks: &HashMap<&str, usize>, name| ranks.get(name).copied().unwrap_or(usize::MAX);
        sides.sort_by_key(|&((arm, phase), _)| (rank(&arms, arm), arm, phase.map(|phase| rank(&phases, phase))));
        Self { sides, before, outside }
    }

    /// The control first, and each arm's phases in their order.
    pub fn groups(&self) -> Vec<Group<'_>> {
        self.sides
            .iter()
            .map(|((arm, phase), runs)| Group { arm, phase: *phase, runs: runs.iter().collect() })
            .collect()
    }
}

/// Where each name first appears.
pub fn ranks<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut ranks = HashMap::new();
    for (at, name) in names.enumerate() {
        ranks.entry(name).or_insert(at);
    }
    ranks
}

fn runs<'a>(study: &'a Study, task: &'a str, trials: Vec<&'a Observation>) -> Vec<Run<'a>> {
    if trials.is_empty() {
        return vec![Run::new(study, task, trials)];
    }
    if study.cells.is_none() {
        return trials.into_iter().map(|trial| Run::new(study, task, vec![trial])).collect();
    }
    let mut attempts = BTreeMap::<_, Vec<_>>::new();
    for trial in trials {
        attempts.entry((&trial.record.batch, &trial.record.seed)).or_default().push(trial);
    }
    attempts.into_values().map(|trials| Run::new(study, task, trials)).collect()
}

/// A run that does not give its task's distance, such as one never sent, takes it from a run that does.
fn share_distances<'a>(sides: &mut [(Side<'a>, Vec<Run<'a>>)]) {
    let runs = sides.iter().flat_map(|(_, runs)| runs);
    let known: HashMap<&'a str, &'a str> = runs.filter_map(|run| Some((run.task, run.label(DISTANCE)?))).collect();
    for run in sides.iter_mut().flat_map(|(_, runs)| runs) {
        if let Some(&distance) = known.get(run.task) {
            run.labels.entry(DISTANCE).or_insert(distance);
        }
    }
}

pub fn find<'g, 'a>(groups: &'g [Group<'a>], arm: &str, phase: Option<&str>) -> Option<&'g Group<'a>> {
    groups.iter().find(|group| group.arm == arm && group.phase == phase)
}

pub fn raw_outcomes(groups: &[Group]) -> Vec<TaskOutcomes> {
    let mut tasks = BTreeMap::new();
    for group in groups {
        for runs in by_task(&group.runs) {
            let words = runs.iter().flat_map(|run| if run.words.is_empty() { &[NEVER_SENT] } else { &run.words[..] });
            let row = tasks.entry(runs[0].task).or_insert_with(|| TaskOutcomes {
                task: runs[0].task.to_owned(),
                distance: runs[0].label(DISTANCE).map(str::to_owned),
                cells: Vec::new(),
            });
            row.cells.push(CellOutcomes {
                arm: group.arm.to_owned(),
                phase: group.phase.map(str::to_owned),
                solved: runs.iter().filter(|run| run.solved()).count() as u64,
                runs: runs.len() as u64,
                outcomes: words.map(|word| (*word).to_owned()).collect(),
            });
        }
    }
    tasks.into_values().collect()
}
