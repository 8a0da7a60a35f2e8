//! Cost, tokens, time and calls.

use std::collections::BTreeMap;

use super::{
    run::{RESOURCES, used},
    sample::{Runs, Sides, TINY, average, task_means, trials},
};
use crate::report::experiment::{
    Observation,
    model::{ComputeRatio, Figure, Spending},
};

const CLEARLY_MORE: f64 = 1.25;

pub fn in_all(observations: &[Observation]) -> BTreeMap<String, f64> {
    let total = |name| observations.iter().filter_map(|seen| used(&seen.record, name)).reduce(|sum, more| sum + more);
    RESOURCES.into_iter().filter_map(|name| Some((name.to_owned(), total(name)?.min(f64::MAX)))).collect()
}

pub fn of_arm(runs: &Runs) -> Vec<Spending> {
    let (sent, solved) = (trials(runs).count(), runs.iter().filter(|run| run.solved()).count());
    let spending = |name: &str| {
        let amounts: Vec<_> = trials(runs).filter_map(|(trial, _)| used(&trial.record, name)).collect();
        let total = (amounts.len() == sent).then(|| amounts.iter().sum::<f64>());
        let unknown = format!("only {} of {sent} trials report {name}", amounts.len());
        let per_solution = match solved {
            0 => Figure::undefined("nothing was solved"),
            _ => Figure::or(total.map(|total| total / solved as f64), &unknown),
        };
        let (name, reported) = (name.to_owned(), amounts.len() as u64);
        (reported > 0).then(|| Spending { name, reported, total: Figure::or(total, &unknown), per_solution })
    };
    RESOURCES.into_iter().filter_map(spending).collect()
}

pub fn ratios(sides: &Sides) -> Vec<ComputeRatio> {
    let ratio = |name: &str| {
        let [mut arm, mut control] = [&sides.arm, &sides.control].map(|runs| task_means(runs, |run| run.used(name)));
        if sides.paired {
            arm.retain(|task, _| control.contains_key(task));
            control.retain(|task, _| arm.contains_key(task));
        }
        let (arm, control) = (average(arm.into_values())?, average(control.into_values())?);
        let ratio = Figure::or((control > 0.0).then(|| arm / control), "the control used none");
        (arm + control).is_finite().then(|| ComputeRatio { name: name.to_owned(), arm, control, ratio })
    };
    RESOURCES.into_iter().filter_map(ratio).collect()
}

/// Time is left out, since a busy machine stretches it.
pub fn winner_used_more(difference: f64, ratios: &[ComputeRatio]) -> bool {
    let more = |used: &ComputeRatio| {
        let (winner, loser) = if difference > 0.0 { (used.arm, used.control) } else { (used.control, used.arm) };
        winner > 0.0 && winner >= loser * (CLEARLY_MORE - TINY)
    };
    difference != 0.0 && ratios.iter().filter(|used| used.name != "elapsed_seconds").any(more)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixtures::*;

    #[test]
    fn a_solution_bears_the_cost_of_failures_and_an_unknown_cost_is_not_zero() {
        let paid = |side, marks| trials(side, marks, json!({"cost_usd": 0.5}));
        let report = report(&[paid("a", "10e1"), paid("b", "00"), paid("c", "1"), plain("c", "-1")]);
        let [a, b, c] = [0, 1, 2].map(|arm| report.arms[arm].spending[0].per_solution.clone());
        near(a.value, 1.0);
        assert_eq!(b.undefined.unwrap(), "nothing was solved");
        assert_eq!(c.undefined.unwrap(), "only 1 of 2 trials report cost_usd");
    }

    #[test]
    fn a_win_on_three_times_the_tokens_is_at_higher_compute() {
        for (marks, tokens, higher) in [("11", 300, true), ("11", 110, false), ("10", 300, false), ("00", 30, true)] {
            let arm = trials("b", marks, json!({"input_tokens": tokens - 1, "output_tokens": 1}));
            let comparison = &report(&[trials("a", "10", json!({"tokens": 100})), arm]).comparisons[0];
            near(comparison.compute[0].ratio.value, f64::from(tokens) / 100.0);
            assert_eq!(comparison.higher_compute, higher, "{marks} {tokens}");
        }
    }
}
