//! A container in which an image is worked on, as root and on the build network. It sees no hidden material.

use std::{collections::HashMap, io, sync::Mutex};

use bollard::{
    body_try_stream,
    container::AttachContainerResults,
    exec::StartExecResults,
    models::{ContainerConfig, ContainerCreateBody, ExecConfig, HostConfig},
    query_parameters::{CommitContainerOptions, DownloadFromContainerOptions, UploadToContainerOptions},
};
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};

use super::{ImageBuilder, build::TIME_LIMIT};
use crate::sandbox::{
    SandboxError,
    docker::{
        container::attach_and_start,
        hardening,
        removal::{Owned, disowning_labels},
        tail::Tail,
    },
};

pub struct BuildContainer {
    api: bollard::Docker,
    container: Owned,
    /// The container exits when these close, so it does not outlive a killed service.
    _streams: Mutex<Option<AttachContainerResults>>,
}

/// A command's exit status and the end of its output.
pub struct Done {
    pub status: i64,
    pub output: String,
}

impl BuildContainer {
    /// Creates the container without starting it. `env` stays in an image committed from it.
    pub async fn create(builder: &ImageBuilder, image: &str, env: Vec<String>) -> Result<Self, SandboxError> {
        let network_mode = Some(builder.network.ready(&builder.docker.client).await?);
        let body = ContainerCreateBody {
            user: Some("0:0".to_owned()),
            env: Some(env),
            host_config: Some(HostConfig { network_mode, ..Default::default() }),
            ..hardening::attached(image, ["/bin/sh", "-c", "read line"].map(str::to_owned).into())
        };
        let container = builder.docker.containers.create(body, "setup", 2 * TIME_LIMIT).await?;
        Ok(Self { api: builder.docker.client.patient_api().await?, container, _streams: Mutex::default() })
    }

    pub async fn start(builder: &ImageBuilder, image: &str, env: Vec<String>) -> Result<Self, SandboxError> {
        let container = Self::create(builder, image, env).await?;
        let streams = attach_and_start(&container.api, &container.container.id).await.map_err(|error| match error {
            SandboxError::Failed(why) if why.contains("/bin/sh") => {
                SandboxError::Refused(format!("the image needs a working /bin/sh: {why}"))
            }
            other => other,
        })?;
        Ok(Self { _streams: Mutex::new(Some(streams)), ..container })
    }

    /// Runs a command. Its `env` is not kept in the image.
    pub async fn exec(&self, command: &[&str], folder: &str, env: &[String]) -> Result<Done, SandboxError> {
        let config = ExecConfig {
            cmd: Some(command.iter().map(|word| word.to_string()).collect()),
            env: Some(env.to_vec()),
            working_dir: Some(folder.to_owned()),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let id = self.api.create_exec(&self.container.id, config).await?.id;
        let mut tail = Tail::default();
        if let StartExecResults::Attached { mut output, input: _input } = self.api.start_exec(&id, None).await? {
            while let Some(chunk) = output.try_next().await? {
                tail.push(chunk.as_ref());
            }
        }
        loop {
            let state = self.api.inspect_exec(&id).await?;
            if let Some(status) = state.exit_code.filter(|_| state.running != Some(true)) {
                return Ok(Done { status, output: tail.text() });
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    /// Runs one of Proctor's own steps, and gives the last line of its output.
    pub async fn step(&self, what: &str, command: &[&str]) -> Result<String, SandboxError> {
        match self.exec(command, "/", &[]).await? {
            Done { status: 0, output } => Ok(output.lines().last().unwrap_or_default().to_owned()),
            Done { output, .. } => {
                Err(SandboxError::Refused(format!("the image cannot be used: {what} failed\n{output}")))
            }
        }
    }

    /// Unpacks a tar archive at `folder`.
    pub async fn upload(
        &self,
        folder: &str,
        tar: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> Result<(), SandboxError> {
        let options = UploadToContainerOptions { path: folder.to_owned(), ..Default::default() };
        Ok(self.api.upload_to_container(&self.container.id, Some(options), body_try_stream(tar)).await?)
    }

    /// A tar archive of `path`, under its last component.
    pub fn download(&self, path: &str) -> impl Stream<Item = io::Result<Bytes>> + Send + use<> {
        let options = DownloadFromContainerOptions { path: path.to_owned() };
        self.api.download_from_container(&self.container.id, Some(options)).map_err(io::Error::other)
    }

    /// A tar archive of the whole file system.
    pub fn export(&self) -> impl Stream<Item = io::Result<Bytes>> + Send + use<> {
        self.api.export_container(&self.container.id).map_err(io::Error::other)
    }

    pub async fn commit(
        self,
        tag: &str,
        env: Vec<String>,
        labels: HashMap<String, String>,
    ) -> Result<(), SandboxError> {
        let (repo, tag) = tag.split_once(':').unwrap_or((tag, "latest"));
        let options = CommitContainerOptions {
            container: Some(self.container.id.clone()),
            repo: Some(repo.to_owned()),
            tag: Some(tag.to_owned()),
            pause: true,
            ..Default::default()
        };
        let labels = Some(labels.into_iter().chain(disowning_labels()).collect());
        let config = ContainerConfig { env: Some(env), labels, entrypoint: Some(Vec::new()), ..Default::default() };
        self.api.commit_container(options, config).await?;
        Ok(())
    }
}
