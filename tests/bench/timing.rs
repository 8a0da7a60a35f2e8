//! Timing and printing.

use std::time::Instant;

/// Milliseconds, sorted.
pub struct Times(Vec<f64>);

impl Times {
    pub fn of(mut milliseconds: Vec<f64>) -> Self {
        milliseconds.sort_by(f64::total_cmp);
        Self(milliseconds)
    }

    pub fn percentile(&self, percent: f64) -> f64 {
        self.0[((self.0.len() as f64 * percent / 100.0).ceil() as usize).max(1) - 1]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50.0)
    }
}

pub async fn milliseconds(work: impl Future<Output = ()>) -> f64 {
    let began = Instant::now();
    work.await;
    began.elapsed().as_secs_f64() * 1e3
}

/// Times `work` once for each number below `count`.
pub async fn repeat(count: usize, work: impl AsyncFn(usize)) -> Times {
    let mut times = Vec::new();
    for n in 0..count {
        times.push(milliseconds(work(n)).await);
    }
    Times::of(times)
}

/// Prints a figure, and how it stands against its target.
pub fn report(what: &str, figure: f64, unit: &str, target: Option<(&str, bool)>) {
    let verdict = target.map(|(target, met)| format!("target {target}: {}", if met { "met" } else { "MISSED" }));
    println!("{what:<66} {figure:>9.2} {unit:<9} {}", verdict.unwrap_or_default());
}

/// A tenth under `PROCTOR_BENCH_SMALL=1`, which shows that a benchmark works and not whether its targets are met.
pub fn scaled(size: usize) -> usize {
    if std::env::var_os("PROCTOR_BENCH_SMALL").is_some_and(|value| value == "1") { size / 10 } else { size }
}
