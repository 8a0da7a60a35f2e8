//! Dealing an experiment's tasks to its arms.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Cell, Design, Plan};
use crate::domain::digest::Digest;

/// By task.
pub type Assignment = BTreeMap<String, Place>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// In the order in which to run them.
    pub arms: Vec<String>,
    pub stratum: Option<String>,
}

/// A hash in place of a generator, so that a seed deals the same way in every release.
fn lot(seed: u32, names: &[&str]) -> [u8; 32] {
    Digest::of_parts([seed.to_string().as_str()].iter().chain(names)).0
}

/// Places new tasks, each given with its stratum, so that the arms stay level within each stratum and overall.
///
/// Under a paired design every arm has every task, and what is kept level is which arm goes first.
pub fn deal(plan: &Plan, earlier: &Assignment, mut tasks: Vec<(String, Option<String>)>) -> Assignment {
    let mut within: HashMap<(Option<String>, String), usize> = HashMap::new();
    let mut overall: HashMap<String, usize> = HashMap::new();
    for place in earlier.iter().filter(|(task, _)| plan.tasks.contains_key(*task)).map(|(_, place)| place) {
        *within.entry((place.stratum.clone(), place.arms[0].clone())).or_default() += 1;
        *overall.entry(place.arms[0].clone()).or_default() += 1;
    }
    tasks.retain(|(task, _)| !earlier.contains_key(task));
    tasks.sort_by_cached_key(|(task, stratum)| (stratum.clone(), lot(plan.seed, &["deal", task])));
    let mut dealt = Assignment::new();
    for (task, stratum) in tasks {
        let mut arms = plan.arms.clone();
        arms.sort_by_cached_key(|arm| {
            let here = within.get(&(stratum.clone(), arm.clone())).copied();
            (here, overall.get(arm).copied(), lot(plan.seed, &["arm", &task, arm]))
        });
        *within.entry((stratum.clone(), arms[0].clone())).or_default() += 1;
        *overall.entry(arms[0].clone()).or_default() += 1;
        if plan.design == Design::Split {
            arms.truncate(1);
        }
        dealt.insert(task, Place { arms, stratum });
    }
    dealt
}

/// In the order in which to run them: phase by phase, with the tasks shuffled so that their order shows no stratum.
pub fn cells(plan: &Plan, assignment: &Assignment) -> Vec<Cell> {
    let mut tasks: Vec<_> = plan.tasks.iter().collect();
    tasks.sort_by_cached_key(|(task, _)| lot(plan.seed, &["order", task]));
    let phases = plan.phases.iter().cloned().map(Some).chain(plan.phases.is_empty().then_some(None));
    let mut cells = Vec::new();
    for phase in phases {
        for &(task, &version) in &tasks {
            let cell = |arm: &String| Cell { task: task.clone(), version, arm: arm.clone(), phase: phase.clone() };
            cells.extend(assignment.get(task).into_iter().flat_map(|place| &place.arms).map(cell));
        }
    }
    cells
}
