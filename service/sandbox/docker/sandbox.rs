//! Docker as a [`Sandbox`].

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bollard::models::SystemInfo;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

use super::{
    client::{Client, promptly},
    container::Started,
    host,
    removal::Containers,
    sharing,
};
use crate::{
    domain::run::ContainerSpec,
    sandbox::{Engine, Ready, Registry, Sandbox, SandboxError, bytecode::Bytecode, runtime::Runtime},
};

/// A Docker engine. Clones share their containers.
#[derive(Clone)]
pub struct Docker {
    pub(crate) client: Arc<Client>,
    pub(crate) containers: Arc<Containers>,
    pub(super) bytecode: Arc<Bytecode>,
    pub(crate) registry: Option<Registry>,
    pub(super) oci_runtime: Option<String>,
    cpus: Arc<OnceCell<f64>>,
    runtimes: Arc<Cache<String, Runtime>>,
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
            cpus: Arc::default(),
            runtimes: Arc::new(Cache::new(32)),
        })
    }

    /// Pushes each prepared image there, and pulls from there those that the engine lacks.
    pub fn with_registry(self, registry: Option<Registry>) -> Self {
        Self { registry, ..self }
    }

    /// Runs trials under one of the engine's runtimes other than its default.
    pub fn with_runtime(self, oci_runtime: Option<String>) -> Self {
        Self { oci_runtime, ..self }
    }

    /// The engine's CPU count. No container starts before one check of the engine has passed.
    pub(super) async fn cpus(&self) -> Result<f64, SandboxError> {
        self.cpus.get_or_try_init(|| async { Ok(self.check().await?.cpus) }).await.copied()
    }

    pub(super) async fn runtime(&self, image_id: &str) -> Result<Runtime, SandboxError> {
        self.runtimes.get_or_insert_async(image_id, async { sharing::obtain(self, image_id).await?.runtime() }).await
    }
}

#[async_trait]
impl Sandbox for Docker {
    async fn check(&self) -> Result<Engine, SandboxError> {
        let info = promptly(self.client.api().await?.info()).await?;
        let mut known: Vec<_> = info.runtimes.iter().flat_map(|runtimes| runtimes.keys().cloned()).collect();
        known.sort();
        match self.oci_runtime.as_ref().filter(|name| !known.contains(name)) {
            Some(name) => Err(SandboxError::Refused(format!(
                "this Docker engine has no runtime named {name}; it has {}",
                known.join(", ")
            ))),
            None => sound_engine(info),
        }
    }

    async fn start(&self, spec: &ContainerSpec, attempt: &str, idle: Duration) -> Result<Box<dyn Ready>, SandboxError> {
        Ok(Box::new(Started::new(self, spec, attempt, idle).await?))
    }

    async fn sweep(&self) -> Result<usize, SandboxError> {
        self.containers.sweep().await
    }

    async fn shutdown(&self) {
        self.containers.shutdown().await;
    }
}

fn sound_engine(info: SystemInfo) -> Result<Engine, SandboxError> {
    let limits = [("memory", info.memory_limit), ("process", info.pids_limit), ("CPU", info.cpu_cfs_quota)];
    let missing: Vec<_> =
        limits.iter().filter(|(_, enforced)| *enforced != Some(true)).map(|(name, _)| *name).collect();
    if !missing.is_empty() {
        return Err(SandboxError::Refused(format!(
            "this Docker engine cannot enforce {} limits; enable those cgroup controllers for it",
            missing.join(" or ")
        )));
    }
    let cgroup = info.cgroup_version.map(|version| format!(", cgroup v{version}")).unwrap_or_default();
    Ok(Engine {
        description: format!("Docker {}{cgroup}", info.server_version.unwrap_or_default()),
        cpus: info.ncpu.unwrap_or(1) as f64,
        memory_mb: info.mem_total.unwrap_or_default().unsigned_abs() >> 20,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_that_cannot_enforce_a_limit_is_refused_by_name() {
        let info = SystemInfo { memory_limit: Some(true), pids_limit: Some(false), ..Default::default() };
        let error = sound_engine(info).unwrap_err();
        assert!(
            matches!(&error, SandboxError::Refused(why) if why.contains("enforce process or CPU limits")),
            "{error}"
        );
    }
}
