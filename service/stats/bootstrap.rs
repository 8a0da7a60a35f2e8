//! Seeded percentile bootstraps. Give them one value for each task: its repeats are not independent.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{distributions::binomial, mean, t_interval};

const RESAMPLES: usize = 10_000;
const MIN_RESAMPLES: usize = 1000;
/// Resamples are cut back to keep near this many random draws.
const DRAWS: usize = 200_000;
/// Past this many distinct values, the mean's bootstrap distribution is as good as normal.
const MAX_DISTINCT_VALUES: usize = 500;

/// Below this many tasks a plain bootstrap is too narrow.
pub const FEW_TASKS: usize = 30;

/// The interval of any statistic, which gets the indexes of each resample of `tasks` tasks.
///
/// Undefined with no tasks, or when the statistic is undefined in more than 2.5% of resamples.
pub fn bootstrap(tasks: usize, seed: u64, mut statistic: impl FnMut(&[usize]) -> Option<f64>) -> Option<[f64; 2]> {
    let (mut random, mut drawn) = (ChaCha8Rng::seed_from_u64(seed), vec![0; tasks]);
    let resamples = DRAWS.checked_div(tasks)?.clamp(MIN_RESAMPLES, RESAMPLES);
    let resample = |_| {
        drawn.fill_with(|| random.random_range(0..tasks));
        statistic(&drawn)
    };
    let values: Vec<f64> = (0..resamples).filter_map(resample).collect();
    (values.len() * 40 >= resamples * 39).then(|| middle_95(values))
}

/// The interval of a mean. It does not depend on the order of the values, and is quick at any size.
pub fn bootstrap_mean(values: &[f64], seed: u64) -> Option<[f64; 2]> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let groups: Vec<(f64, u64)> = sorted.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u64)).collect();
    match groups[..] {
        [] => return None,
        [(only, _)] => return Some([only; 2]),
        _ if groups.len() > MAX_DISTINCT_VALUES => return t_interval(&sorted),
        _ => {}
    }
    let (mut random, n) = (ChaCha8Rng::seed_from_u64(seed), values.len() as u64);
    // A resample is settled by how often it draws each distinct value.
    let resample = |_| {
        let (mut sum, mut to_draw, mut pool) = (0.0, n, n);
        for &(value, count) in &groups {
            let drawn = binomial(to_draw, count as f64 / pool as f64, &mut random);
            (sum, to_draw, pool) = (sum + value * drawn as f64, to_draw - drawn, pool - count);
        }
        sum / n as f64
    };
    Some(middle_95((0..(DRAWS / groups.len()).clamp(MIN_RESAMPLES, RESAMPLES)).map(resample).collect()))
}

/// The interval of a paired difference in solve rate, from each task's difference, which is within -1 to 1.
///
/// A bootstrap draws only what it has seen, so four wins in four would give 1 to 1. With few tasks, or no spread among
/// them, the interval also spans the bootstrap of the sample with one more win and one more loss.
pub fn paired_interval(differences: &[f64], seed: u64) -> Option<[f64; 2]> {
    let ([low, high], centre) = (bootstrap_mean(differences, seed)?, mean(differences)?);
    if differences.len() >= FEW_TASKS && low < high {
        return Some([low, high]);
    }
    let [wide_low, wide_high] = bootstrap_mean(&[differences, &[1.0, -1.0]].concat(), seed)?;
    Some([low.min(wide_low).min(centre), high.max(wide_high).max(centre)])
}

fn middle_95(mut values: Vec<f64>) -> [f64; 2] {
    let (tail, last) = (values.len() / 40, values.len() - 1);
    [tail, last - tail].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1)
}
