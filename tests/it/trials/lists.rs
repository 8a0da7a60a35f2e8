//! A page of a list reads about as many rows as it shows.

use proctor::{domain::ledger::Count, store::Selection};
use serde_json::json;
use sqlx::Executor;

use super::list_support::{LISTS, grow, seed};
use crate::{
    coverage::weekly_support::store,
    harness::{Server, eventually},
};

const ROWS: usize = 2000;

/// A connection hands in its statistics when it ends.
async fn stop(server: &mut Server) {
    server.stop().await;
    let others = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    let mut sql = server.sql().await;
    eventually("its connections end", async || sql.fetch_optional(others).await.unwrap().is_none()).await;
}

#[tokio::test]
async fn no_list_reads_its_whole_table() {
    let mut server = Server::start().await;
    seed(&server).await;
    grow(&server, 0, ROWS).await;
    // A server collects as it starts, which reads each version that is new to it.
    store(&server).await.collect_garbage().await.unwrap();
    stop(&mut server).await;
    server.sql().await.execute("SELECT pg_stat_reset()").await.unwrap();
    server.start_again().await;
    for (role, list) in LISTS {
        let (client, path) = (server.as_role(role), format!("/v1/{list}&limit=3"));
        let first = client.get(&path).await.expect(200);
        assert!(first["items"][0].is_object() || list.ends_with("error"), "{list}");
        if let Some(cursor) = first["next_cursor"].as_str() {
            let second = client.get(&format!("{path}&cursor={cursor}")).await.expect(200);
            assert!(second["items"][0].is_object() && second["items"][0] != first["items"][2], "{list}");
        }
    }
    stop(&mut server).await;
    let read = sqlx::query_as(
        "SELECT relname::text, (seq_tup_read + (SELECT coalesce(sum(idx_tup_read), 0) FROM pg_stat_user_indexes WHERE relid = t.relid))::bigint
         FROM pg_stat_user_tables t WHERE relname <> 'ledger' ORDER BY 2 DESC",
    );
    let read: Vec<(String, i64)> = read.fetch_all(&mut server.sql().await).await.unwrap();
    assert!((50..ROWS as i64 / 2).contains(&read[0].1), "{read:?}");
}

#[tokio::test]
async fn deliverables_that_are_read_window_by_window_come_in_the_same_order() {
    let server = Server::start().await;
    let deliverable = |n: usize| {
        let (claim, closed_at) = (n.is_multiple_of(11).then_some("pass"), format!("2026-01-{:02}", 1 + n * 7 % 20));
        json!({"key": n.to_string(), "agent": "agent", "claim": claim, "closed_at": closed_at})
    };
    server.reviewer().post("/v1/deliverables", (0..60).map(deliverable).collect()).await.expect(201);
    let store = store(&server).await;
    let all = Selection::all(store.now().await.unwrap());
    let time = |day: &str| format!("2026-01-{day}T00:00:00Z").parse().unwrap();
    for (selection, count, rows) in
        [(all.clone(), Count::SelfOnly, 6), (all.within((time("04"), time("11"))), Count::Closed, 21)]
    {
        let whole = store.standings(&selection, count, None, 100).await.unwrap();
        let mut paged = Vec::new();
        while let page = store.page_of_standings(&selection, count, paged.last().copied(), 4).await.unwrap()
            && !page.is_empty()
        {
            paged.extend(page.iter().map(|standing| standing.deliverable.seq));
        }
        assert_eq!((paged.len(), paged), (rows, whole.iter().map(|standing| standing.deliverable.seq).collect()));
    }
}
