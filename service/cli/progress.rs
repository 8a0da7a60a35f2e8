//! Progress on stderr: a bar on a terminal, and occasional plain lines elsewhere.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::output::{note, one_line};

const BETWEEN_LINES: Duration = Duration::from_secs(2);

pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<(Option<Instant>, String)>,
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
        Self { bar, last_line: Mutex::default() }
    }

    /// Names the step under way. Call it as often as you like.
    pub fn step(&self, text: &str) {
        if !self.bar.is_hidden() {
            return self.bar.set_message(one_line(text));
        }
        let counted = self.bar.length().filter(|&total| total > 1);
        let counted = counted.map(|total| format!(" {}/{total}", self.bar.position())).unwrap_or_default();
        let line = format!("{}{counted}: {}", self.bar.prefix(), one_line(text));
        let mut last = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last.1 != line && last.0.is_none_or(|at| at.elapsed() >= BETWEEN_LINES) {
            note(&line);
            *last = (Some(Instant::now()), line);
        }
    }

    /// Counts one item as finished.
    pub fn advance(&self) {
        self.bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
