//! Docker as a [`Sandbox`].

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

use super::{
    client::{Client, promptly},
    container,
    dialect::Dialect,
    host,
    removal::Containers,
    sharing,
};
use crate::{
    domain::run::ContainerSpec,
    sandbox::{Container, Engine, Registry, Sandbox, SandboxError, bytecode::Bytecode, runtime::Runtime},
};

/// A Docker engine. Clones share their containers.
#[derive(Clone)]
pub struct Docker {
    pub(crate) client: Arc<Client>,
    pub(crate) containers: Arc<Containers>,
    pub(super) bytecode: Arc<Bytecode>,
    pub(crate) registry: Option<Registry>,
    oci_runtime: Option<String>,
    dialect: Arc<OnceCell<Dialect>>,
    /// By sealed id, each image's id in this engine and how to start it.
    pub(super) images: Arc<Cache<String, (String, Runtime)>>,
}

impl Docker {
    /// Uses the engine at `DOCKER_HOST`, or the local one. It need not be running yet.
    pub async fn connect(installation: &str) -> Result<Self, SandboxError> {
        Self::connect_to(&host::engine_address()?, installation).await
    }

    /// Uses the engine at a `unix://`, `tcp://` or `https://` address. It need not be running yet.
    pub async fn connect_to(host: &str, installation: &str) -> Result<Self, SandboxError> {
        let client = Arc::new(Client::new(host)?);
        let containers = Arc::new(Containers::new(client.clone(), installation));
        Ok(Self {
            client,
            containers,
            bytecode: Arc::default(),
            registry: None,
            oci_runtime: None,
            dialect: Arc::default(),
            images: Arc::new(Cache::new(32)),
        })
    }

    /// Pushes each prepared image there, and pulls from there those that the engine lacks.
    pub fn with_registry(self, registry: Option<Registry>) -> Self {
        Self { registry, ..self }
    }

    /// Runs trials under one of the engine's runtimes other than its default.
    pub fn with_runtime(self, oci_runtime: Option<String>) -> Self {
        Self { oci_runtime, dialect: Arc::default(), ..self }
    }

    /// No container starts before one check of the engine has passed.
    pub(super) async fn dialect(&self) -> Result<&Dialect, SandboxError> {
        self.dialect.get_or_try_init(|| self.inspect()).await
    }

    async fn inspect(&self) -> Result<Dialect, SandboxError> {
        let info = promptly(self.client.api().await?.info()).await?;
        Dialect::of(&info, self.client.version().await?, self.oci_runtime.clone())
    }

    pub(super) async fn image(&self, sealed_id: &str) -> Result<(String, Runtime), SandboxError> {
        let obtain = async {
            let image = sharing::obtain(self, sealed_id).await?;
            Ok((image.id.clone(), image.runtime()?))
        };
        self.images.get_or_insert_async(sealed_id, obtain).await
    }
}

#[async_trait]
impl Sandbox for Docker {
    async fn check(&self) -> Result<Engine, SandboxError> {
        Ok(self.inspect().await?.engine)
    }

    async fn start(&self, spec: &ContainerSpec, attempt: &str, idle: Duration) -> Result<Container, SandboxError> {
        container::start(self, spec, attempt, idle).await
    }

    async fn sweep(&self) -> Result<usize, SandboxError> {
        self.containers.sweep().await
    }

    async fn shutdown(&self) {
        self.containers.shutdown().await;
    }
}
