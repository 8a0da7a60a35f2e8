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
