//! Rates by label, and whether a comparison survives them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    groups::Group,
    run::Run,
    sample::{Runs, Sides, TINY, by_task, partition, snap, solved, task_means},
};
use crate::report::experiment::model::{Figure, StrataCheck, Stratification, StratumRate};

/// A label with more values is an id, not a grouping.
pub const MAX_VALUES: usize = 200;
const DIFFERENT_MIX: f64 = 0.2;
const UNLABELLED: &str = "(none)";

#[derive(Clone, Copy, Default)]
struct Sum {
    solved: f64,
    tasks: f64,
}

/// The labels that split the runs, and those left out for having too many values.
pub fn labels<'a>(groups: &[Group<'a>]) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut values = BTreeMap::<&str, (usize, BTreeSet<&str>)>::new();
    let runs = || groups.iter().flat_map(|group| &group.runs);
    for (name, value) in runs().flat_map(|run| &run.labels) {
        let (count, seen) = values.entry(name).or_default();
        *count += 1;
        seen.insert(value);
    }
    let all = runs().count();
    values.retain(|_, (count, seen)| seen.len() > 1 || *count < all);
    values.keys().copied().partition(|name| values[name].1.len() <= MAX_VALUES)
}

pub fn measure(label: &str, groups: &[Group], compared: &[(&Group, &Group, Sides)]) -> Stratification {
    let mut rates = Vec::new();
    for group in groups {
        rates.extend(split(&group.runs, label).into_iter().map(|(value, runs)| StratumRate {
            value: value.to_owned(),
            arm: group.arm.to_owned(),
            phase: group.phase.map(str::to_owned),
            solved: solved(&runs),
        }));
    }
    rates.sort_by(|a, b| a.value.cmp(&b.value));
    let checks = compared.iter().filter_map(|(arm, control, sides)| check(label, arm, control, sides)).collect();
    Stratification { label: label.to_owned(), rates, checks }
}

fn split<'a>(runs: &Runs<'a>, label: &str) -> BTreeMap<&'a str, Vec<&'a Run<'a>>> {
    partition(runs, |run| Some(run.label(label).unwrap_or(UNLABELLED)))
}

/// The arm's and the control's sum in each stratum, and over all of them.
fn sums<'a>(label: &str, sides: [&Runs<'a>; 2]) -> (BTreeMap<&'a str, [Sum; 2]>, [Sum; 2]) {
    let (mut strata, mut all) = (BTreeMap::<_, [Sum; 2]>::new(), [Sum::default(); 2]);
    for (side, runs) in sides.into_iter().enumerate() {
        for (value, runs) in split(runs, label) {
            let shares = task_means(&runs, Run::share);
            let sum = Sum { solved: shares.values().sum(), tasks: shares.len() as f64 };
            strata.entry(value).or_default()[side] = sum;
            all[side] = Sum { solved: all[side].solved + sum.solved, tasks: all[side].tasks + sum.tasks };
        }
    }
    (strata, all)
}

fn difference([arm, control]: [Sum; 2]) -> Option<f64> {
    (arm.tasks > 0.0 && control.tasks > 0.0).then(|| snap(arm.solved / arm.tasks - control.solved / control.tasks))
}

fn check(label: &str, arm: &Group, control: &Group, sides: &Sides) -> Option<StrataCheck> {
    // A label that differs between the sides of one task, such as the model, describes the arm and not its tasks.
    let same = |(ours, theirs): (&Runs, &Runs)| ours[0].label(label) == theirs[0].label(label);
    if sides.paired && !by_task(&sides.arm).zip(by_task(&sides.control)).all(same) {
        return None;
    }
    // The mix is that of the arms' own rates, which hold the tasks that pairing leaves out.
    let (strata, all) = sums(label, [&arm.runs, &control.runs]);
    let apart = strata.values().map(|[a, b]| (a.tasks / all[0].tasks - b.tasks / all[1].tasks).abs());
    let mix_distance = apart.sum::<f64>() / 2.0;

    let (strata, all) = sums(label, [&sides.arm, &sides.control]);
    let weighted = |&[a, b]: &[Sum; 2]| {
        let weight = a.tasks * b.tasks / (a.tasks + b.tasks);
        Some((weight * difference([a, b])?, weight))
    };
    let adjusted = strata.values().filter_map(weighted).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    let overall = difference(all)?;
    let carries_it = |stratum: &[Sum; 2]| {
        let rest = [0, 1].map(|side| Sum {
            solved: all[side].solved - stratum[side].solved,
            tasks: all[side].tasks - stratum[side].tasks,
        });
        difference(rest).is_some_and(|rest| rest * overall <= 0.0)
    };
    let carriers: Vec<_> = strata.iter().filter(|(_, stratum)| carries_it(stratum)).map(|(value, _)| *value).collect();
    // A lead of one task lies in one stratum whatever the label.
    let telling = overall.abs() * all[0].tasks.min(all[1].tasks) > 1.0 + TINY;
    Some(StrataCheck {
        arm: arm.arm.to_owned(),
        phase: arm.phase.map(str::to_owned),
        mix_distance,
        mix_differs: mix_distance >= DIFFERENT_MIX - TINY,
        adjusted_difference: Figure::or(adjusted.map(|(sum, weight)| snap(sum / weight)), "the arms share no stratum"),
        explained_by: (telling && carriers.len() == 1).then(|| carriers[0].to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use crate::report::experiment::Observation;

    fn module(name: &str, side: &str, marks: &str) -> Vec<Observation> {
        let labels = [("module".to_owned(), name.to_owned())];
        plain(side, marks).into_iter().map(|seen| Observation { labels: labels.clone().into(), ..seen }).collect()
    }

    #[test]
    fn a_lead_that_comes_from_an_easier_mix_is_gone_within_strata() {
        let control = [module("easy", "a", "1"), module("hard", "a", "-000")].concat();
        let report = report(&[control, module("easy", "b", "----111"), module("hard", "b", "-------0")]);
        let check = &report.strata[0].checks[0];
        assert_eq!((report.comparisons[0].difference, check.adjusted_difference.value), (0.5, Some(0.0)));
        assert_eq!((check.mix_distance, check.mix_differs), (0.5, true));
        let rates: Vec<_> = report.strata[0].rates.iter().map(|rate| counts(rate.solved)).collect();
        assert_eq!(rates, [(1, 1), (3, 3), (0, 3), (0, 1)]);
    }

    #[test]
    fn one_stratum_explains_a_gain_only_when_the_rest_show_none() {
        for (x, y, explained_by) in [("110", "---000", Some("x")), ("110", "---100", None), ("100", "---000", None)] {
            let control = [module("x", "a", "000"), module("y", "a", "---000")].concat();
            let check = &report(&[control, module("x", "b", x), module("y", "b", y)]).strata[0].checks[0];
            assert_eq!((check.explained_by.as_deref(), check.mix_differs), (explained_by, false));
        }
    }

    #[test]
    fn a_label_that_names_the_arm_is_not_a_mix_of_tasks() {
        assert_eq!(report(&[module("old", "a", "00"), module("new", "b", "11")]).strata[0].checks, []);
    }
}
