//! Wiping and restoring a test's server, and saying what a database holds.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::harness::Server;

/// Written by version 0.1.0 at schema version 12, with throw-away keys. Every later version must restore it.
pub const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/schema-12.backup");

/// Runs `proctor` with no token, asserts its exit code and that it prints `named`, and gives its JSON.
pub async fn run(server: &Server, database: Option<&str>, args: &[&str], code: i32, named: &str) -> Value {
    let mut command = server.command("proctor");
    let output = command.args(args).arg("--json").envs(database.map(|url| ("DATABASE_URL", url))).output();
    let output = output.await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && printed.contains(named), "{args:?}, for {named:?}:\n{printed}");
    serde_json::from_slice(&output.stdout).unwrap()
}

pub async fn execute(url: &str, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut PgConnection::connect(url).await.unwrap()).await.expect(sql);
}

pub async fn texts(url: &str, sql: &str) -> Vec<String> {
    sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut PgConnection::connect(url).await.unwrap()).await.expect(sql)
}

/// Leaves a stopped server with no data folder, and its external database with no table.
pub async fn wipe(server: &Server, database: Option<&str>) {
    fs::remove_dir_all(server.data_dir()).unwrap();
    if let Some(url) = database {
        execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public").await;
    }
}

/// Starts a server on its restored external database. A backup holds no grants, so a lesser role needs them again.
pub async fn start_restored(server: &mut Server) {
    let url = server.database_url();
    let lesser = "SELECT rolname::text FROM pg_roles WHERE rolname = current_database() || '_service'";
    for role in texts(&url, lesser).await {
        run(server, Some(&url), &["migrate", "--grant", &role], 0, "").await;
    }
    server.start_again().await;
}

pub async fn tables(url: &str) -> Vec<String> {
    texts(url, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' ORDER BY 1").await
}

/// Every row as text, and the definition of every constraint and trigger.
pub async fn contents(url: &str) -> BTreeMap<String, Vec<String>> {
    let guards =
        "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
                  UNION ALL SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
                  ORDER BY 1";
    let mut all = BTreeMap::from([("constraints and triggers".to_owned(), texts(url, guards).await)]);
    for table in tables(url).await.into_iter().filter(|table| !["workers", "_sqlx_migrations"].contains(&&**table)) {
        let rows = texts(url, &format!("SELECT t::text FROM {table} t ORDER BY 1")).await;
        all.insert(table, rows);
    }
    all
}

pub fn path_in(folder: impl AsRef<Path>, name: &str) -> String {
    folder.as_ref().join(name).display().to_string()
}

pub fn is_empty(folder: impl AsRef<Path>) -> bool {
    fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none())
}
