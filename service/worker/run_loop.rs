//! Claiming what fits, keeping the leases, and stopping cleanly.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::join;
use tokio::{
    sync::watch,
    task::{AbortHandle, Id, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Grader, retry::QUERY_TIMEOUT};
use crate::store::{self, Capacity, Demand, Lease, Signals, within};

const POLL: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// Bounds the jobs that need no container, and so no room. More would only take the connections that leases need.
const MAX_LIGHT_JOBS: usize = 6;
/// For how many leases a stopped worker is expected back, by the jobs that only it can hold.
const LEASES_TO_RETURN: u32 = 10;

struct Worker {
    grader: Arc<Grader>,
    /// All that the engine offers; zero while it is down.
    room: watch::Sender<Demand>,
    jobs: JoinSet<bool>,
    held: HashMap<Id, (Lease, AbortHandle)>,
    /// Since when every heartbeat has arrived. Before that, others may have been silent for the same reason.
    in_touch_since: Option<Instant>,
}

/// Works until `stop`, then lets running jobs finish for a while or until `abandon`, and returns the rest to the queue.
pub(crate) async fn work(grader: Arc<Grader>, signals: Signals, stop: CancellationToken, abandon: CancellationToken) {
    let room = watch::Sender::new(Demand::default());
    let mut worker = Worker {
        grader: grader.clone(),
        room: room.clone(),
        jobs: JoinSet::new(),
        held: HashMap::new(),
        in_touch_since: None,
    };
    let drain_time_over = async {
        stop.cancelled().await;
        sleep(grader.config.drain).await;
    };
    tokio::select! {
        () = worker.run(&signals, &stop) => {}
        () = watch_engine(&grader, room) => {}
        () = grader.stalls.keep() => {}
        () = drain_time_over => {}
        () = abandon.cancelled() => {}
    }
    worker.jobs.shutdown().await;
    if within(QUERY_TIMEOUT / 2, grader.store.sign_off(&grader.name)).await.is_err() {
        tracing::warn!("unfinished jobs go back to the queue when their leases end");
    }
    if timeout(3 * QUERY_TIMEOUT, join(grader.sandbox.shutdown(), grader.builder.shutdown())).await.is_err() {
        tracing::warn!("the engine does not answer, so containers are left for the next sweep");
    }
}

impl Worker {
    /// Returns once it has been told to stop and has no job left.
    async fn run(&mut self, signals: &Signals, stop: &CancellationToken) {
        let (mut next_beat, mut room_changes) = (Instant::now(), self.room.subscribe());
        let mut claiming = true;
        while claiming || !self.jobs.is_empty() {
            if Instant::now() >= next_beat {
                next_beat = Instant::now() + self.grader.config.lease / 4;
                if let Err(error) = within(QUERY_TIMEOUT, self.keep_leases(claiming)).await {
                    tracing::warn!(%error, "cannot renew the leases");
                    self.in_touch_since = None;
                    next_beat = next_beat.min(Instant::now() + POLL);
                }
            }
            if !stop.is_cancelled() && self.in_touch_since.is_some() {
                self.claim().await.unwrap_or_else(|error| tracing::warn!(%error, "cannot claim jobs"));
            }
            tokio::select! {
                () = stop.cancelled(), if claiming => (claiming, next_beat) = (false, Instant::now()),
                Some(ended) = self.jobs.join_next_with_id() => self.ended(ended).await,
                _ = room_changes.changed() => next_beat = Instant::now(),
                () = signals.queued.notified() => {}
                () = sleep_until(next_beat.min(Instant::now() + POLL)) => {}
            }
        }
    }

    fn in_touch_for(&self, time: Duration) -> bool {
        self.in_touch_since.is_some_and(|since| since.elapsed() >= time)
    }

    fn capacity(&self) -> Capacity {
        let total = *self.room.borrow();
        let (light, contained): (Vec<_>, Vec<_>) =
            self.held.values().map(|(lease, _)| lease).partition(|lease| lease.is_light());
        let free = contained.iter().fold(total, |free, lease| Demand {
            cpus: (free.cpus - lease.demand.cpus).max(0.0),
            memory_mb: (free.memory_mb - lease.demand.memory_mb).max(0),
        });
        let wait = self.grader.config.lease * LEASES_TO_RETURN;
        let give_up_after = self.in_touch_for(wait).then_some(wait);
        Capacity { total, free, takes_light: light.len() < MAX_LIGHT_JOBS, give_up_after }
    }

    async fn claim(&mut self) -> store::Result<()> {
        loop {
            let (grader, capacity) = (self.grader.clone(), self.capacity());
            let Some(lease) =
                within(QUERY_TIMEOUT, grader.store.claim(&grader.name, capacity, grader.config.lease)).await?
            else {
                return Ok(());
            };
            let span = tracing::info_span!("job", kind = %lease.kind, id = %lease.id, attempt = lease.attempt);
            let taken = lease.clone();
            let handle = self.jobs.spawn(async move { grader.do_job(&taken).await }.instrument(span));
            self.held.insert(handle.id(), (lease, handle));
        }
    }

    async fn ended(&mut self, ended: Result<(Id, bool), tokio::task::JoinError>) {
        let held = self.held.remove(&ended.as_ref().map_or_else(|error| error.id(), |(id, _)| *id));
        match (ended, held) {
            (Ok((_, false)), _) => drop(self.room.send_replace(Demand::default())),
            (Err(error), Some((lease, _))) if error.is_panic() => {
                within(QUERY_TIMEOUT, self.grader.store.release(&lease, Some("the worker panicked"), POLL)).await.ok();
            }
            _ => {}
        }
    }

    /// Renews this worker's leases, drops the jobs that it has lost, and frees those of silent workers.
    async fn keep_leases(&mut self, claiming: bool) -> store::Result<()> {
        let Grader { store, name, config, .. } = &*self.grader;
        let running: Vec<_> = self.held.values().map(|(lease, _)| lease.id).collect();
        let room = *self.room.borrow();
        let kept = store.heartbeat(name, room, claiming, &running, config.lease).await?;
        for (_, handle) in self.held.values().filter(|(lease, _)| !kept.contains(&(lease.id, lease.attempt))) {
            handle.abort();
        }
        self.in_touch_since.get_or_insert_with(Instant::now);
        if self.in_touch_for(config.lease / 2) {
            store.reap(config.lease * LEASES_TO_RETURN).await?;
        }
        Ok(())
    }
}

/// Keeps `room` true to the engine, and sweeps up containers that their workers left.
async fn watch_engine(grader: &Grader, room: watch::Sender<Demand>) {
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
        if complaint.is_some() {
            grader.stalls.note_lapse();
            next_sweep = Instant::now();
            sleep(POLL).await;
            continue;
        }
        let mut changes = room.subscribe();
        if Instant::now() >= next_sweep {
            next_sweep = Instant::now() + SWEEP_EVERY.min(grader.config.lease);
            grader.tasks.forget_unused();
            grader.builder.sweep().await;
            if let Err(error) = grader.sandbox.sweep().await {
                tracing::warn!(%error, "cannot sweep containers");
            }
        }
        timeout(Duration::from_secs(5), changes.changed()).await.ok();
    }
}
