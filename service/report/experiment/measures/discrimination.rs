//! Whether a metric tells two arms apart across seeds.

use super::{
    groups::Group,
    run::Run,
    sample::{Runs, Sides, TINY, partition, task_mean},
    scores::{metrics, title, value},
};
use crate::{
    report::experiment::model::{Discrimination, Separation},
    stats::t_interval,
};

const MIN_SEEDS: usize = 5;

pub fn measure(arm: &Group, sides: &Sides) -> Vec<Discrimination> {
    let of_metric = |metric| {
        let seeds = [&sides.arm, &sides.control].map(|runs| seed_means(runs, metric));
        let fewest = seeds[0].len().min(seeds[1].len());
        let [interval, control_interval] =
            seeds.each_ref().map(|means| t_interval(means).filter(|[low, high]| (high - low).is_finite()));
        let finding = match interval.zip(control_interval).filter(|_| fewest >= MIN_SEEDS) {
            Some((a, b)) if a[0] > b[1] + TINY || b[0] > a[1] + TINY => Separation::Discriminates,
            Some(_) => Separation::MeasuredNull,
            None => Separation::Undetermined,
        };
        (fewest > 0).then(|| Discrimination {
            arm: arm.arm.to_owned(),
            phase: arm.phase.map(str::to_owned),
            score: title(metric),
            seeds: seeds[0].len() as u64,
            control_seeds: seeds[1].len() as u64,
            interval,
            control_interval,
            finding,
        })
    };
    metrics(&sides.arm).into_iter().filter_map(of_metric).collect()
}

fn seed_means(runs: &Runs, metric: Option<&str>) -> Vec<f64> {
    partition(runs, Run::seed).values().filter_map(|runs| task_mean(runs, |run| value(run, metric))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::fixtures::*, Separation::*};

    #[test]
    fn five_seeds_are_needed_to_discriminate_or_to_measure_a_null() {
        for (seeds, lower, finding) in [(5, 0.5, Discriminates), (5, 0.05, MeasuredNull), (4, 0.5, Undetermined)] {
            let run = |arm, seed: usize, less: f64| {
                let recall = [0.9, 1.0, 0.95, 1.0, 0.9][seed] - less;
                trials(arm, "1", json!({"seed": seed.to_string(), "scores": {"recall": recall}}))
            };
            let runs: Vec<_> = (0..seeds).flat_map(|seed| [run("a", seed, lower), run("b", seed, 0.0)]).collect();
            let recall = &report(&runs).discrimination[1];
            assert_eq!(recall.finding, finding);
            if seeds == 5 {
                near(recall.interval.unwrap()[0], 0.887917);
            }
        }
    }
}
