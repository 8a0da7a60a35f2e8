//! A server that cannot do its work says so, and soon.

use std::fs;

use sqlx::Executor;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::{
    harness::{Database, Server, eventually, fixtures::*, outcome},
    trials::batches::{hold_queue, release_queue},
};

#[tokio::test]
async fn a_server_without_its_data_folder_is_not_ready() {
    let server = Server::start().await;
    let (folder, anyone) = (server.data_dir(), server.with_token(None));
    let expect_unready = async || {
        let readiness = anyone.get("/readyz").await.expect(503);
        assert_eq!(["ready", "data_folder", "database"].map(|part| &readiness[part]), [false, false, true]);
    };
    fs::rename(&folder, folder.with_extension("moved")).unwrap();
    expect_unready().await;
    fs::create_dir(&folder).unwrap();
    expect_unready().await;
    fs::remove_dir_all(&folder).unwrap();
    fs::rename(folder.with_extension("moved"), &folder).unwrap();
    anyone.get("/readyz").await.expect(200);
    assert!(server.log().contains("cannot use the data folder"));

    // Modes do not bind root, but nobody can write in a folder that was deleted and is still held open.
    let held = fs::File::open(&folder).unwrap();
    fs::remove_dir_all(&folder).unwrap();
    let still_there = format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(&held));
    std::os::unix::fs::symlink(still_there, &folder).unwrap();
    expect_unready().await;
}

/// Another address for the database, at which nothing moves while the sender says true.
async fn freezable(database: &Database) -> (String, watch::Sender<bool>) {
    let (listener, frozen) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(false));
    let mut url = reqwest::Url::parse(&database.url).unwrap();
    let real = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let state = frozen.subscribe();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, mut state) = (TcpStream::connect(&real).await.unwrap(), state.clone());
            tokio::spawn(async move {
                let mut copying = std::pin::pin!(copy_bidirectional(&mut near, &mut far));
                while state.wait_for(|is_frozen| !is_frozen).await.is_ok() {
                    tokio::select! {
                        biased;
                        _ = state.changed() => {}
                        _ = &mut copying => break,
                    }
                }
            });
        }
    });
    (url.into(), frozen)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_frozen_database_is_a_503_and_a_wait_outlasts_it() {
    let database = Database::for_a_server().await;
    let (url, frozen) = freezable(&database).await;
    let server = Server::builder().database(&url).start().await;
    server.seal(&quiz("quiz")).await;
    hold_queue(&server).await;
    let (agent, mut holder) = (server.agent(), server.sql().await);
    let outage = async {
        eventually("the trial is queued", async || agent.list("/v1/trials").await.len() == 1).await;
        // The freeze finds this request in the middle of a query.
        holder.execute("BEGIN; LOCK gates").await.unwrap();
        let blocked = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        let freeze = async {
            eventually("it waits", async || server.sql().await.fetch_optional(blocked).await.unwrap().is_some()).await;
            frozen.send_replace(true);
            agent.get("/v1/me").await.expect_problem(503, "database");
        };
        tokio::join!(agent.get("/v1/gates"), freeze).0.expect_problem(503, "database");
        assert_eq!(agent.get("/readyz").await.expect(503)["database"], false);
        assert_eq!(agent.get("/healthz").await.status, 200);

        frozen.send_replace(false);
        holder.execute("ROLLBACK").await.unwrap();
        eventually("it answers again", async || agent.get("/v1/gates").await.status == 200).await;
        release_queue(&server).await;
    };
    let right = quiz_right();
    let both = async { tokio::join!(agent.submit("quiz", &right), outage).0 };
    let trial = tokio::time::timeout(std::time::Duration::from_secs(120), both).await.expect("a request hung");
    assert_eq!(outcome(&trial), "strict pass");
}
