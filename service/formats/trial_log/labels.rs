//! Which of a log's other columns divide it into strata.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::{Spare, flattened};
use crate::domain::experiment::Observation;

/// A column with more values than this is an id or a measurement.
const MAX_VALUES: usize = 50;

/// Adds the labels that are asked for or written as such, and any unread column that sorts the tasks into groups.
pub(super) fn add(trials: &mut [Observation], cells: &[Spare], asked: &[String]) {
    let asked: BTreeSet<String> = asked.iter().map(|name| flattened(name)).collect();
    let mut unread: BTreeMap<&str, Vec<(&str, &str)>> = BTreeMap::new();
    for (trial, cells) in trials.iter().zip(cells) {
        for (name, (text, _)) in cells.iter().filter(|(_, (_, is_read))| !is_read) {
            unread.entry(name).or_default().push((&trial.task, text));
        }
    }
    let grouping = unread.into_iter().filter(|(_, pairs)| groups_tasks(pairs)).map(|(name, _)| name.to_owned());
    let taken: BTreeSet<String> = grouping.chain(asked).collect();
    for (trial, cells) in trials.iter_mut().zip(cells) {
        // In this order a task's own label replaces a trial's, which the agent could choose.
        for (name, (text, is_read)) in cells {
            let written = ["labels.", "task_labels."].iter().find_map(|prefix| name.strip_prefix(prefix));
            if let Some(label) = written.filter(|_| !is_read).or(taken.get(name).map(String::as_str)) {
                trial.labels.insert(label.to_owned(), text.clone());
            }
        }
        let cell = |name: &str| cells.get(name).map(|(text, _)| text);
        let distance = |name: &str| cell(name)?.to_lowercase().parse().ok();
        let (record, own) = (&mut trial.record, distance("task_labels.distance"));
        let own = own.or_else(|| distance("task_labels.novelty_distance"));
        record.novelty_distance = own.or(record.novelty_distance).or_else(|| distance("distance"));
        record.family_id = cell("task_labels.family").cloned().or(record.family_id.take());
    }
}

/// Whether each task has one value, and tasks share values without all sharing one.
fn groups_tasks(pairs: &[(&str, &str)]) -> bool {
    let mut by_task = BTreeMap::new();
    let is_steady = pairs.iter().all(|(task, text)| *by_task.entry(*task).or_insert(*text) == *text);
    let values = by_task.values().collect::<BTreeSet<_>>().len();
    is_steady && (2..=MAX_VALUES.min(by_task.len() / 2)).contains(&values)
}
