//! A trial's container: started with no task material, then given one job.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use bollard::{
    container::{AttachContainerResults, LogOutput},
    query_parameters::AttachContainerOptions,
};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use tokio::io::AsyncWrite;
use tokio_util::io::StreamReader;

use super::{Docker, build::Tail, hardening, postmortem, removal::Owned};
use crate::{
    domain::run::{ContainerSpec, Job, Output},
    sandbox::{
        SandboxError,
        protocol::{self, Break, Supervisor},
    },
};

type Reader = StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>;

/// A single-use container whose supervisor waits for a job. Dropping it removes the container.
pub struct Started {
    container: Owned,
    supervisor: Supervisor<Reader, Pin<Box<dyn AsyncWrite + Send>>>,
    complaints: Arc<Mutex<Tail>>,
}

impl Started {
    /// Starts a container that waits for its job for at least `idle`.
    pub async fn new(
        docker: &Docker,
        spec: &ContainerSpec,
        attempt: &str,
        idle: Duration,
    ) -> Result<Self, SandboxError> {
        let runtime = docker.runtime(&spec.image_id).await?;
        let body = hardening::trial_container(spec, &runtime, docker.cpus().await?);
        let container = docker.containers.create(body, attempt, protocol::lifetime(&spec.limits, idle)).await?;
        let streams = attach_and_start(docker.client.api().await?, &container.name).await?;

        let complaints = Arc::new(Mutex::new(Tail::default()));
        let stderr = complaints.clone();
        let stdout = streams.output.map(move |chunk| match chunk.map_err(io::Error::other)? {
            LogOutput::StdOut { message } => Ok(message),
            other => {
                stderr.lock().expect("no holder panics").push(other.as_ref());
                Ok(Bytes::new())
            }
        });
        match Supervisor::greet(StreamReader::new(stdout.boxed()), streams.input, spec, idle, &runtime.bytecode).await {
            Ok(supervisor) => Ok(Self { container, supervisor, complaints }),
            Err(Break::Refused(why)) => Err(SandboxError::Refused(why)),
            Err(cause) => {
                docker.client.api().await?.ping().await?;
                let said = complaints.lock().expect("no holder panics").text();
                Err(SandboxError::Failed(format!("the container did not get ready: {cause}\n{said}").trim().into()))
            }
        }
    }

    pub async fn run(mut self, docker: &Docker, job: &Job) -> Result<Output, SandboxError> {
        let unfinished = match self.supervisor.run(job).await {
            Ok(output) => return Ok(output),
            Err(unfinished) => unfinished,
        };
        let said = self.complaints.lock().expect("no holder panics").text();
        let ending = postmortem::ending(docker.client.api().await?, &self.container.name, &unfinished, &said).await?;
        Ok(Output { ending, ..unfinished.output })
    }
}

/// Attaches first, so that no output is missed.
pub async fn attach_and_start(api: &bollard::Docker, name: &str) -> Result<AttachContainerResults, SandboxError> {
    let options =
        AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
    let streams = api.attach_container(name, Some(options)).await?;
    api.start_container(name, None).await?;
    Ok(streams)
}
