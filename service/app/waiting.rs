//! Holding a request open until a job ends.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::{App, Error, Result, wire::Wait};

const LONGEST_WAIT_SECONDS: f64 = 600.0;
const POLL: Duration = Duration::from_secs(1);

impl Wait {
    pub(super) fn deadline(self) -> Result<Instant> {
        match self.wait.unwrap_or(0.0) {
            seconds if seconds >= 0.0 => {
                Ok(Instant::now() + Duration::from_secs_f64(seconds.min(LONGEST_WAIT_SECONDS)))
            }
            _ => Err(Error::invalid("wait", "`wait` is a number of seconds, from 0")),
        }
    }
}

impl App {
    /// Reads a job's subject until it is settled or the deadline passes, and gives the last reading.
    pub(super) async fn wait_for<T, F: Future<Output = Result<T>>>(
        &self,
        job: Uuid,
        deadline: Instant,
        read: impl Fn() -> F,
        is_settled: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let mut finished = self.signals.finished.subscribe();
        let mut reading = read().await?;
        while !is_settled(&reading) && Instant::now() < deadline && !self.stopping.is_cancelled() {
            let signalled = async { while finished.recv().await.is_ok_and(|id| id != job) {} };
            tokio::select! {
                () = signalled => {}
                () = self.stopping.cancelled() => {}
                () = sleep_until(deadline.min(Instant::now() + POLL)) => {}
            }
            // The job is safely queued, so a failed reading must not hide its id from the caller.
            reading = read().await.unwrap_or(reading);
        }
        Ok(reading)
    }
}
