//! The time and the memory of a page of each list, with 10,000 rows in every table and then with 100,000.

use sqlx::Executor;

use crate::{
    harness::{Server, Visitor, eventually},
    list_support::{LISTS, grow, seed},
    memory::{peak_mb, reset_peak},
    timing::{Times, milliseconds, report, scaled},
};

const OTHER_LISTS: [(&str, &str); 2] = [("reviewer", "deliverables?"), ("reviewer", "deliverables?count=unchecked")];
const PAGES: [&str; 6] = ["tasks", "trials", "queue", "deliverables", "gates", "experiments"];
/// More than PostgreSQL runs a statement before it may settle on one plan for all values.
const REPEATS: usize = 9;

struct Cost {
    what: String,
    milliseconds: f64,
    /// By how much the server's resident memory rose.
    megabytes: f64,
}

async fn cost(server: &Server, what: String, mut read: impl AsyncFnMut()) -> Cost {
    reset_peak(server);
    let (before, mut times) = (peak_mb(server), Vec::new());
    for _ in 0..REPEATS {
        times.push(milliseconds(read()).await);
    }
    Cost { what, milliseconds: Times::of(times).median(), megabytes: peak_mb(server) - before }
}

async fn costs(server: &mut Server) -> Vec<Cost> {
    let mut sql = server.sql().await;
    sql.execute("VACUUM").await.unwrap();
    let signed = "SELECT FROM checkpoints JOIN ledger_head USING (seq)";
    eventually("the new rows are signed", async || sql.fetch_optional(signed).await.unwrap().is_some()).await;
    // Memory that the last round freed would hide what this one needs.
    server.stop().await;
    server.start_again().await;
    let mut costs = Vec::new();
    for (role, list) in LISTS.into_iter().chain(OTHER_LISTS) {
        let (client, path) = (server.as_role(role), format!("/v1/{list}"));
        let both_pages = async || {
            if let Some(cursor) = client.get(&path).await.expect(200)["next_cursor"].as_str() {
                client.get(&format!("{path}&cursor={cursor}")).await.expect(200);
            }
        };
        let name = if list.starts_with("webhooks") { "deliveries" } else { list.trim_end_matches('?') };
        costs.push(cost(server, format!("{name} as {role}"), both_pages).await);
    }
    let mut visitor = Visitor::signed_in(&server.url, &server.reviewer()).await;
    for path in PAGES.map(|page| format!("/ui/{page}")) {
        costs.push(cost(server, path.clone(), async || drop(visitor.read(&path).await)).await);
    }
    costs
}

pub async fn run() {
    let (few, many) = (scaled(10_000), scaled(100_000));
    let mut server = Server::start().await;
    seed(&server).await;
    grow(&server, 0, few).await;
    let before = costs(&mut server).await;
    grow(&server, few, many).await;
    println!("Two pages of each list, or one under /ui, at {many} rows. In brackets, at {few}.");
    for (small, large) in before.into_iter().zip(costs(&mut server).await) {
        // The margins are for noise on figures that are small.
        let (is_quick, is_lean) =
            (large.milliseconds <= 2.0 * small.milliseconds + 5.0, large.megabytes <= 2.0 * small.megabytes + 5.0);
        let target = "at most twice, plus 5";
        report(
            &format!("{}: time ({:.2})", large.what, small.milliseconds),
            large.milliseconds,
            "ms",
            Some((target, is_quick)),
        );
        report(
            &format!("{}: memory added ({:.2})", large.what, small.megabytes),
            large.megabytes,
            "MB",
            Some((target, is_lean)),
        );
    }
}
