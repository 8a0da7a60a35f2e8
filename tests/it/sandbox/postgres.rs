//! The PostgreSQL that the service runs for itself.

use std::{
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use proctor::{images::PrivatePostgres, sandbox::Sandbox};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::support::{Rig, engine, eventually, labelled};
use crate::harness::docker;

async fn containers(data_dir: &Path) -> Vec<String> {
    labelled(&format!("proctor.database={}", data_dir.display())).await
}

async fn ask(url: &str, query: &str) -> sqlx::Result<String> {
    sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut PgConnection::connect(url).await?).await
}

/// The files belong to whoever runs Proctor, or for root to nobody who has an account.
#[track_caller]
fn assert_owned_by_no_stranger(data_dir: &Path) {
    let own = rustix::process::geteuid().as_raw();
    for path in ["database", "database/cluster/PG_VERSION"] {
        assert_eq!(data_dir.join(path).metadata().unwrap().uid(), if own == 0 { 65531 } else { own }, "{path}");
    }
}

#[tokio::test]
async fn data_survives_a_crash_a_killed_service_a_move_and_a_restart() {
    let (rig, folder) = (Rig::new().await, tempfile::tempdir().unwrap());
    let (first, moved) = (folder.path().join("first"), folder.path().join("moved, with: odd marks"));
    let start =
        async |data_dir: &Path| PrivatePostgres::start(&rig.docker, data_dir, &|line| eprintln!("{line}")).await;

    let server = start(&first).await.unwrap();
    assert_owned_by_no_stranger(&first);
    let mut connection = PgConnection::connect(&server.url()).await.unwrap();
    connection.execute("CREATE TABLE kept AS SELECT 'é' AS word").await.unwrap();
    let settings = "SELECT pg_encoding_to_char(encoding) || datcollate FROM pg_database WHERE datname = 'proctor'";
    assert_eq!(ask(&server.url(), settings).await.unwrap(), "UTF8C");
    let refusal = ask(&server.url().replace('@', "wrong@"), settings).await.unwrap_err();
    assert!(refusal.to_string().contains("password authentication failed"), "{refusal}");
    assert_eq!(first.join("database-password").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(start(&first).await.err().unwrap().to_string().contains("another Proctor server"));

    let nearest = server.nearest_url().await;
    assert_eq!(ask(&nearest, "SELECT (inet_client_addr() IS NULL)::text").await.unwrap(), "true");
    assert!(ask(&nearest.replace('@', "wrong@"), settings).await.is_err());

    let (id, engine) = (containers(&first).await.remove(0), engine().await);
    let ports = engine.inspect_container(&id, None).await.unwrap().network_settings.unwrap().ports.unwrap();
    let addresses: Vec<_> = ports.into_values().flatten().flatten().map(|binding| binding.host_ip.unwrap()).collect();
    assert_eq!(addresses, ["127.0.0.1"]);
    assert_eq!(rig.docker.sweep().await.unwrap(), 0);
    engine.kill_container(&id, None).await.unwrap();
    eventually("the server is back", async || ask(&nearest, "SELECT word FROM kept").await.is_ok()).await;

    // Version 0.1.0, run by root, gave the files to the image's own user.
    docker(&["exec", &id, "chown", "-R", "postgres:", "/data"]).unwrap();

    // Dropped without a stop, its container runs on, as after SIGKILL.
    drop(server);
    std::fs::rename(&first, &moved).unwrap();
    for _ in 0..2 {
        let server = start(&moved).await.unwrap();
        assert_eq!(ask(&server.url(), "SELECT word FROM kept").await.unwrap(), "é");
        server.stop().await;
        assert_owned_by_no_stranger(&moved);
        assert_eq!([containers(&first).await, containers(&moved).await].concat(), [""; 0]);
        assert!(!moved.join("database/cluster/postmaster.pid").exists(), "the shutdown was not clean");
        std::fs::remove_file(moved.join("database-password")).unwrap();
    }
}
