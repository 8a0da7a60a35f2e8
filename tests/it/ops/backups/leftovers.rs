//! What a killed backup or restore leaves behind.

use std::{fs, path::Path, process::Stdio};

use sqlx::{Connection, Executor};
use tempfile::TempDir;

use crate::{
    harness::{Database, Server, eventually},
    ops::backup_support::*,
};

fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn the_next_backup_removes_a_killed_ones_file_and_not_a_running_ones() {
    let (server, other) = tokio::join!(Server::start(), Server::start());
    let folder = TempDir::new().unwrap();
    fs::write(path_in(&folder, ".unfinished-notes"), "mine").unwrap();
    let mut obstacle = server.sql().await;
    obstacle.execute("BEGIN; LOCK TABLE reviews").await.unwrap();
    let mut stuck = server.command("proctor");
    stuck.args(["backup", &path_in(&folder, "stuck"), "--database-url", &server.database_url()]);
    let mut stuck = stuck.kill_on_drop(true).spawn().unwrap();
    let waiting =
        "SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LOCK TABLE \"%'";
    eventually("the backup waits", async || !texts(&server.database_url(), waiting).await.is_empty()).await;
    let staged = names(&folder).remove(0);
    fs::write(path_in(&folder, &staged), "half a backup").unwrap();

    let url = other.database_url();
    run(&other, Some(&url), &["backup", &path_in(&folder, "first")], 0, "").await;
    assert_eq!(names(&folder), [&staged, ".unfinished-notes", "first"]);
    stuck.kill().await.unwrap();
    obstacle.close().await.unwrap();
    run(&other, Some(&url), &["backup", &path_in(&folder, "second")], 0, "a killed backup").await;
    assert_eq!(names(&folder), [".unfinished-notes", "first", "second"]);
}

#[tokio::test]
async fn a_killed_restore_is_cleared_away_with_its_database() {
    let (server, database, folder) = (Server::start().await, Database::create().await, TempDir::new().unwrap());
    let data = path_in(folder.path().canonicalize().unwrap(), "data");
    let restore = ["restore", KEPT, "--data-dir", &data];
    let mut killed = server.command("proctor").args(restore).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let databases = || {
        let folders = crate::harness::docker(&["ps", "--all", "--format", r#"{{.Label "proctor.database"}}"#]).unwrap();
        folders.iter().filter(|folder| folder.starts_with(&data)).count()
    };
    eventually("the restore has a database", async || databases() == 1).await;
    killed.kill().await.unwrap();
    run(&server, Some(&database.url), &restore, 0, "a killed backup or restore").await;
    assert_eq!((names(&data), databases()), (["checkpoint.json", "keys", "tokens"].map(String::from).into(), 0));
}
