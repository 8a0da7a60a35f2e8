//! Removing the images that no sealed version needs, and no others.

use std::time::Duration;

use super::{images_of, remove_images_of};
use crate::{
    harness::{Server, TaskFolder, Worker, eventually, files, fixtures::shell_task, outcome, small_image},
    ops::backup_support::execute,
};

/// Its image is like no other's.
async fn task(id: &str) -> TaskFolder {
    let keys = format!("command.run = 'test -e done'\nsandbox.setup = ['echo {} >/own']", uuid::Uuid::new_v4());
    TaskFolder::new(id, "command")
        .keys(&keys)
        .keys(&format!("sandbox.image = '{}'", small_image().await))
        .file("reference/done", "")
}

/// Gives the images that the refused seal left.
async fn refuse(server: &Server, task: &TaskFolder) -> Vec<String> {
    let before = images_of(server).await;
    let seal = server.author().try_seal(&task.clone().keys("command.run = 'false'")).await;
    let made: Vec<_> = images_of(server).await.into_iter().filter(|id| !before.contains(id)).collect();
    assert!(seal["state"] == "refused" && !made.is_empty(), "{seal:#}");
    made
}

#[tokio::test]
async fn only_this_installations_unused_images_are_removed() {
    let (server, other) = tokio::join!(Server::start(), Server::start());
    let shared = task("shared").await;
    server.seal(&task("sealed").await).await;
    refuse(&server, &shared).await;
    other.seal(&shared).await;
    let (kept, others) = (images_of(&server).await, refuse(&other, &task("others").await).await);
    assert_eq!((kept.len(), images_of(&other).await), (2, others.clone()));

    refuse(&server, &task("refused").await).await;
    let dockerfile = format!("FROM {}\nRUN touch /layer\nRUN false\n", small_image().await);
    let broken = shell_task("broken").keys("sandbox.dockerfile = 'Dockerfile'").file("Dockerfile", dockerfile);
    refuse(&server, &broken).await;
    let (all, url) = (images_of(&server).await, server.database_url());
    execute(&url, "UPDATE seals SET state = 'sealing' WHERE task = 'refused'").await;
    let _collector = Worker::start(&url, "--keep-unused-images-days 0.000001", None).await;
    let passes = async || tokio::time::sleep(Duration::from_millis(2500)).await;
    passes().await;
    assert_eq!(images_of(&server).await, all, "an image went while a seal was in progress");

    execute(&url, "UPDATE seals SET state = 'refused' WHERE task = 'refused'").await;
    eventually("the unused images are gone", async || images_of(&server).await == kept).await;
    for (server, task) in [(&server, "sealed"), (&other, "shared")] {
        assert_eq!(outcome(&server.agent().submit(task, &files(&[("done", "")])).await), "strict pass");
    }
    // So the database looks in a copy that was restored from a backup older than the version.
    server.tamper("UPDATE task_versions SET image_id = NULL").await;
    passes().await;
    assert_eq!((images_of(&server).await, images_of(&other).await), (kept, others));
    tokio::join!(remove_images_of(&server), remove_images_of(&other));
}
