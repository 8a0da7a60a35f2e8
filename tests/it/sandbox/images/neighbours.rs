//! Builds and their images among the other users of one engine.

use chrono::{TimeDelta, Utc};
use proctor::{
    domain::{Digest, Tree},
    formats::archive,
};
use serde_json::json;

use super::remove_images_of;
use crate::{
    harness::{Server, TaskFolder, docker, eventually, small_image},
    sandbox::support::labelled,
};

#[tokio::test]
async fn a_build_cannot_reach_the_private_database() {
    let server = Server::builder().private_postgres().start().await;
    let database = labelled(&format!("proctor.database={}", server.data_dir().display())).await.remove(0);
    let format = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}";
    let address = docker(&["inspect", format, &database]).unwrap().remove(0);
    // It always fails, so that the refusal shows what it printed.
    let probe = format!(
        "python -c \"import socket; s = socket.socket(); s.settimeout(0.3); \
         print('reached', not s.connect_ex(('{address}', 5432)))\"; false"
    );
    let task = TaskFolder::new("t", "command").keys("command.run = 'test -e done'").file("reference/done", "");
    let dockerfile = format!("FROM {}\nRUN {probe}\n", small_image().await);
    for task in [
        task.clone().keys(&format!("sandbox.setup = ['''{probe}''']")),
        task.keys("sandbox.dockerfile = 'Dockerfile'").file("Dockerfile", dockerfile),
    ] {
        let problems = server.author().try_seal(&task).await["problems"].to_string();
        assert!(problems.contains("reached False"), "{problems}");
    }
    remove_images_of(&server).await;
}

/// Loads an empty image as if `maker` had built it some hours ago, and gives its tag.
fn image_left_by(maker: &str, hours: i64) -> String {
    let (tag, layer) = (format!("proctor-task:{}", uuid::Uuid::new_v4().simple()), "\0".repeat(1024));
    let config = json!({
        "created": Utc::now() - TimeDelta::hours(hours), "os": "linux", "architecture": "amd64",
        "config": {"Labels": {"proctor.made-by": maker}},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", Digest::of(&layer))]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]).to_string();
    let files = Tree::of(&[("manifest.json", &manifest), ("config.json", &config.to_string()), ("layer.tar", &layer)]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, archive::write(&files)).unwrap();
    docker(&["load", "--input", file.path().to_str().unwrap()]).unwrap();
    tag
}

#[tokio::test]
async fn a_commands_image_is_collected_after_a_day() {
    let [old, young, anothers] =
        [("command-1", 25), ("command-2", 23), ("another", 25)].map(|(maker, hours)| image_left_by(maker, hours));
    let _server = Server::builder().flags("--keep-unused-images-days 0.000001").start().await;
    eventually("the old image is gone", async || docker(&["image", "inspect", &old]).is_err()).await;
    for kept in [young, anothers] {
        docker(&["rmi", &kept]).unwrap();
    }
}
