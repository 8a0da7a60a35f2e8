//! What each trial costs the parts that all workers share: the server and the database.

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::{
    harness::{Server, answer, fixtures::*, outcome},
    isolation::time_trial,
    timing::{milliseconds, report},
};

const CONTAINER_TRIALS: usize = 300;
const ANSWER_TRIALS: usize = 5000;
const CLIENTS: usize = 16;

/// Bytes of tables and indexes, and bytes of write-ahead log so far.
async fn stored(server: &Server) -> (f64, f64) {
    let sizes = "SELECT pg_database_size(current_database())::float8, (pg_current_wal_lsn() - '0/0')::float8";
    sqlx::query_as(sizes).fetch_one(&mut server.sql().await).await.unwrap()
}

fn cpu_milliseconds(server: &Server) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid().as_raw_nonzero())).unwrap();
    // User and system time, in ticks of 10 ms.
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}

async fn measure(server: &Server, kind: &str, count: usize, trial: impl AsyncFn(usize)) {
    let (before, cpu) = (stored(server).await, cpu_milliseconds(server));
    let spent = milliseconds(stream::iter(0..count).for_each_concurrent(CLIENTS, |n| trial(n))).await;
    let (after, count) = (stored(server).await, count as f64);
    report(&format!("{kind} trials"), count * 1e3 / spent, "trials/s", None);
    report("  the server's and its worker's CPU for each", (cpu_milliseconds(server) - cpu) / count, "ms", None);
    report("  the database's growth for each", (after.0 - before.0) / count / 1e3, "kB", None);
    report("  write-ahead log for each", (after.1 - before.1) / count / 1e3, "kB", None);
}

pub async fn run() {
    let server = Server::builder().private_postgres().start().await;
    server.seal(&leap("leap").keys("isolation = 'auto'")).await;
    server.seal(&quiz("quiz")).await;
    measure(&server, "pytest", CONTAINER_TRIALS, async |n| _ = time_trial(&server, "leap", n).await).await;
    let agent = server.agent();
    let guess = async |n| {
        assert_eq!(
            outcome(&agent.submit("quiz", &answer(json!({"moons": n + 100}))).await),
            "strict fail wrong_answer"
        );
    };
    measure(&server, "answer", ANSWER_TRIALS, guess).await;
}
