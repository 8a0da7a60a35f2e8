//! Accepting a trial while 100,000 are queued behind a worker that has no room for more.

use crate::{
    harness::{Server, fixtures::*},
    timing::{repeat, report},
};

const QUEUED: usize = 100_000;
const TRIALS: usize = 2000;

/// Queues copies of the one real trial.
const FILL: &str = "
    CREATE TEMP TABLE copies AS SELECT n + 1 AS n, gen_random_uuid() AS id FROM generate_series(1, {queued}) n;
    INSERT INTO trials OVERRIDING SYSTEM VALUE SELECT copy.* FROM copies, trials t, jsonb_populate_record(t,
        jsonb_build_object('id', copies.id, 'number', n, 'attempt', n, 'idempotency_key', copies.id)) copy;
    SELECT setval(pg_get_serial_sequence('trials', 'number'), {queued} + 1);
    INSERT INTO trial_files (trial, kind, content) SELECT id, kind, content FROM copies, trial_files;
    INSERT INTO jobs (id, kind, principal, cpus, memory_mb, bytes)
        SELECT copies.id, kind, principal, cpus, memory_mb, bytes FROM copies, jobs ORDER BY n;
    UPDATE queues SET jobs = jobs * ({queued} + 1), bytes = bytes * ({queued} + 1)";

pub async fn run() {
    let server = Server::builder().flags("--worker-cpus 1 --max-queued-trials 200000").private_postgres().start().await;
    server.seal(&leap("leap").keys("sandbox.timeout_seconds = 3000")).await;
    let (agent, reviewer, mut sql) = (server.agent(), server.reviewer(), server.sql().await);
    agent.enqueue("leap", &leap_fix_after("time.sleep(3000)")).await;
    server.until_grading().await;
    for statements in [&FILL.replace("{queued}", &QUEUED.to_string()), "VACUUM ANALYZE", "CHECKPOINT"] {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).execute(&mut sql).await.unwrap();
    }
    let times = repeat(TRIALS, async |n| {
        let keyed = agent.clone().header("idempotency-key", &n.to_string());
        keyed.post("/v1/trials", leap_source(&format!("{LEAP_FIX}# {n}\n")).to("leap")).await.expect(202);
    })
    .await;
    let scrapes = repeat(7, async |_| assert_eq!(reviewer.metric("jobs_queued").await as usize, QUEUED + TRIALS)).await;
    let slow = times.percentile(99.0);
    report("accepting a trial with 100,000 queued, median", times.median(), "ms", None);
    report("accepting a trial with 100,000 queued, 99th percentile", slow, "ms", Some(("under 20 ms", slow < 20.0)));
    report("a scrape of the metrics with 100,000 queued, median", scrapes.median(), "ms", None);
}
