//! Slips with the data folder, and the way back from them.

use std::{fs, time::Duration};

use serde_json::Value;

use super::{mentions, printed};
use crate::{
    harness::{Database, Server, fixtures::quiz},
    ops::backup_support::run,
};

/// What a server that must not start says.
async fn refused_start(server: &Server, database: Option<&str>) -> String {
    let mut serve = server.command("proctor");
    serve.args(["serve", "--listen", "127.0.0.1:0"]).envs(database.map(|url| ("DATABASE_URL", url)));
    let ended = tokio::time::timeout(Duration::from_secs(60), serve.kill_on_drop(true).output()).await;
    printed(&ended.expect("the server started").unwrap(), 2)
}

fn files(server: &Server) -> [Vec<u8>; 4] {
    ["tokens/admin", "tokens/agent", "checkpoint.json", "keys/signing.pem"]
        .map(|name| fs::read(server.path(name)).unwrap())
}

fn check(report: &Value, name: &str) -> String {
    report.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().to_string()
}

#[tokio::test]
async fn a_folder_without_its_database_starts_nothing_and_keeps_its_tokens() {
    let mut server = Server::builder().private_postgres().start().await;
    server.stop().await;
    let (before, database, away) = (files(&server), server.path("database"), server.path("../away"));
    fs::rename(&database, &away).unwrap();
    mentions(&refused_start(&server, None).await, &["database/ is missing or empty"]);
    assert!(!fs::exists(&database).unwrap());
    // An unmounted volume leaves its mount point.
    fs::create_dir(&database).unwrap();
    mentions(&refused_start(&server, None).await, &["database/ is missing or empty"]);
    mentions(&check(&run(&server, None, &["doctor"], 1, "").await, "database"), &["failed", "missing or empty"]);
    run(&server, None, &["token", "recover"], 2, "holds no private database").await;
    let other = Database::for_a_server().await;
    run(&server, Some(&other.url), &["token", "recover"], 2, "no Proctor server has started").await;
    mentions(&refused_start(&server, Some(&other.url)).await, &["belongs to the installation"]);
    assert_eq!(files(&server), before);

    fs::rename(&away, &database).unwrap();
    server.start_again().await;
    let made = run(&server, None, &["token", "recover"], 0, "shown only once").await;
    for admin in [server.admin(), server.with_token(made["token"].as_str())] {
        admin.get("/v1/tokens").await.expect(200);
    }
}

#[tokio::test]
async fn doctor_names_each_standing_version_whose_image_is_gone() {
    let server = Server::start().await;
    server.seal(&quiz("lost")).await;
    let images = async || {
        let mut doctor = server.command("proctor");
        let output = doctor.args(["doctor", "--json"]).env("DATABASE_URL", server.database_url()).output().await;
        check(&serde_json::from_slice(&output.unwrap().stdout).unwrap(), "images")
    };
    let gone = format!("sha256:{}", "e".repeat(64));
    server.tamper(&format!("UPDATE task_versions SET image_id = '{gone}'")).await;
    mentions(&images().await, &["failed", "lost@1", &gone]);
    printed(&server.cli("author", &["task", "revoke", "lost", "--reason", "no image"]).await, 0);
    mentions(&images().await, &["\"ok\"", "none is missing"]);
}
