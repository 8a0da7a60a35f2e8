//! When the worker was last frozen or without its engine.
//!
//! A container that nobody reads from looks just like one that its submission has starved.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_secs(1);
/// Well below the grace that a supervisor has to report in.
const LONGEST_GAP: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct StallDetector(Mutex<Times>);

#[derive(Default)]
struct Times {
    awake: Option<Instant>,
    lapsed: Option<Instant>,
}

impl StallDetector {
    pub async fn keep(&self) {
        loop {
            self.last_lapse(Instant::now());
            tokio::time::sleep(TICK).await;
        }
    }

    pub fn note_lapse(&self) {
        self.0.lock().expect("no holder panics").lapsed = Some(Instant::now());
    }

    pub fn stalled_since(&self, began: Instant) -> bool {
        // After a freeze, the asker may wake before `keep` does.
        self.last_lapse(Instant::now()).is_some_and(|lapsed| lapsed > began)
    }

    fn last_lapse(&self, now: Instant) -> Option<Instant> {
        let mut times = self.0.lock().expect("no holder panics");
        if times.awake.replace(now).is_some_and(|awake| now - awake > LONGEST_GAP) {
            times.lapsed = Some(now);
        }
        times.lapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_gap_is_a_lapse() {
        let (stalls, start) = (StallDetector::default(), Instant::now());
        let lapses = [0, 4, 8, 20, 21].map(|second| stalls.last_lapse(start + second * TICK));
        assert_eq!(lapses, [None, None, None, Some(start + 20 * TICK), Some(start + 20 * TICK)]);
    }
}
