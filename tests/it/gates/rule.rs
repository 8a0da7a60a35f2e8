//! The gate's stop rule.

use chrono::{DateTime, Utc};
use proctor::domain::experiment::gate::{
    Score, Scores, Step,
    StopReason::{self, GapWidened, Stalled},
    StopRule,
};

const RULE: StopRule = StopRule { gap_limit: 0.25, gap_patience: 2, stall_patience: 8 };

fn at(second: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(second, 0).unwrap()
}

/// Generations ten seconds apart, each graded in time, from scores in thousandths.
fn steps(scores: &[(i64, i64)]) -> Vec<Step> {
    let score = |passed| Score { passed, items: 1000 };
    let step = |(&(seen, held_out), place): (&(i64, i64), i64)| Step {
        release_at: at(place * 10),
        scores: Some((Scores { seen: score(seen), held_out: score(held_out) }, at(place * 10 - 1))),
    };
    scores.iter().zip(1..).map(step).collect()
}

fn bits(steps: &[Step]) -> Vec<Option<StopReason>> {
    (1..=steps.len()).map(|count| RULE.at_release(&steps[..count])).collect()
}

#[test]
fn the_reference_run_goes_three_times_and_stops_as_the_gap_widens() {
    let run = steps(&[(600, 600), (933, 700), (967, 700), (1000, 700)]);
    assert_eq!(bits(&run), [None, None, None, Some(GapWidened)]);
}

#[test]
fn a_gap_must_be_above_the_limit_and_in_a_row() {
    assert_eq!(bits(&steps(&[(950, 700), (1000, 700), (900, 700), (1000, 700)])), [None; 4]);
    // 0.8 - 0.5 is above 0.3 in floating point.
    assert_eq!(StopRule { gap_limit: 0.3, ..RULE }.at_release(&steps(&[(800, 500); 2])), None);
    assert_eq!(bits(&steps(&[(100, 900); 3])), [None; 3]);
}

#[test]
fn only_a_new_best_ends_a_stall() {
    let mut scores = vec![(500, 500)];
    scores.extend([(500, 400), (500, 500)].repeat(4));
    assert_eq!(bits(&steps(&scores))[7..], [None, Some(Stalled)]);
    scores[8] = (500, 501);
    assert_eq!(bits(&steps(&scores)), [None; 9]);
}

#[test]
fn an_unscored_generation_neither_counts_nor_breaks_a_run() {
    let mut run = steps(&[(1000, 0); 3]);
    run[1].scores = None;
    assert_eq!(bits(&run), [None, None, Some(GapWidened)]);
}

#[test]
fn a_late_score_leaves_its_own_bit_alone_and_counts_towards_the_next() {
    let mut run = steps(&[(1000, 0), (1000, 0), (500, 500)]);
    run[1].scores.as_mut().unwrap().1 = at(21);
    assert_eq!(bits(&run), [None, None, Some(GapWidened)]);
}
