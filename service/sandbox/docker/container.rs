//! Starting a trial's container on Docker.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use bollard::{
    container::{AttachContainerResults, LogOutput},
    query_parameters::{AttachContainerOptions, RenameContainerOptions},
};
use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture};
use tokio_util::io::StreamReader;

use super::{Docker, hardening, postmortem, removal::Owned, tail::Tail};
use crate::{
    domain::run::{ContainerSpec, Ending},
    sandbox::{
        Container, SandboxError,
        container::Handle,
        protocol::{self, Break, Supervisor, Unfinished},
    },
};

struct Started {
    api: bollard::Docker,
    container: Owned,
    stderr: Arc<Mutex<Tail>>,
}

/// Starts a container that waits for its job for at least `idle`.
pub(super) async fn start(
    docker: &Docker,
    spec: &ContainerSpec,
    attempt: &str,
    idle: Duration,
) -> Result<Container, SandboxError> {
    let create = async || {
        let (image, runtime) = docker.image(&spec.image_id).await?;
        let body = hardening::trial_container(spec, &image, &runtime, docker.dialect().await?);
        docker.containers.create(body, attempt, protocol::lifetime(&spec.limits, idle)).await
    };
    let container = match create().await {
        // It was removed since it was looked up, and a registry may have it.
        Err(SandboxError::MissingImage(_)) if docker.images.remove(&spec.image_id).is_some() => create().await?,
        created => created?,
    };
    let started = Started { api: docker.client.api().await?.clone(), container, stderr: Arc::default() };
    let streams = attach_and_start(&started.api, &started.container.id).await?;

    let stderr = started.stderr.clone();
    let stdout = streams.output.map(move |chunk| match chunk.map_err(io::Error::other)? {
        LogOutput::StdOut { message } => io::Result::Ok(message),
        other => {
            stderr.lock().expect("no holder panics").push(other.as_ref());
            Ok(Bytes::new())
        }
    });
    let stdout = Box::pin(StreamReader::new(stdout));
    match Supervisor::greet(stdout, streams.input, spec, idle, &docker.bytecode, None).await {
        Ok(supervisor) => Ok(Container::new(supervisor, started)),
        Err(Break::Refused(why)) => Err(SandboxError::Refused(why)),
        Err(cause) => {
            started.api.ping().await?;
            let said = started.said();
            Err(SandboxError::Failed(format!("the container did not get ready: {cause}\n{said}").trim().into()))
        }
    }
}

impl Started {
    fn said(&self) -> String {
        self.stderr.lock().expect("no holder panics").text()
    }
}

#[async_trait]
impl Handle for Started {
    /// Docker fixes labels at creation, so the name carries the attempt.
    fn label(&self, attempt: &str) -> BoxFuture<'static, ()> {
        let (api, id) = (self.api.clone(), self.container.id.clone());
        let attempt = attempt.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let options = RenameContainerOptions { name: format!("proctor-{attempt}-{id:.8}") };
        Box::pin(async move {
            if let Err(error) = api.rename_container(&id, options).await {
                tracing::debug!(%error, "a container keeps its first name");
            }
        })
    }

    async fn ending(&self, run: &Unfinished) -> Result<Ending, SandboxError> {
        postmortem::ending(&self.api, &self.container.id, run, &self.said()).await
    }
}

/// Attaches first, so that no output is missed.
pub(crate) async fn attach_and_start(
    api: &bollard::Docker,
    name: &str,
) -> Result<AttachContainerResults, SandboxError> {
    let options =
        AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
    let streams = api.attach_container(name, Some(options)).await?;
    api.start_container(name, None).await?;
    Ok(streams)
}
