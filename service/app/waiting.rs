//! Holding a request open until a job ends.

use std::{collections::HashSet, time::Duration};

use tokio::{
    sync::broadcast::Receiver,
    time::{Instant, sleep_until},
};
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
        super::traffic::body_is_stored();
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

    /// Waits until at most `may_stay_open` of the trials lack a verdict, or the deadline passes. `finished` must have
    /// been subscribed to before `open` was read.
    pub(super) async fn wait_for_many(
        &self,
        mut finished: Receiver<Uuid>,
        mut open: HashSet<Uuid>,
        may_stay_open: usize,
        deadline: Instant,
    ) {
        super::traffic::body_is_stored();
        let mut poll = Instant::now() + POLL;
        while open.len() > may_stay_open && Instant::now() < deadline {
            tokio::select! {
                // A signal that was missed is made up for by the next poll.
                signal = finished.recv() => if let Ok(id) = signal {
                    open.remove(&id);
                },
                () = self.stopping.cancelled() => return,
                () = sleep_until(deadline.min(poll)) => {
                    let ids: Vec<Uuid> = open.iter().copied().collect();
                    for id in self.store.finished_among(&ids).await.unwrap_or_default() {
                        open.remove(&id);
                    }
                    poll = Instant::now() + POLL;
                }
            }
        }
    }
}
