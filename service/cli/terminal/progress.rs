//! Progress on stderr: a bar on a terminal, and elsewhere a plain line for each new step.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::output::{note, one_line};

const MIN_LINE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Progress {
    bar: ProgressBar,
    /// The lines printed off a terminal, and when.
    printed: Mutex<Vec<(String, Instant)>>,
}

impl Progress {
    /// `doing` is a word such as "Sealing".
    pub fn new(doing: &'static str, total: usize) -> Self {
        let template = match total {
            1 => "{spinner} {prefix} {elapsed} {wide_msg}",
            _ => "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}",
        };
        let style = ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ");
        let bar = ProgressBar::new(total as u64).with_style(style).with_prefix(doing);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, printed: Mutex::default() }
    }

    /// Names the step under way. Call it as often as you like.
    pub fn step(&self, text: &str) {
        if !self.bar.is_hidden() {
            return self.bar.set_message(one_line(text));
        }
        let counted = self.bar.length().filter(|&total| total > 1);
        let counted = counted.map(|total| format!(" {}/{total}", self.bar.position())).unwrap_or_default();
        let line = format!("{}{counted}: {}", self.bar.prefix(), one_line(text));
        if record_if_new(&mut self.printed.lock().unwrap_or_else(PoisonError::into_inner), &line, Instant::now()) {
            note(&line);
        }
    }

    /// Counts one item as finished.
    pub fn advance(&self) {
        self.bar.inc(1);
    }
}

/// Whether to print `line`. Concurrent items report their steps in turn, so any earlier line may come again.
fn record_if_new(printed: &mut Vec<(String, Instant)>, line: &str, now: Instant) -> bool {
    let is_due = printed.last().is_none_or(|(_, at)| now - *at >= MIN_LINE_INTERVAL);
    let is_new = is_due && printed.iter().all(|(earlier, _)| earlier != line);
    printed.extend(is_new.then(|| (line.to_owned(), now)));
    is_new
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternating_steps_are_each_printed_once() {
        let (mut log, start) = (Vec::new(), Instant::now());
        let steps = ["a", "b", "a", "b", "a", "b", "a", "c"].into_iter().zip(0..);
        let printed = steps.filter(|&(line, at)| record_if_new(&mut log, line, start + Duration::from_secs(at)));
        assert_eq!(Vec::from_iter(printed), [("a", 0), ("b", 3), ("c", 7)]);
    }
}
