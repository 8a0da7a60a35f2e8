//! The engine's failures are errors, never endings, and containers do not outlive their use.

use bollard::{models::ContainerCreateBody, query_parameters::RemoveContainerOptions};
use proctor::{
    images::BaseImage,
    sandbox::{Docker, Sandbox, SandboxError},
};
use tokio::net::{TcpListener, UnixStream};
use tokio_util::sync::CancellationToken;

use super::support::{Rig, engine, eventually, job, recipe};

/// A way to the engine that a test can break.
struct Proxy {
    docker: Docker,
    cut: CancellationToken,
    freeze: CancellationToken,
}

impl Proxy {
    async fn new(rig: &Rig) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("tcp://{}", listener.local_addr().unwrap());
        let socket = std::env::var("DOCKER_HOST").unwrap_or("/var/run/docker.sock".to_owned()).replace("unix://", "");
        let (cut, freeze) = (CancellationToken::new(), CancellationToken::new());
        let (is_cut, is_frozen) = (cut.clone(), freeze.clone());
        tokio::spawn(cut.clone().run_until_cancelled_owned(async move {
            loop {
                let (mut near, _) = listener.accept().await.unwrap();
                let (mut far, is_frozen) = (UnixStream::connect(&socket).await.unwrap(), is_frozen.clone());
                tokio::spawn(is_cut.clone().run_until_cancelled_owned(async move {
                    if is_frozen.run_until_cancelled(tokio::io::copy_bidirectional(&mut near, &mut far)).await.is_none()
                    {
                        std::future::pending::<()>().await;
                    }
                }));
            }
        }));
        Self { docker: Docker::connect_to(&address, &rig.installation).await.unwrap(), cut, freeze }
    }
}

async fn sweep_until_empty(rig: &Rig) {
    eventually("a sweep takes the container", async || rig.docker.sweep().await.unwrap() == 1).await;
    assert_eq!(rig.containers().await, [""; 0]);
}

#[tokio::test]
async fn a_missing_image_is_named_and_not_rebuilt() {
    let mut rig = Rig::new().await;
    rig.spec.image_id = format!("sha256:{}", "0".repeat(64));
    let prepared =
        rig.builder.prepare(&recipe(BaseImage::Prepared(rig.spec.image_id.clone()), &[], &[]), &|_| ()).await;
    for error in [rig.try_run(job("true", &[])).await.unwrap_err(), prepared.unwrap_err()] {
        assert!(matches!(&error, SandboxError::MissingImage(id) if *id == rig.spec.image_id), "{error}");
    }
    rig.finish().await;
}

#[tokio::test]
async fn an_engine_that_is_down_is_unavailable() {
    let (rig, folder) = (Rig::on_docker().await, tempfile::tempdir().unwrap());
    let docker = Docker::connect_to(&format!("unix://{}/engine", folder.path().display()), "none").await.unwrap();
    assert!(matches!(docker.check().await, Err(SandboxError::Unavailable(_))));
    assert!(matches!(docker.run(&rig.spec, job("true", &[]), "t").await, Err(SandboxError::Unavailable(_))));
}

#[tokio::test]
async fn an_engine_cut_mid_run_is_unavailable_and_the_container_exits_by_itself() {
    let rig = Rig::on_docker().await;
    let proxy = Proxy::new(&rig).await;
    let (result, ()) = tokio::join!(proxy.docker.run(&rig.spec, job("sleep 60", &[]), "t"), async {
        rig.sleeper().await;
        proxy.cut.cancel();
    });
    assert!(matches!(result, Err(SandboxError::Unavailable(_))), "{result:?}");
    sweep_until_empty(&rig).await;
}

#[tokio::test]
async fn an_engine_frozen_mid_run_is_unavailable_and_not_a_timeout() {
    let mut rig = Rig::on_docker().await;
    rig.spec.limits.timeout_seconds = 5.0;
    let proxy = Proxy::new(&rig).await;
    let (result, ()) = tokio::join!(proxy.docker.run(&rig.spec, job("sleep 60", &[]), "t"), async {
        rig.sleeper().await;
        proxy.freeze.cancel();
    });
    assert!(matches!(result, Err(SandboxError::Unavailable(_))), "{result:?}");
    sweep_until_empty(&rig).await;
}

#[tokio::test]
async fn a_container_killed_or_removed_from_outside_is_an_error() {
    for remove in [false, true] {
        let rig = Rig::on_docker().await;
        let (result, ()) = tokio::join!(rig.try_run(job("sleep 60", &[])), async {
            let (id, engine) = (rig.sleeper().await, engine().await);
            let force = RemoveContainerOptions { force: true, ..Default::default() };
            if remove {
                engine.remove_container(&id, Some(force)).await
            } else {
                engine.kill_container(&id, None).await
            }
            .unwrap();
        });
        assert!(matches!(result, Err(SandboxError::Failed(_))), "{result:?}");
        rig.finish().await;
    }
}

#[tokio::test]
async fn a_dropped_run_removes_its_container() {
    let rig = Rig::new().await;
    tokio::select! {
        ended = rig.try_run(job("sleep 60", &[])) => panic!("{ended:?}"),
        _ = rig.sleeper() => {}
    }
    rig.becomes_empty().await;
    for millis in [1, 5, 20, 80] {
        let cut_short = std::time::Duration::from_millis(millis);
        assert!(tokio::time::timeout(cut_short, rig.try_run(job("sleep 60", &[]))).await.is_err());
    }
    rig.finish().await;
}

#[tokio::test]
async fn shutdown_removes_a_running_container_and_its_run_is_an_error() {
    let rig = Rig::new().await;
    let (result, left) = tokio::join!(rig.try_run(job("sleep 60", &[])), async {
        rig.sleeper().await;
        rig.sandbox.shutdown().await;
        rig.containers().await
    });
    assert!(result.is_err() && left.is_empty(), "{result:?} {left:?}");
}

#[tokio::test]
async fn a_sweep_takes_only_its_own_installations_overdue_containers() {
    let (ours, theirs, engine) = (Rig::on_docker().await, Rig::on_docker().await, engine().await);
    let mut ids = Vec::new();
    for (rig, deadline) in [(&ours, "1"), (&ours, "99999999999"), (&theirs, "1")] {
        let labels = [("proctor.installation", rig.installation.as_str()), ("proctor.deadline", deadline)];
        let body = ContainerCreateBody {
            image: Some(rig.spec.image_id.clone()),
            cmd: Some(vec!["true".to_owned()]),
            labels: Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into()),
            ..Default::default()
        };
        ids.push(engine.create_container(None, body).await.unwrap().id);
    }
    assert_eq!(ours.docker.sweep().await.unwrap(), 1);
    assert_eq!([ours.containers().await, theirs.containers().await].concat(), ids[1..]);
    for id in &ids[1..] {
        engine.remove_container(id, None).await.unwrap();
    }
}
