//! Which job a worker is given. The queue is filled by SQL, and no job is run.

use std::time::Duration;

use proctor::store::{Capacity, Demand, Lease, Store};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::harness::Database;

const LEASE: Duration = Duration::from_secs(600);
const ROOM: Demand = Demand { cpus: 4.0, memory_mb: 4000 };
const IDLE: Capacity = Capacity { total: ROOM, free: ROOM, takes_light: true, give_up_after: None };

struct Queue {
    store: Store,
    sql: PgConnection,
    _database: Database,
}

impl Queue {
    async fn new() -> Self {
        let database = Database::create().await;
        let store = Store::open(&database.url).await.unwrap();
        Self { store, sql: PgConnection::connect(&database.url).await.unwrap(), _database: database }
    }

    /// Tests tell jobs apart by their memory.
    async fn add(&mut self, principal: &str, count: u32, cpus: f64, memory_mb: i64) {
        self.run(&format!(
            "INSERT INTO jobs (id, kind, principal, cpus, memory_mb, bytes)
             SELECT gen_random_uuid(), 'grade', '{principal}', {cpus}, {memory_mb}, 0 FROM generate_series(1, {count})"
        ))
        .await;
    }

    async fn run(&mut self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.sql).await.unwrap();
    }

    async fn join(&self, worker: &str, room: Demand) {
        self.store.heartbeat(worker, room, true, &[], LEASE).await.unwrap();
    }

    async fn claim(&self, worker: &str, capacity: Capacity) -> Option<Lease> {
        self.store.claim(worker, capacity, LEASE).await.unwrap()
    }

    async fn next(&self, capacity: Capacity) -> Option<i64> {
        self.claim("w", capacity).await.map(|lease| lease.demand.memory_mb)
    }
}

fn with_free(cpus: f64, memory_mb: i64) -> Capacity {
    Capacity { free: Demand { cpus, memory_mb }, ..IDLE }
}

#[tokio::test]
async fn principals_take_turns_whether_or_not_their_jobs_have_finished() {
    let mut queue = Queue::new().await;
    for (principal, count, memory_mb) in [("flood", 50, 1), ("b", 3, 2), ("c", 1, 3)] {
        queue.add(principal, count, 1.0, memory_mb).await;
    }
    for expected in [1, 2, 3, 1, 2] {
        assert_eq!(queue.next(IDLE).await, Some(expected));
    }
    for expected in [1, 2, 1, 1] {
        queue.run("DELETE FROM jobs WHERE worker IS NOT NULL").await;
        assert_eq!(queue.next(IDLE).await, Some(expected));
    }
}

#[tokio::test]
async fn a_container_waits_for_room_and_only_jobs_without_one_overtake_it() {
    let mut queue = Queue::new().await;
    for (cpus, memory_mb) in [(2.0, 2000), (1.0, 10), (0.0, 0)] {
        queue.add("a", 1, cpus, memory_mb).await;
    }
    assert_eq!(queue.next(Capacity { takes_light: false, ..with_free(1.0, 4000) }).await, None);
    assert_eq!(queue.next(with_free(1.0, 4000)).await, Some(0));
    assert_eq!(queue.next(with_free(4.0, 1999)).await, None);
    assert_eq!(queue.next(with_free(2.0, 2000)).await, Some(2000));
}

#[tokio::test]
async fn a_job_is_given_up_only_when_no_known_worker_can_hold_it() {
    let mut queue = Queue::new().await;
    queue.add("a", 1, 8.0, 1).await;
    queue.add("a", 1, 1.0, 2).await;
    let impatient = Capacity { give_up_after: Some(Duration::ZERO), ..IDLE };
    assert_eq!((queue.next(IDLE).await, queue.next(IDLE).await), (Some(2), None));
    queue.join("large", Demand { cpus: 8.0, ..ROOM }).await;
    queue.join("large", Demand::default()).await;
    queue.store.sign_off("large").await.unwrap();
    assert_eq!(queue.next(impatient).await, None);
    queue.store.reap(Duration::ZERO).await.unwrap();
    assert_eq!(queue.claim("w", impatient).await.unwrap().too_large_for, Some(ROOM));
}

#[tokio::test]
async fn a_job_that_one_worker_cannot_run_goes_to_each_other_once() {
    let mut queue = Queue::new().await;
    queue.add("a", 1, 1.0, 1).await;
    queue.join("one", ROOM).await;
    queue.join("two", ROOM).await;
    let lease = queue.claim("one", IDLE).await.unwrap();
    assert!(queue.store.pass_on(&lease, "one").await.unwrap());
    assert!(queue.claim("one", IDLE).await.is_none());
    let lease = queue.claim("two", IDLE).await.unwrap();
    assert_eq!((lease.failures, queue.store.pass_on(&lease, "two").await.unwrap()), (0, false));
    queue.store.sign_off("two").await.unwrap();
    assert!(queue.claim("one", IDLE).await.is_some());
}

#[tokio::test]
async fn a_silent_worker_loses_its_job_and_the_job_keeps_its_retries() {
    let mut queue = Queue::new().await;
    queue.add("a", 1, 1.0, 1).await;
    let lost = queue.store.claim("silent", IDLE, Duration::ZERO).await.unwrap().unwrap();
    assert_eq!(queue.store.reap(LEASE).await.unwrap(), 1);
    let lease = queue.claim("w", IDLE).await.unwrap();
    assert_eq!((lease.attempt, lease.failures, lease.losses), (2, 0, 1));
    assert_eq!(queue.store.heartbeat("silent", ROOM, true, &[lost.id], LEASE).await.unwrap(), []);
}

#[tokio::test]
async fn a_claim_reads_few_pages_of_a_long_queue_even_if_nothing_fits() {
    let mut queue = Queue::new().await;
    let claim =
        "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT FROM claim_job('w', 4, 4000, 4, 4000, true, '1h', NULL)";
    // The plans are made while the queue is short. The pages that planning reads are not the ones to count.
    queue.run("ALTER TABLE jobs SET (autovacuum_enabled = off)").await;
    queue.add("a", 1, 1.0, 1).await;
    queue.run(&format!("ANALYZE jobs; {claim}")).await;
    queue.add("a", 50_000, 8.0, 1).await;
    queue.add("a", 50_000, 1.0, 1).await;
    queue.run(claim).await;
    let plan: serde_json::Value = sqlx::query_scalar(claim).fetch_one(&mut queue.sql).await.unwrap();
    let figure = |name: &str| plan[0]["Plan"][name].as_f64().unwrap();
    assert!(
        figure("Actual Rows") == 1.0 && figure("Shared Hit Blocks") + figure("Shared Read Blocks") < 150.0,
        "{plan}"
    );
}
