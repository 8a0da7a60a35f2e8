//! Backing up, wiping and restoring.

mod leftovers;

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::backup_support::*;
use crate::harness::{Database, Server, answer, docker, fixtures::*, run_examples, tar_gz};

const WINDOW: &str = "/v1/coverage?from=2026-01-01&to=2026-02-01&group_by=agent";

fn counts(coverage: &Value) -> Value {
    ["closed", "excluded", "strict", "loose", "self_only", "unverified"].map(|name| coverage[name].clone()).into()
}

/// Gives a trial that ran in a container, and the address of a coverage answer that can never change.
async fn seed(server: &Server) -> (String, String) {
    server.seal(&leap("leap").keys("covers = ['PR-*']")).await;
    let closed = |key| json!({"key": key, "agent": "agent", "kind": "fix", "closed_at": "2026-01-05T10:00:00Z"});
    let reviewer = server.reviewer();
    reviewer.post("/v1/deliverables", json!(["PR-1", "PR-2", "PR-3"].map(closed))).await;
    let trial = server.agent().submit("leap", &leap_wrong().with("deliverable", "PR-1")).await;
    reviewer.post("/v1/reviews", json!({"deliverable": "PR-2", "outcome": "pass", "comment": "a\t\\N\n값"})).await;
    let coverage = reviewer.get(WINDOW).await.expect(200);
    assert_eq!(counts(&coverage), json!([3, 0, 1, 1, 0, 1]));
    (trial["id"].as_str().unwrap().to_owned(), format!("{WINDOW}&as_of={}", coverage["as_of"].as_str().unwrap()))
}

#[tokio::test]
async fn a_private_backup_restores_into_an_external_database_and_back() {
    let (mut private, mut external) = tokio::join!(Server::builder().private_postgres().start(), Server::start());
    let (folder, url) = (TempDir::new().unwrap(), external.database_url());
    let [running, stopped, outside, export, key] =
        ["running", "stopped", "outside", "export", "key.pub"].map(|name| path_in(&folder, name));
    let (trial, question) = seed(&private).await;
    let answered = private.reviewer().get(&question).await.expect(200);
    private.expect_cli(&["export", &export], 0, "Wrote").await;
    fs::copy(private.path("keys/signing.pub"), &key).unwrap();
    let is_as_before = async |server: &Server| {
        assert_eq!(server.reviewer().get(&question).await.expect(200), answered);
        assert_eq!(counts(&server.reviewer().get(WINDOW).await.expect(200)), counts(&answered));
        server.expect_cli(&["trial", "replay", &trial], 0, "replayed  fail (tests_failed), 1 of 2").await;
        server.expect_cli(&["verify", "--key", &key, "--checkpoint", &export], 0, "is verified").await;
    };

    let made = run(&private, None, &["backup", &running], 0, "Keep it from agents").await;
    assert_eq!(fs::metadata(&running).unwrap().permissions().mode() & 0o777, 0o600);
    private.stop().await;
    assert_eq!(run(&private, None, &["backup", &stopped], 0, "").await["installation"], made["installation"]);
    assert_eq!(private.containers(), [""; 0]);

    external.stop().await;
    wipe(&external, Some(&url)).await;
    let restored = run(&external, Some(&url), &["restore", &stopped], 0, "").await;
    assert_eq!(json!([restored["images"], restored["missing_images"]]), json!([1, []]));
    for secret in ["keys/signing.pem", "tokens/admin"] {
        assert_eq!(fs::metadata(external.path(secret)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    start_restored(&mut external).await;
    is_as_before(&external).await;
    assert_eq!(external.agent().submit("leap", &leap_right()).await["attempt"], 2);

    run(&external, Some(&url), &["backup", &outside], 0, "").await;
    wipe(&private, None).await;
    run(&private, None, &["restore", &outside], 0, "").await;
    private.start_again().await;
    is_as_before(&private).await;
    assert_eq!(private.agent().list("/v1/trials").await.len(), 2);
    run_examples(&private, "docs/backup.md").await;
}

#[tokio::test]
async fn every_row_comes_back_and_work_in_hand_is_graded() {
    let mut server = Server::start().await;
    let (folder, url) = (TempDir::new().unwrap(), server.database_url());
    let [busy, quiet] = ["busy", "quiet"].map(|name| path_in(&folder, name));
    // The second file is stored in several parts, and so is its table in the backup.
    server.seal(&quiz("quiz").file("workspace/long.txt", "0123456789\n".repeat(500_000))).await;
    let agent = server.agent();
    let traffic = async {
        loop {
            agent.submit("quiz", &quiz_right()).await;
        }
    };
    let under_load = async {
        agent.submit("quiz", &quiz_right()).await;
        run(&server, Some(&url), &["backup", &busy], 0, "").await
    };
    tokio::select! { _ = traffic => {}, _ = under_load => {} }
    server.stop().await;

    execute(&url, "CREATE TABLE \"Not \"\"ours\"\"\" (a int); DELETE FROM jobs").await;
    run(&server, Some(&url), &["backup", &quiet], 0, "").await;
    execute(&url, "DROP TABLE \"Not \"\"ours\"\"\"").await;
    let before = contents(&url).await;
    wipe(&server, Some(&url)).await;
    run(&server, Some(&url), &["restore", &quiet], 0, "leaving out the table Not \"ours\"").await;
    assert!(contents(&url).await == before, "the restored rows differ");

    wipe(&server, Some(&url)).await;
    run(&server, Some(&url), &["restore", &busy], 0, "").await;
    start_restored(&mut server).await;
    for trial in server.agent().list("/v1/trials").await {
        assert_eq!(server.agent().finished(trial["id"].as_str().unwrap()).await["verdict"]["outcome"], "pass");
    }
    server.expect_verify(&[], 0, "is verified").await;
}

#[tokio::test]
async fn the_kept_backup_restores_under_the_schemas_owner() {
    let mut server = Server::start().await;
    let (database, folder) = (Database::create().await, TempDir::new().unwrap());
    let ((owner, owner_url), (_, stranger)) = (database.role("owner").await, database.role("stranger").await);
    execute(&database.url, &format!("DROP SCHEMA public; CREATE SCHEMA public AUTHORIZATION {owner}")).await;
    let restore = ["restore", KEPT, "--data-dir", &path_in(&folder, "data")];
    run(&server, Some(&stranger), &restore, 3, "the role that owns the schema").await;
    run(&server, Some(&owner_url), &restore, 0, "").await;
    // One trial was queued, and a worker held the other.
    assert_eq!(texts(&owner_url, "SELECT id::text FROM jobs WHERE worker IS NULL").await.len(), 2);

    // A role that can only read, and not the sequences, makes a backup that is as good.
    let (reader, reader_url) = database.role("reader").await;
    let rights = format!(
        "GRANT USAGE ON SCHEMA public TO {reader}; GRANT SELECT ON {} TO {reader}",
        tables(&owner_url).await.join(", ")
    );
    execute(&owner_url, &rights).await;
    let (again, url) = (path_in(&folder, "again"), server.database_url());
    run(&server, Some(&reader_url), &["backup", &again, "--data-dir", restore[3]], 0, "").await;
    server.stop().await;
    wipe(&server, Some(&url)).await;
    let restored = run(&server, Some(&url), &["restore", &again], 0, "").await;
    assert_eq!(
        restored["ledger"],
        json!({"seq": 26, "hash": "e9f60aa809f84c1698e95cdbbbfe4cd142086bca35697735607f6d7b3d775781"})
    );
    assert_eq!(texts(&url, "SELECT DISTINCT kind FROM ledger").await.len(), 16);
    fs::copy(server.path("checkpoint.json"), server.path("kept.json")).unwrap();

    start_restored(&mut server).await;
    let reviewer = server.reviewer();
    assert_eq!(counts(&reviewer.get("/v1/coverage?week=2026-W40").await.expect(200)), json!([5, 1, 1, 1, 1, 1]));
    assert!(reviewer.get("/v1/deliverables/PR-2").await.text().contains(r"Naïve:\ttabs, \\N and 값."));
    let trials = reviewer.list("/v1/trials?task=sums").await;
    let mut outcomes = Vec::new();
    for trial in trials.iter().rev() {
        outcomes.push(reviewer.finished(trial["id"].as_str().unwrap()).await["verdict"]["outcome"].clone());
    }
    assert_eq!(outcomes, ["pass", "fail", "pass", "pass", "fail"]);
    server.expect_cli(&["trial", "replay", trials[4]["id"].as_str().unwrap()], 0, "pass").await;
    for page in ["/v1/experiments/hints/report", "/v1/gates/sums"] {
        reviewer.get(page).await.expect(200);
    }
    let right = answer(json!({"1+1": 2, "1/0": null}));
    assert_eq!(server.agent().submit("sums", &right).await["attempt"], 6);
    server.expect_verify(&["--checkpoint", &server.path("kept.json")], 0, "is verified").await;
}

#[tokio::test]
async fn the_backup_of_schema_13_restores_and_verifies() {
    // Written by version 0.1.0 from a private database, with throw-away keys.
    let backup = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/schema-13.backup");
    let mut server = Server::start().await;
    let url = server.database_url();
    server.stop().await;
    wipe(&server, Some(&url)).await;
    assert_eq!(run(&server, Some(&url), &["restore", backup], 0, "").await["schema_version"], 13);
    fs::copy(server.path("checkpoint.json"), server.path("kept.json")).unwrap();
    start_restored(&mut server).await;

    let trials = server.reviewer().list("/v1/trials?task=sums").await;
    let verdicts =
        trials.iter().rev().map(|trial| ["outcome", "passed", "required"].map(|name| &trial["verdict"][name]));
    assert_eq!(json!(verdicts.collect::<Vec<_>>()), json!([["fail", 2, 3], ["pass", 3, 3]]));
    for trial in &trials {
        let id = trial["id"].as_str().unwrap();
        server.expect_cli(&["trial", "replay", id], 0, "replayed").await;
        let signed = server.reviewer().get(&format!("/v1/trials/{id}/attestation")).await.text();
        server.expect_verify(&[&server.save("verdict", signed)], 0, "sums@1").await;
    }
    assert_eq!(counts(&server.reviewer().get(WINDOW).await.expect(200)), json!([2, 1, 1, 0, 0, 0]));
    let trial = server.agent().submit("sums", &answer(json!({"1+1": 2, "2+2": 4, "1/0": null}))).await;
    assert_eq!(json!([trial["attempt"], trial["verdict"]["outcome"]]), json!([3, "pass"]));
    server.expect_verify(&["--checkpoint", &server.path("kept.json")], 0, "is verified").await;
}

/// An image of one small file that no other test has. Dropping this removes it.
struct Image(String);

impl Drop for Image {
    fn drop(&mut self) {
        let _ = docker(&["rmi", "--force", &self.0]);
    }
}

#[tokio::test]
async fn images_travel_when_asked_for_and_the_missing_are_named() {
    let mut server = Server::start().await;
    let (folder, url) = (TempDir::new().unwrap(), server.database_url());
    let [layer, backup] = ["layer", "backup"].map(|name| path_in(&folder, name));
    fs::write(&layer, tar_gz([("mark".to_owned(), uuid::Uuid::new_v4().to_string())])).unwrap();
    let image = Image(docker(&["import", &layer]).unwrap().remove(0));
    let lost = format!("sha256:{}", "f".repeat(64));
    server.seal(&quiz("held")).await;
    server.seal(&quiz("lost")).await;
    server.stop().await;
    server
        .tamper(&format!(
            "UPDATE task_versions SET image_id = CASE task WHEN 'held' THEN '{}' ELSE '{lost}' END",
            image.0
        ))
        .await;
    let made = run(&server, Some(&url), &["backup", &backup, "--images"], 0, "lacks some images").await;
    assert_eq!(json!([made["images"], made["images_held"], made["missing_images"]]), json!([2, 1, [lost]]));
    docker(&["rmi", &image.0]).unwrap();

    wipe(&server, Some(&url)).await;
    let without = run(&server, Some(&url), &["restore", &backup, "--no-images"], 0, "").await;
    assert_eq!(without["missing_images"], json!([image.0, lost]));

    wipe(&server, Some(&url)).await;
    let mut no_engine = server.command("proctor");
    no_engine.args(["restore", &backup, "--database-url", &url]);
    let failed = no_engine.env("DOCKER_HOST", format!("unix://{}", path_in(&folder, "none"))).output().await.unwrap();
    assert!(String::from_utf8_lossy(&failed.stderr).contains("--no-images"), "{failed:?}");
    assert!(tables(&url).await.is_empty() && is_empty(server.data_dir()));

    assert_eq!(run(&server, Some(&url), &["restore", &backup], 0, "").await["missing_images"], json!([lost]));
    assert!(docker(&["inspect", "--format={{.RepoTags}}", &image.0]).unwrap()[0].contains("proctor-restored:"));
}
