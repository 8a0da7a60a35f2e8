//! PostgreSQL as hosted services offer it: behind PgBouncer, and with an owner who is no superuser.

use std::{fs, path::Path};

use proctor::store::{Store, migrate};
use reqwest::Url;
use sqlx::{Connection, Executor, PgConnection, postgres::PgConnectOptions};
use tokio::process::Child;

use super::listener::listener;
use crate::harness::{Database, FragilePostgres, Server, fixtures::*, outcome};

/// PgBouncer in front of a database, and the URL of its pool `session` or `transaction`.
async fn pooler(database: &Database, folder: &Path, more_settings: &str) -> (Child, impl Fn(&str) -> String + use<>) {
    let real = Url::parse(&database.url).unwrap();
    let (host, port, password) = (real.host_str().unwrap(), real.port().unwrap_or(5432), real.password().unwrap());
    let target =
        format!("host={host} port={port} dbname={} user={} password={password}", database.name, real.username());
    let settings = format!(
        "[databases]\nsession = {target}\ntransaction = {target} pool_mode=transaction\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nunix_socket_dir =\nauth_type = any\ndefault_pool_size = 32\n\
         {more_settings}\n"
    );
    fs::write(folder.join("ini"), settings).unwrap();
    let line = r#"echo "listen_port = $PORT" >>ini; [ $(id -u) != 0 ] || echo user = nobody >>ini; exec pgbouncer ini"#;
    let (pgbouncer, port) = listener(folder, line).await;
    (pgbouncer, move |mode: &str| format!("postgres://anyone@127.0.0.1:{port}/{mode}?sslmode=disable"))
}

#[tokio::test]
async fn a_trial_runs_through_pgbouncer_unless_it_shares_sessions() {
    let (database, folder) = (Database::create().await, tempfile::tempdir().unwrap());
    let (_pgbouncer, url) = pooler(&database, folder.path(), "").await;
    let server = Server::builder().database(&url("session")).start().await;
    server.seal(&shell_task("t")).await;
    assert_eq!(outcome(&server.agent().submit("t", &shell_script("true")).await), "strict pass");

    let refusal = format!("{:#}", Store::open(&url("transaction")).await.err().expect("the store opened"));
    assert!(refusal.contains("use session pooling"), "{refusal}");
    for (mode, finding) in [("session", "answers at DATABASE_URL"), ("transaction", "use session pooling")] {
        let mut doctor = server.command(env!("CARGO_BIN_EXE_proctor"));
        let output = doctor.env("DATABASE_URL", url(mode)).arg("doctor").output().await.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(finding), "{output:?}");
    }
}

#[tokio::test]
async fn a_pooler_that_gives_out_several_shared_sessions_in_turn_is_refused_too() {
    let (database, folder) = (Database::create().await, tempfile::tempdir().unwrap());
    let (_pgbouncer, url) = pooler(&database, folder.path(), "server_round_robin = 1").await;
    let options = url("transaction").parse::<PgConnectOptions>().unwrap().extra_float_digits(None);
    // Transactions that overlap make it open a session for each.
    let mut clients = Vec::new();
    for _ in 0..3 {
        clients.push(PgConnection::connect_with(&options).await.unwrap());
        clients.last_mut().unwrap().execute("BEGIN").await.unwrap();
    }
    for client in &mut clients {
        client.execute("COMMIT").await.unwrap();
    }
    let refusal = format!("{:#}", Store::open(&url("transaction")).await.err().expect("the store opened"));
    assert!(refusal.contains("use session pooling"), "{refusal}");
}

#[tokio::test]
async fn an_owner_who_may_only_create_roles_and_databases_can_set_up_the_two_roles() {
    let postgres = FragilePostgres::start().await;
    let url = |role: &str, password| {
        let mut url = Url::parse(&postgres.url).unwrap();
        url.set_username(role).and(url.set_password(Some(password))).unwrap();
        url.set_path("hosted");
        url.to_string()
    };
    let mut superuser = PgConnection::connect(&postgres.url).await.unwrap();
    for sql in ["CREATE ROLE customer LOGIN CREATEROLE CREATEDB PASSWORD 'c'", "CREATE DATABASE hosted OWNER customer"]
    {
        sqlx::raw_sql(sql).execute(&mut superuser).await.unwrap();
    }
    for password in ["first", "second"] {
        postgres.shell(&format!(
            "PROCTOR_OWNER_PASSWORD={password} PROCTOR_SERVICE_PASSWORD=s psql postgres://customer:c@127.0.0.1/hosted <<'END'\n{}END",
            include_str!("../../../deploy/roles.sql")
        ));
    }
    let migrated = migrate(&url("proctor_owner", "second"), Some("proctor_service")).await.unwrap();
    assert_eq!(migrated.granted, ["proctor_service"]);
    Store::open(&url("proctor_service", "s")).await.unwrap().close().await;
}
