//! Statistics against SciPy's and statsmodels' values, and against seeded simulations.

use proctor::{
    domain::verdict::Outcome,
    report::experiment::{Observation, Study, analyse},
    stats::*,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[track_caller]
fn assert_near<const N: usize>(got: [f64; N], want: [f64; N], within: f64) {
    assert!(got.iter().zip(want).all(|(got, want)| (got - want).abs() <= within), "{got:?} is not {want:?}");
}

fn padded(values: &[f64], to: usize) -> Vec<f64> {
    values.iter().copied().chain(std::iter::repeat(0.0)).take(to).collect()
}

#[test]
fn exact_tests_match_the_references() {
    assert_near(
        [(7, 0), (12, 5), (5, 12), (1, 0), (0, 0)].map(|(w, l)| mcnemar(w, l)),
        [0.015625, 0.143463, 0.143463, 1.0, 1.0],
        1e-6,
    );
    // Either side of the change of method.
    assert_near([mcnemar(531, 469), mcnemar(532, 469)], [0.0537, 0.05], 2e-4);
    let tables = [(4, 5, 3, 5), (8, 10, 1, 6), (5, 5, 0, 5), (0, 3, 0, 4)];
    assert_near(tables.map(|(a, m, b, n)| fisher(a, m, b, n).unwrap()), [1.0, 0.034965, 2.0 / 252.0, 1.0], 1e-6);
    assert_eq!([fisher(0, 0, 1, 2), fisher(3, 2, 1, 2)], [None; 2]);
}

#[test]
fn intervals_match_the_references() {
    assert_near(newcombe(4, 5, 3, 5).unwrap(), [-0.309813, 0.603964], 1e-6);
    assert_near(t_interval(&[0.9, 1.0, 0.95, 1.0, 0.9]).unwrap(), [0.887917, 1.012083], 1e-6);
    // A one among zeros has a standard error equal to its mean, which lays bare the quantile.
    let quantiles = [2, 3, 4, 31, 1001].map(|n| t_interval(&padded(&[1.0], n)).unwrap()[1] * n as f64 - 1.0);
    assert_near(quantiles, [12.706205, 4.302653, 3.182446, 2.042272, 1.962339], 1e-6);
    assert_eq!([t_interval(&[1.0]), newcombe(0, 0, 1, 2), paired_interval(&[], 0)], [None; 3]);
}

#[test]
fn the_bootstrap_matches_the_references_and_widens_when_cells_share_a_task() {
    for seed in 0..4 {
        assert_near(paired_interval(&padded(&[1.0; 7], 99), seed).unwrap(), [0.02, 0.12], 0.011);
        assert_near(paired_interval(&padded(&[1.0, 1.0, 1.0 / 3.0], 33), seed).unwrap(), [0.0, 0.16], 0.011);
    }
    let values = padded(&[1.0; 7], 99);
    let by_index = bootstrap(99, 0, |drawn| Some(drawn.iter().map(|&at| values[at]).sum::<f64>() / 99.0));
    assert_near(by_index.unwrap(), [0.02, 0.12], 0.011);
    assert_eq!(bootstrap(3, 0, |drawn| drawn.contains(&0).then_some(1.0)), None);
    assert_near(
        bootstrap_mean(&padded(&vec![1.0; 30_000], 100_000), 0).unwrap(),
        wilson(30_000, 100_000).unwrap(),
        2e-4,
    );
}

#[test]
fn identical_results_are_not_certainty() {
    let [low, high] = paired_interval(&[1.0; 4], 0).unwrap();
    assert!(low <= 0.0 && high == 1.0, "{low} {high}");
    let [low, high] = paired_interval(&[0.0; 40], 0).unwrap();
    assert!(low < 0.0 && high > 0.0);
}

#[test]
fn power_matches_the_reference_and_inverts() {
    assert_eq!([tasks_per_arm(0.6, 0.8, 0.8, 0.05), tasks_per_arm(0.8, 0.6, 0.8, 0.05)], [Some(82); 2]);
    assert_eq!([tasks_per_arm(0.6, 0.6, 0.8, 0.05), tasks_per_arm(0.9, 1.1, 0.8, 0.05)], [None; 2]);
    assert_near([detectable_gain(0.6, 82, 0.8, 0.05).unwrap()], [0.2], 0.002);
    assert_eq!(detectable_gain(0.6, 4, 0.8, 0.05), None);
    assert_eq!(paired_tasks(1.0, 0.0, 0.8, 0.05), Some(6));
}

#[test]
fn the_tasks_that_power_asks_for_detect_the_gain_about_as_often_as_it_says() {
    let (mut random, tasks) = (ChaCha8Rng::seed_from_u64(1), paired_tasks(0.32, 0.12, 0.8, 0.05).unwrap());
    let detects = |_: &u32| {
        let differences = differences(tasks as usize, 0.32, 0.12, &mut random);
        let count = |value| differences.iter().filter(|&&each| each == value).count() as u64;
        mcnemar(count(1.0), count(-1.0)) < 0.05
    };
    assert!((720..850).contains(&(0..1000).filter(detects).count()));
}

fn differences(tasks: usize, wins: f64, losses: f64, random: &mut ChaCha8Rng) -> Vec<f64> {
    let draw = |_| match random.random::<f64>() {
        chance if chance < wins => 1.0,
        chance if chance < wins + losses => -1.0,
        _ => 0.0,
    };
    (0..tasks).map(draw).collect()
}

#[test]
fn paired_intervals_cover_even_with_four_tasks() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for (tasks, wins, losses) in [(4, 0.2, 0.2), (4, 0.6, 0.1), (6, 0.2, 0.0), (12, 0.3, 0.1), (30, 0.2, 0.05)] {
        // The interval depends only on the counts, which repeat.
        let mut known = std::collections::HashMap::new();
        let covers = |_: &u32| {
            let sample = differences(tasks, wins, losses, &mut random);
            let counts = [1.0, -1.0].map(|value| sample.iter().filter(|&&each| each == value).count());
            let [low, high] = *known.entry(counts).or_insert_with(|| paired_interval(&sample, 0).unwrap());
            (low - 1e-9..=high + 1e-9).contains(&(wins - losses))
        };
        let covered = (0..400).filter(covers).count();
        assert!(covered >= 368, "{covered} of 400 with {tasks} tasks");
    }
}

#[test]
fn unpaired_intervals_cover() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for (tasks, a, b) in [(5, 0.8, 0.6), (20, 0.5, 0.5), (12, 0.95, 0.3)] {
        let mut covered = [0; 3];
        for _ in 0..1000 {
            let [of_a, of_b] = [a, b].map(|rate| (0..tasks).filter(|_| random.random_bool(rate)).count() as u64);
            let scores: Vec<f64> = (0..tasks).map(|_| random.random::<f64>() + random.random::<f64>()).collect();
            let found =
                [(newcombe(of_a, tasks, of_b, tasks), a - b), (wilson(of_b, tasks), b), (t_interval(&scores), 1.0)];
            for (count, (interval, truth)) in covered.iter_mut().zip(found) {
                *count += u32::from(interval.is_some_and(|[low, high]| (low..=high).contains(&truth)));
            }
        }
        assert!(covered.iter().all(|count| (925..1000).contains(count)), "{covered:?} with {tasks} tasks");
    }
}

#[test]
fn a_null_effect_is_rarely_called_a_gain_even_when_repeats_agree() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let mut detections = |tasks: usize, repeats: usize, rates: [f64; 2], studies: usize| {
        let detected = |_: &usize| {
            let mut observations = Vec::new();
            for (task, (arm, rate)) in
                (0..tasks).flat_map(|task| [(task, ("old", rates[0])), (task, ("new", rates[1]))])
            {
                let outcome = Some(if random.random_bool(rate) { Outcome::Pass } else { Outcome::Fail });
                let run =
                    Observation { task: task.to_string(), arm: arm.to_owned(), outcome, ..Observation::default() };
                observations.extend(std::iter::repeat_n(run, repeats));
            }
            let report = analyse(&Study { control: "old".to_owned(), observations, ..Study::default() });
            report.comparisons[0].detected && report.comparisons[0].difference > 0.0
        };
        (0..studies).filter(detected).count()
    };
    assert_eq!(detections(4, 10, [0.5; 2], 20), 0);
    assert!(detections(20, 5, [0.5; 2], 40) <= 2);
    assert!(detections(20, 1, [0.1, 0.9], 5) >= 4);
}
