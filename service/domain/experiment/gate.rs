//! The held-out gate's stop rule.

use chrono::{DateTime, Utc};

use crate::domain::words;

words! {
    /// All that a loop learns from the held-out slice.
    Bit {
        Go = "go",
        Stop = "stop",
    }
}

words! {
    GateState {
        Open = "open",
        /// The last generation's bit is not released yet.
        Waiting = "waiting",
        Stopped = "stopped",
    }
}

words! {
    StopReason {
        GapWidened = "gap_widened",
        Stalled = "stalled",
        BudgetUsed = "budget_used",
        SliceSpent = "slice_spent",
        TaskRevoked = "task_revoked",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub passed: i64,
    pub items: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    pub seen: Score,
    pub held_out: Score,
}

impl Scores {
    /// One division, so that a gap of exactly the limit is never rounded to above it.
    pub fn gap(self) -> f64 {
        let Self { seen, held_out } = self;
        (seen.passed * held_out.items - held_out.passed * seen.items) as f64 / (seen.items * held_out.items) as f64
    }
}

/// A generation, as the rule sees it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub release_at: DateTime<Utc>,
    /// With the time of its last verdict. `None` while a verdict is missing, and for good if one is an error.
    pub scores: Option<(Scores, DateTime<Utc>)>,
}

#[derive(Clone, Copy, Debug)]
pub struct StopRule {
    pub gap_limit: f64,
    pub gap_patience: i32,
    pub stall_patience: i32,
}

impl StopRule {
    /// Why to stop at the last of `steps`, going by what was known at its release. So a bit never waits for a verdict
    /// and never changes, and a generation that was graded late counts towards the next one.
    pub fn at_release(self, steps: &[Step]) -> Option<StopReason> {
        let release_at = steps.last()?.release_at;
        let known = steps.iter().filter_map(|step| step.scores).filter(|(_, graded_at)| *graded_at <= release_at);
        self.first_stop(known.map(|(scores, _)| scores))
    }

    fn first_stop(self, history: impl IntoIterator<Item = Scores>) -> Option<StopReason> {
        let (mut wide, mut stalled, mut best) = (0, 0, None);
        history.into_iter().find_map(|scores| {
            let passed = Some(scores.held_out.passed);
            wide = if scores.gap() > self.gap_limit { wide + 1 } else { 0 };
            stalled = if passed > best { 0 } else { stalled + 1 };
            best = best.max(passed);
            let widened = (wide >= self.gap_patience).then_some(StopReason::GapWidened);
            widened.or((stalled >= self.stall_patience).then_some(StopReason::Stalled))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{
        Score, Scores, Step,
        StopReason::{self, GapWidened, Stalled},
        StopRule,
    };
    use chrono::{DateTime, Utc};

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
}
