//! One side against another.

use std::collections::HashMap;

use super::{
    groups::Group,
    run::Run,
    sample::{Sides, by_task, partition, task_mean, task_means},
    spending,
};
use crate::{
    report::experiment::{
        Study,
        model::{ArmComparison, BatchDifference, Figure},
    },
    stats::{fisher, mcnemar, newcombe, paired_interval, tasks_per_arm},
};

const ALPHA: f64 = 0.05;
const POWER: f64 = 0.8;
const USUAL_GAIN: f64 = 0.2;

pub struct Setting<'a> {
    pub study: &'a Study,
    pub before: Option<&'a str>,
    /// Where each batch first appears.
    pub batches: HashMap<&'a str, usize>,
}

pub fn compare(setting: &Setting, arm: &Group, control: &Group, sides: &Sides) -> Option<ArmComparison> {
    let difference = sides.difference()?;
    let differences: Vec<f64> = if sides.paired { sides.differences().into_values().collect() } else { Vec::new() };
    let count = |kind: fn(f64) -> bool| differences.iter().filter(|difference| kind(**difference)).count() as u64;
    let (wins, losses) = (count(|difference| difference > 0.0), count(|difference| difference < 0.0));
    let (interval, p_value) = if sides.paired {
        (paired_interval(&differences, setting.study.seed)?, mcnemar(wins, losses))
    } else {
        unpaired(sides, difference)?
    };
    // With repeats, many small wins can stand against a larger loss, and then the p-value speaks for the other side.
    let agrees = !sides.paired || (wins > losses) == (difference > 0.0);
    let [tasks, control_tasks] = [&sides.arm, &sides.control].map(|runs| by_task(runs).count() as u64);
    let (compute, stated_gain) = (spending::ratios(sides), setting.study.gain.unwrap_or(USUAL_GAIN));
    Some(ArmComparison {
        arm: arm.arm.to_owned(),
        control: control.arm.to_owned(),
        phase: arm.phase.map(str::to_owned),
        control_phase: control.phase.map(str::to_owned),
        baseline: arm.phase.is_some() && arm.phase == setting.before,
        paired: sides.paired,
        wins,
        losses,
        ties: differences.len() as u64 - wins - losses,
        difference,
        interval,
        p_value,
        detected: agrees && p_value < ALPHA && (interval[0] > 0.0 || interval[1] < 0.0),
        tasks,
        control_tasks,
        unshared_tasks: sides.unshared as u64,
        higher_compute: spending::winner_used_more(difference, &compute),
        compute,
        batches: batches(setting, sides),
        points_per_task: 100.0 / tasks.min(control_tasks) as f64,
        stated_gain,
        tasks_needed: tasks_needed(task_mean(&sides.control, Run::share)?, stated_gain),
    })
}

/// A repeated task counts as its share of one. The tests need whole tasks, so the sums are rounded towards each other.
fn unpaired(sides: &Sides, difference: f64) -> Option<([f64; 2], f64)> {
    let whole = |runs, ahead: bool| {
        let shares = task_means(runs, Run::share);
        let sum = (shares.values().sum::<f64>() * 1e6).round() / 1e6;
        (if ahead { sum.floor() } else { sum.ceil() } as u64, shares.len() as u64)
    };
    let ((a, of_a), (b, of_b)) = (whole(&sides.arm, difference > 0.0), whole(&sides.control, difference <= 0.0));
    let [low, high] = newcombe(a, of_a, b, of_b)?;
    // The rounding may only widen the interval, and never make a lead for the other side.
    let rounded = a as f64 / of_a as f64 - b as f64 / of_b as f64;
    let (shift, reversed) = (difference - rounded, rounded * difference <= 0.0);
    let interval = [(low + shift.min(0.0)).max(-1.0), (high + shift.max(0.0)).min(1.0)];
    Some((interval, if reversed { 1.0 } else { fisher(a, of_a, b, of_b)? }))
}

fn batches(setting: &Setting, sides: &Sides) -> Vec<BatchDifference> {
    let control = partition(&sides.control, Run::batch);
    let within = |(batch, runs): (&str, Vec<_>)| {
        let sides = Sides::new(&runs, control.get(batch)?);
        let (difference, compute) = (sides.difference()?, spending::ratios(&sides));
        Some(BatchDifference { batch: batch.to_owned(), difference, compute })
    };
    let mut found: Vec<_> = partition(&sides.arm, Run::batch).into_iter().filter_map(within).collect();
    found.sort_by_key(|found| setting.batches.get(found.batch.as_str()).copied());
    found
}

fn tasks_needed(control: f64, gain: f64) -> Figure {
    if control + gain > 1.0 + 1e-9 {
        return Figure::undefined("the control leaves no room for such a gain");
    }
    let tasks = tasks_per_arm(control, (control + gain).min(1.0), POWER, ALPHA);
    Figure::or(tasks.map(|tasks| tasks as f64), "the stated gain is not above zero")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixtures::*;

    fn wins(count: usize, tasks: usize) -> String {
        "1".repeat(count) + &"0".repeat(tasks - count)
    }

    #[test]
    fn the_same_cells_say_less_as_repeats_of_fewer_tasks() {
        let single = report(&[plain("a", &wins(0, 99)), plain("b", &wins(7, 99))]);
        let thrice = [3, 2, 2].map(|count| [plain("a", &wins(0, 33)), plain("b", &wins(count, 33))].concat());
        for (report, counts, p_value, [low, high]) in
            [(single, (7, 0, 92), 0.015625, [0.02, 0.12]), (report(&thrice), (3, 0, 30), 0.25, [0.0, 0.16])]
        {
            let found = &report.comparisons[0];
            assert_eq!(((found.wins, found.losses, found.ties), found.detected), (counts, p_value < 0.05));
            near(found.difference, 7.0 / 99.0);
            near(found.p_value, p_value);
            assert!((found.interval[0] - low).abs() < 0.012 && (found.interval[1] - high).abs() < 0.012, "{found:?}");
        }
    }

    #[test]
    fn arms_on_different_tasks_are_compared_unpaired_however_often_they_ran() {
        for times in [1, 10] {
            let once = [plain("a", "11100"), plain("b", "-----11110")].concat();
            let found = &report(&vec![once; times]).comparisons[0];
            assert_eq!((found.paired, found.ties, found.points_per_task), (false, 0, 20.0));
            near(found.interval[0], -0.309813);
            near(found.interval[1], 0.603964);
            near(found.p_value, 1.0);
            near(found.tasks_needed.value, 82.0);
        }
    }

    #[test]
    fn pairing_leaves_out_tasks_that_one_side_skipped() {
        let found = &report(&[plain("a", "1100"), plain("b", "11--")]).comparisons[0];
        assert_eq!((found.paired, found.difference, found.ties, found.unshared_tasks), (true, 0.0, 2, 2));
        assert_eq!(found.tasks_needed.value, None);
    }

    #[test]
    fn batches_keep_the_order_in_which_they_ran() {
        let batch =
            |name, a, b| [trials("a", a, json!({"batch": name})), trials("b", b, json!({"batch": name}))].concat();
        let found = &report(&[batch("9", "00", "10"), batch("10", "--11", "--00")]).comparisons[0];
        let batches: Vec<_> = found.batches.iter().map(|batch| (batch.batch.as_str(), batch.difference)).collect();
        assert_eq!(batches, [("9", 0.5), ("10", -1.0)]);
    }
}
