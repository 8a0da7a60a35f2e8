//! What a monitor may know: this server's requests, and the whole installation's queue and verdicts.

use std::{collections::BTreeMap, time::Duration};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
    },
    registry::Registry,
};
use tokio::sync::Mutex;

use crate::{
    app::{App, Caller, Error, Result},
    domain::Role,
};

/// The last reaches the longest `?wait=`.
const SECONDS: [f64; 13] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0];
/// The first count goes in steps, so that a scrape that gives up on a long ledger still leaves less for the next.
const ENTRIES_PER_STEP: i64 = 50_000;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    requests: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram>,
    connections: Gauge,
    tally: Mutex<Tally>,
}

/// Verdicts up to a place in the ledger. Facts are only added, in commit order, so each is counted once.
struct Tally {
    through: i64,
    outcomes: BTreeMap<String, u64>,
}

pub struct OpenConnection(Gauge);

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let outcomes = ["pass", "fail", "error", "held_out"].map(|outcome| (outcome.to_owned(), 0)).into();
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            connections: Gauge::default(),
            tally: Mutex::new(Tally { through: 0, outcomes }),
        }
    }
}

impl Metrics {
    pub fn count_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let labels = [("method", method.to_owned()), ("route", route.to_owned())];
        self.durations.get_or_create(&labels).observe(took.as_secs_f64());
        let [method, route] = labels;
        self.requests.get_or_create(&[method, route, ("status", status.to_string())]).inc();
    }

    pub fn connection(&self) -> OpenConnection {
        self.connections.inc();
        OpenConnection(self.connections.clone())
    }
}

impl App {
    pub async fn scrape(&self, caller: &Caller) -> Result<String> {
        caller.require(&[Role::Reviewer])?;
        let load = self.store.load().await?;
        let trials = self.trials_by_outcome(load.ledger_entries).await?;
        let (own, mut all) = (&self.metrics, Registry::with_prefix("proctor"));
        all.register("http_requests", "Requests to this server", own.requests.clone());
        all.register("http_request_duration_seconds", "Time to the reply's head, with any wait", own.durations.clone());
        all.register("trials", "Trials with a verdict. Held-out ones are not split by outcome", trials);
        for (name, help, value) in [
            ("http_connections", "Connections open to this server", own.connections.get()),
            (
                "http_bytes_in_flight",
                "Bytes of large bodies that this server holds",
                self.traffic.bytes_in_flight() as i64,
            ),
            ("jobs_queued", "Trials, seals and replays that wait for a worker", load.queued),
            ("jobs_running", "Jobs that a worker holds", load.running),
            ("oldest_queued_job_seconds", "How long the oldest job has waited for a worker", load.oldest_seconds),
            ("workers_alive", "Workers heard from within their lease", load.workers),
            ("workers_ready", "Live workers with a sound container engine", load.ready_workers),
            ("webhook_deliveries_pending", "Deliveries neither made nor given up", load.pending_deliveries),
        ] {
            all.register(name, help, ConstGauge::new(value));
        }
        let mut page = String::new();
        text::encode(&mut page, &all).map_err(Error::internal)?;
        Ok(page)
    }

    async fn trials_by_outcome(&self, head: i64) -> Result<Family<Labels<1>, Counter>> {
        let mut tally = self.metrics.tally.lock().await;
        while tally.through < head {
            let through = head.min(tally.through + ENTRIES_PER_STEP);
            for (outcome, count) in self.store.count_outcomes(tally.through, through).await? {
                *tally.outcomes.entry(outcome).or_default() += count as u64;
            }
            tally.through = through;
        }
        let trials = Family::<Labels<1>, Counter>::default();
        for (outcome, count) in &tally.outcomes {
            trials.get_or_create(&[("outcome", outcome.clone())]).inc_by(*count);
        }
        Ok(trials)
    }
}
