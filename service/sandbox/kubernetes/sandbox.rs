//! Kubernetes as a [`Sandbox`].

use std::{
    net::SocketAddr,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use kube::{Api, Client};
use quick_cache::sync::Cache;
use tokio::{sync::OnceCell, time::Instant};

use super::{
    client::promptly,
    hardening::{self, Plan},
    pod,
    probe::Probe,
    removal::Pods,
};
use crate::{
    domain::run::{ContainerSpec, Limits, Runner},
    sandbox::{Container, Engine, Registry, Sandbox, SandboxError, bytecode::Bytecode, registry::Located},
};

/// A cluster has no size that one worker could use, so these stand in until the worker is given its own.
const CPUS: f64 = 4.0;
const MEMORY_MB: u64 = 20 << 10;
/// How long a pod's failure to prove its confinement stands before another pod tries.
const DISTRUST: Duration = Duration::from_secs(10);

/// Where trials' pods run.
#[derive(Clone)]
pub struct Cluster {
    pub namespace: String,
    pub runtime_class: Option<String>,
    /// Where nodes pull task images from.
    pub registry: Registry,
    /// An address of this host to listen on. Without one, only a pod with no interface but loopback is trusted.
    pub probe: Option<SocketAddr>,
}

pub struct Kubernetes {
    pub(super) pods: Pods,
    pub(super) bytecode: Bytecode,
    cluster: Cluster,
    probe: Option<Probe>,
    images: Cache<String, Located>,
    admitted: OnceCell<()>,
    breach: Mutex<Option<Breach>>,
}

/// A pod's report that a limit does not hold.
#[derive(Clone)]
struct Breach {
    spec: ContainerSpec,
    why: String,
    seen: Instant,
}

impl Kubernetes {
    /// Uses the cluster of `KUBECONFIG` or of this pod's service account. It need not answer yet.
    pub async fn connect(cluster: Cluster, installation: &str) -> Result<Self, SandboxError> {
        let client = Client::try_default().await.map_err(|error| {
            SandboxError::Refused(format!("no Kubernetes cluster was found; set KUBECONFIG or run in a pod: {error}"))
        })?;
        let probe = match cluster.probe {
            Some(address) => Some(Probe::listen(address).await?),
            None => None,
        };
        Ok(Self {
            pods: Pods::new(Api::namespaced(client, &cluster.namespace), installation),
            bytecode: Bytecode::default(),
            cluster,
            probe,
            images: Cache::new(256),
            admitted: OnceCell::new(),
            breach: Mutex::default(),
        })
    }

    pub(super) async fn locate(&self, image_id: &str) -> Result<Located, SandboxError> {
        self.images.get_or_insert_async(image_id, self.cluster.registry.locate(image_id)).await
    }

    pub(super) fn plan<'a>(
        &'a self,
        spec: &'a ContainerSpec,
        image: &'a str,
        python: &'a [String],
        lifetime: Duration,
    ) -> Plan<'a> {
        let (runtime_class, probe) = (self.cluster.runtime_class.as_deref(), self.probe.as_ref());
        Plan {
            spec,
            image,
            architecture: None,
            python,
            runtime_class,
            probe: probe.map(|probe| probe.address),
            lifetime,
        }
    }

    /// Fails every check from now until a pod of that kind proves its confinement. The job waits and spends no retry.
    pub(super) fn distrust(&self, spec: &ContainerSpec, why: String) -> SandboxError {
        *self.breach() = Some(Breach { spec: spec.clone(), why: why.clone(), seen: Instant::now() });
        SandboxError::Unavailable(why)
    }

    fn breach(&self) -> MutexGuard<'_, Option<Breach>> {
        self.breach.lock().expect("no holder panics")
    }

    async fn check_confinement(&self) -> Result<(), SandboxError> {
        let Some(breach) = self.breach().clone() else { return Ok(()) };
        if breach.seen.elapsed() < DISTRUST {
            return Err(SandboxError::Refused(breach.why));
        }
        self.distrust(&breach.spec, breach.why);
        // Every pod gives its own proof, so an error that says nothing of confinement need not stop other work.
        if let Err(SandboxError::Unavailable(why)) = pod::start(self, &breach.spec, "check", Duration::ZERO).await {
            return Err(SandboxError::Refused(why));
        }
        *self.breach() = None;
        Ok(())
    }

    /// Finds a missing right, namespace or RuntimeClass before any task does.
    async fn check_admission(&self) -> Result<(), SandboxError> {
        let (workdir, limits) = ("/workspace".to_owned(), Limits::default());
        let spec = ContainerSpec::new(String::new(), workdir, limits, Runner::Shell);
        let image = format!("{}@sha256:{:064}", self.cluster.registry.repository(), 0);
        let (pod, _) = hardening::trial_pod(&self.plan(&spec, &image, &[], Duration::from_secs(1)));
        self.pods.rehearse(pod).await
    }
}

#[async_trait]
impl Sandbox for Kubernetes {
    async fn check(&self) -> Result<Engine, SandboxError> {
        let client = self.pods.api.clone().into_client();
        let version = promptly(client.apiserver_version()).await?.git_version;
        self.admitted.get_or_try_init(|| self.check_admission()).await?;
        self.check_confinement().await?;
        let description = format!("Kubernetes {version}, namespace {}", self.cluster.namespace);
        Ok(Engine { description, cpus: CPUS, memory_mb: MEMORY_MB })
    }

    async fn start(&self, spec: &ContainerSpec, attempt: &str, idle: Duration) -> Result<Container, SandboxError> {
        pod::start(self, spec, attempt, idle).await
    }

    async fn sweep(&self) -> Result<usize, SandboxError> {
        self.pods.sweep().await
    }

    async fn shutdown(&self) {
        self.pods.shutdown().await;
    }
}
