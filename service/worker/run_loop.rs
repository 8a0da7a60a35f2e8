//! Claiming what fits, keeping the leases, and stopping cleanly.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    task::{AbortHandle, Id, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Grader;
use crate::store::{Capacity, Demand, Lease, Signals};

const POLL: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// Bounds the jobs that need no container, and so no room.
const MOST_JOBS: usize = 64;

struct Worker {
    grader: Arc<Grader>,
    /// All that the engine offers; zero while it is down.
    room: watch::Sender<Demand>,
    jobs: JoinSet<bool>,
    held: HashMap<Id, (Lease, AbortHandle)>,
}

/// Works until `stop`, then lets running jobs finish for a while and returns the rest to the queue.
pub async fn work(grader: Arc<Grader>, signals: Signals, stop: CancellationToken, abandon: CancellationToken) {
    let (room, mut room_changes) = watch::channel(Demand::default());
    let watcher = tokio::spawn(watch_engine(grader.clone(), room.clone()));
    let mut worker = Worker { grader: grader.clone(), room, jobs: JoinSet::new(), held: HashMap::new() };
    let (mut next_beat, mut stop_by) = (Instant::now(), None);
    loop {
        if Instant::now() >= next_beat {
            next_beat = Instant::now() + grader.config.lease / 4;
            if let Err(error) = worker.keep_leases(stop_by.is_none()).await {
                tracing::warn!(%error, "cannot renew the leases");
            }
        }
        match stop_by {
            Some(deadline) if worker.jobs.is_empty() || Instant::now() >= deadline => break,
            Some(_) => {}
            None => worker.claim().await.unwrap_or_else(|error| tracing::warn!(%error, "cannot claim jobs")),
        }
        tokio::select! {
            () = stop.cancelled(), if stop_by.is_none() => stop_by = Some(Instant::now() + grader.config.drain),
            () = abandon.cancelled() => break,
            Some(ended) = worker.jobs.join_next_with_id() => worker.ended(ended).await,
            _ = room_changes.changed() => next_beat = Instant::now(),
            () = signals.queued.notified() => {}
            () = sleep_until(next_beat.min(Instant::now() + POLL)) => {}
        }
    }
    watcher.abort();
    worker.jobs.shutdown().await;
    if !matches!(timeout(Duration::from_secs(5), grader.store.sign_off(&grader.name)).await, Ok(Ok(()))) {
        tracing::warn!("unfinished jobs go back to the queue when their leases end");
    }
    grader.sandbox.shutdown().await;
}

impl Worker {
    async fn claim(&mut self) -> sqlx::Result<()> {
        while self.held.len() < MOST_JOBS {
            let total = *self.room.borrow();
            let free = self.held.values().fold(total, |free, (lease, _)| Demand {
                cpus: (free.cpus - lease.demand.cpus).max(0.0),
                memory_mb: (free.memory_mb - lease.demand.memory_mb).max(0),
            });
            let grader = self.grader.clone();
            let Some(lease) = grader.store.claim(&grader.name, Capacity { total, free }, grader.config.lease).await?
            else {
                break;
            };
            let span = tracing::info_span!("job", kind = %lease.kind, id = %lease.id, attempt = lease.attempt);
            let taken = lease.clone();
            let handle = self.jobs.spawn(async move { grader.do_job(&taken, total).await }.instrument(span));
            self.held.insert(handle.id(), (lease, handle));
        }
        Ok(())
    }

    async fn ended(&mut self, ended: Result<(Id, bool), tokio::task::JoinError>) {
        let held = self.held.remove(&ended.as_ref().map_or_else(|error| error.id(), |(id, _)| *id));
        match (ended, held) {
            (Ok((_, false)), _) => drop(self.room.send_replace(Demand::default())),
            (Err(error), Some((lease, _))) if error.is_panic() => {
                self.grader.store.release(&lease, Some("the worker panicked"), POLL).await.ok();
            }
            _ => {}
        }
    }

    /// Renews this worker's leases, drops the jobs that it has lost, and frees those of silent workers.
    async fn keep_leases(&mut self, claiming: bool) -> sqlx::Result<()> {
        let Grader { store, name, config, .. } = &*self.grader;
        let running: Vec<_> = self.held.values().map(|(lease, _)| lease.id).collect();
        let can_grade = claiming && self.room.borrow().cpus > 0.0;
        let kept = store.heartbeat(name, can_grade, &running, config.lease).await?;
        for (_, handle) in self.held.values().filter(|(lease, _)| !kept.contains(&(lease.id, lease.attempt))) {
            handle.abort();
        }
        store.reap().await.map(drop)
    }
}

/// Keeps `room` true to the engine, and sweeps up containers that their workers left.
async fn watch_engine(grader: Arc<Grader>, room: watch::Sender<Demand>) {
    let (mut next_sweep, mut complaint) = (Instant::now(), None);
    loop {
        let checked = grader.sandbox.check().await;
        let now = checked.as_ref().map_or(Demand::default(), |engine| Demand {
            cpus: grader.config.cpus.unwrap_or(engine.cpus),
            memory_mb: grader.config.memory_mb.map_or(engine.memory_mb as i64 * 4 / 5, i64::from),
        });
        room.send_if_modified(|room| std::mem::replace(room, now) != now);
        let cause = checked.err().map(|error| error.to_string());
        if let Some(cause) = cause.as_ref().filter(|_| cause != complaint) {
            tracing::warn!("{cause}; work that needs a container waits");
        }
        complaint = cause;
        if complaint.is_none() && Instant::now() >= next_sweep {
            next_sweep = Instant::now() + SWEEP_EVERY;
            if let Err(error) = grader.sandbox.sweep().await {
                tracing::warn!(%error, "cannot sweep containers");
            }
        }
        if complaint.is_some() {
            sleep(POLL).await;
        } else {
            timeout(Duration::from_secs(5), room.subscribe().changed()).await.ok();
        }
    }
}
