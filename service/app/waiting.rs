//! Holding a request open until a job ends. One task watches for them all, so a wait costs nothing while it lasts.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::{broadcast::error::RecvError, watch},
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    App, Caller, Error, Result, Share,
    redact::{self, Sight},
    wire::{Until, Wait},
};
use crate::{
    domain::{JobId, TrialId},
    store::{Signals, Store, TrialOutline, TrialStatus},
};

const LONGEST_WAIT_SECONDS: f64 = 600.0;
const POLL: Duration = Duration::from_secs(1);
const POLL_TIMEOUT: Duration = Duration::from_secs(10);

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

/// The jobs that requests wait for. Dropping a job's sender wakes them.
#[derive(Default)]
pub(super) struct Waiters(Mutex<HashMap<JobId, watch::Sender<()>>>);

impl Waiters {
    pub fn start(store: Store, signals: &Signals, stopping: CancellationToken) -> Arc<Self> {
        let (waiters, mut finished) = (Arc::new(Self::default()), signals.finished.subscribe());
        let shared = waiters.clone();
        tokio::spawn(stopping.run_until_cancelled_owned(async move {
            let relay = async {
                loop {
                    match finished.recv().await {
                        Ok(job) => drop(shared.jobs().remove(&job)),
                        Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return,
                    }
                }
            };
            tokio::join!(relay, shared.poll(&store));
        }));
        waiters
    }

    /// Makes up for signals that were lost, and forgets the jobs that nobody waits for any more.
    async fn poll(&self, store: &Store) {
        loop {
            sleep(POLL).await;
            self.jobs().retain(|_, sender| !sender.is_closed());
            let awaited: Vec<JobId> = self.jobs().keys().copied().collect();
            if !awaited.is_empty()
                && let Ok(Ok(finished)) = timeout(POLL_TIMEOUT, store.finished_among(&awaited)).await
            {
                let mut jobs = self.jobs();
                finished.iter().for_each(|job| drop(jobs.remove(job)));
            }
        }
    }

    /// Call it before reading whether the job has ended, so that no signal falls between the two.
    fn subscribe(&self, job: JobId) -> watch::Receiver<()> {
        self.jobs().entry(job).or_default().subscribe()
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<JobId, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl App {
    /// Reads a job's subject once it is settled or the deadline has passed.
    pub(super) async fn wait_for<T, F: Future<Output = Result<T>>>(
        &self,
        job: JobId,
        deadline: Instant,
        read: impl Fn() -> F,
        is_settled: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let mut end = self.waiters.subscribe(job);
        let reading = read().await?;
        if is_settled(&reading) || Instant::now() >= deadline {
            return Ok(reading);
        }
        self.wait_until(deadline, end.changed()).await;
        // The job is safely queued, so a failed reading must not hide its id from the caller.
        Ok(read().await.unwrap_or(reading))
    }

    /// Waits for verdicts, and gives the outlines, from before the wait, of those trials that the caller may know of.
    pub(super) async fn wait_for_trials(
        &self,
        caller: &Caller,
        ids: &[TrialId],
        until: Until,
        deadline: Instant,
    ) -> Result<HashMap<TrialId, TrialStatus>> {
        let mut ends: HashMap<_, _> = ids.iter().map(|id| (*id, self.waiters.subscribe(id.job()))).collect();
        let mut outlines = self.store.trial_outlines(ids).await?;
        outlines.retain(|outline| redact::sight(caller, &outline.status.trial) > Sight::Nothing);
        // How long a held-out trial takes would say something of its result.
        let is_open = |outline: &&TrialOutline| {
            !outline.finished && redact::sight(caller, &outline.status.trial) > Sight::Accepted
        };
        let open = outlines.iter().filter(is_open).filter_map(|outline| ends.remove(&outline.status.trial.id));
        let mut open: FuturesUnordered<_> = open.map(|mut end| async move { end.changed().await }).collect();
        let may_stay_open = match until {
            Until::All => 0,
            Until::Any => outlines.len().saturating_sub(1),
        };
        if open.len() > may_stay_open && Instant::now() < deadline {
            let enough = async { while open.next().await.is_some() && open.len() > may_stay_open {} };
            self.wait_until(deadline, enough).await;
        }
        Ok(outlines.into_iter().map(|outline| (outline.status.trial.id, outline.status)).collect())
    }

    /// Also ends when the server stops.
    pub(super) async fn wait_until(&self, deadline: Instant, event: impl Future) {
        Share::current()
            .waiting(self.stopping.run_until_cancelled(timeout_at(deadline, async { drop(event.await) })))
            .await;
    }
}
