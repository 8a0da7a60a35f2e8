//! A transaction that never quite began must not swallow the work of the next user of its connection.

use std::{collections::BTreeSet, time::Duration};

use proctor::store::{Demand, Store};
use sqlx::{Connection, Executor, PgConnection};

use crate::harness::{Database, eventually};

const WAITERS: &str = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

/// A store whose registrations wait, after their `BEGIN`, for the connection that comes with it.
async fn held_up(database: &Database) -> (Store, PgConnection) {
    let store = Store::open(&database.url).await.unwrap();
    let mut holder = PgConnection::connect(&database.url).await.unwrap();
    holder.execute("BEGIN; SELECT lock_ledger()").await.unwrap();
    (store, holder)
}

async fn count(database: &Database, query: &str) -> i64 {
    let mut sql = PgConnection::connect(&database.url).await.unwrap();
    sqlx::query_scalar(sqlx::AssertSqlSafe(query)).fetch_one(&mut sql).await.unwrap()
}

/// The writes outnumber the pool's connections, so each of those gets one.
async fn expect_writes_to_last(store: &Store, database: &Database) {
    for written in 1..=30 {
        store.heartbeat(&format!("w{written}"), Demand::default(), true, &[], Duration::from_secs(600)).await.unwrap();
        assert_eq!(count(database, "SELECT count(*) FROM workers").await, written);
    }
    store.registration().await.unwrap();
}

#[tokio::test]
async fn writes_last_after_a_caller_gives_up_while_its_transaction_begins() {
    let database = Database::for_a_server().await;
    let (store, holder) = held_up(&database).await;
    let waiting = format!("SELECT count(*) {WAITERS}");
    tokio::select! {
        _ = store.registration() => panic!("it did not wait for the ledger"),
        () = eventually("it waits", async || count(&database, &waiting).await > 0) => {}
    }
    holder.close().await.unwrap();
    expect_writes_to_last(&store, &database).await;
}

#[tokio::test]
async fn writes_last_after_a_transaction_fails_as_it_begins() {
    let database = Database::for_a_server().await;
    let (store, holder) = held_up(&database).await;
    let cancel = format!("SELECT count(pg_cancel_backend(pid)) {WAITERS}");
    let cancelled = eventually("it is cancelled", async || count(&database, &cancel).await > 0);
    assert!(tokio::join!(store.registration(), cancelled).0.is_err());
    holder.close().await.unwrap();
    expect_writes_to_last(&store, &database).await;
}

#[tokio::test]
async fn sound_connections_are_kept() {
    let database = Database::for_a_server().await;
    let store = Store::open(&database.url).await.unwrap();
    let mut sessions = BTreeSet::new();
    let mut sql = PgConnection::connect(&database.url).await.unwrap();
    for _ in 0..40 {
        let _open = store.registration().await.unwrap();
        let holder = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL
                      AND application_name = 'proctor'";
        sessions.insert(sqlx::query_scalar::<_, i32>(holder).fetch_one(&mut sql).await.unwrap());
    }
    assert!(sessions.len() <= 12, "{sessions:?}");
}
