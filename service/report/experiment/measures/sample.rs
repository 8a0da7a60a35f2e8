//! Counting over runs with the task as the unit. Every list of runs here is sorted by task.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{PASS, Run};
use crate::{
    report::{experiment::Observation, rate::Rate},
    stats::{Z_95, mean},
};

/// Below this, a difference between means is rounding.
pub const TINY: f64 = 1e-9;

pub type Runs<'a> = [&'a Run<'a>];

pub fn by_task<'s, 'a>(runs: &'s Runs<'a>) -> impl Iterator<Item = &'s Runs<'a>> {
    runs.chunk_by(|a, b| a.task == b.task)
}

pub fn partition<'a, K: Ord>(runs: &Runs<'a>, key: impl Fn(&'a Run<'a>) -> Option<K>) -> BTreeMap<K, Vec<&'a Run<'a>>> {
    let mut parts = BTreeMap::<K, Vec<_>>::new();
    for &run in runs {
        if let Some(key) = key(run) {
            parts.entry(key).or_default().push(run);
        }
    }
    parts
}

/// Each trial, and whether it solved its task.
pub fn trials<'a>(runs: &Runs<'a>) -> impl Iterator<Item = (&'a Observation, bool)> {
    runs.iter().flat_map(|run| run.trials.iter().zip(&run.words).map(|(trial, word)| (*trial, *word == PASS)))
}

/// Each task's mean over the runs that have the value.
pub fn task_means<'a>(runs: &Runs<'a>, value: impl Fn(&Run<'a>) -> Option<f64>) -> BTreeMap<&'a str, f64> {
    let of_task = |runs: &Runs<'a>| Some((runs[0].task, average(runs.iter().filter_map(|run| value(run)))?));
    by_task(runs).filter_map(of_task).collect()
}

pub fn task_mean<'a>(runs: &Runs<'a>, value: impl Fn(&Run<'a>) -> Option<f64>) -> Option<f64> {
    average(task_means(runs, value).into_values())
}

pub fn average(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    mean(&values.into_iter().collect::<Vec<_>>())
}

/// A rate whose interval is as wide as its number of tasks demands, however often each was repeated.
pub fn rate<'a>(cases: impl IntoIterator<Item = (&'a str, bool)>) -> Rate {
    let cases: Vec<_> = cases.into_iter().collect();
    let counted = Rate::of(cases.iter().filter(|(_, yes)| *yes).count() as u64, cases.len() as u64);
    let squares: usize = cases.chunk_by(|a, b| a.0 == b.0).map(|repeats| repeats.len().pow(2)).sum();
    let Some(share) = counted.rate.filter(|_| squares > cases.len()) else { return counted };
    // Wilson's interval at Kish's effective size, which is the number of tasks when each is repeated alike.
    let (n, z2) = ((cases.len() as f64).powi(2) / squares as f64, Z_95 * Z_95);
    let centre = (share * n + z2 / 2.0) / (n + z2);
    let reach = Z_95 * (n * share * (1.0 - share) + z2 / 4.0).sqrt() / (n + z2);
    Rate { interval: Some([(centre - reach).clamp(0.0, share), (centre + reach).clamp(share, 1.0)]), ..counted }
}

pub fn solved(runs: &Runs) -> Rate {
    rate(runs.iter().map(|run| (run.task, run.solved())))
}

/// The runs on which two sides are compared.
pub struct Sides<'a> {
    pub arm: Vec<&'a Run<'a>>,
    pub control: Vec<&'a Run<'a>>,
    pub paired: bool,
    pub unshared: usize,
}

impl<'a> Sides<'a> {
    /// Pairs them unless that would drop more than half of the smaller side's tasks.
    pub fn new(arm: &Runs<'a>, control: &Runs<'a>) -> Self {
        let [ours, theirs] = [arm, control].map(|runs| runs.iter().map(|run| run.task).collect::<BTreeSet<_>>());
        let shared = &ours & &theirs;
        let paired = !shared.is_empty() && 2 * shared.len() >= ours.len().min(theirs.len());
        let keep = |runs: &Runs<'a>| runs.iter().copied().filter(|run| !paired || shared.contains(run.task)).collect();
        Self { arm: keep(arm), control: keep(control), paired, unshared: ours.len() + theirs.len() - 2 * shared.len() }
    }

    pub fn difference(&self) -> Option<f64> {
        Some(snap(task_mean(&self.arm, Run::share)? - task_mean(&self.control, Run::share)?))
    }

    /// For each task that both sides ran.
    pub fn differences(&self) -> BTreeMap<&'a str, f64> {
        let control = task_means(&self.control, Run::share);
        let less_control = |(task, share): (&'a str, f64)| Some((task, share - control.get(task)?));
        task_means(&self.arm, Run::share).into_iter().filter_map(less_control).collect()
    }
}

pub fn snap(difference: f64) -> f64 {
    if difference.abs() < TINY { 0.0 } else { difference }
}
