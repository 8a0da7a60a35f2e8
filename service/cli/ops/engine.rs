//! Where a worker's containers run.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Result;

use crate::{
    cli::terminal::refusal,
    images::ImageBuilder,
    sandbox::{Docker, Registry, Sandbox},
};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Engine {
    #[default]
    Docker,
    Kubernetes,
}

#[derive(Clone, Default, clap::Args)]
pub struct EngineArgs {
    /// What runs trials
    #[arg(long, env = "PROCTOR_ENGINE", value_enum, default_value_t, help_heading = "Worker")]
    engine: Engine,
    /// The container runtime for trials, such as runsc; on Kubernetes, a RuntimeClass [default: the engine's]
    #[arg(long, env = "PROCTOR_RUNTIME", value_name = "NAME", help_heading = "Worker")]
    runtime: Option<String>,
    /// The engine's network for tasks' setup lines and Dockerfiles; `host` lets them reach the host's loopback
    /// [default: proctor-build, which is made on first use]
    #[arg(long, env = "PROCTOR_BUILD_NETWORK", value_name = "NAME", help_heading = "Worker")]
    build_network: Option<String>,
    /// Where task images are kept for other hosts: https://[USER:PASSWORD@]HOST/REPOSITORY
    #[arg(long, env = "PROCTOR_REGISTRY", hide_env_values = true, value_name = "URL", help_heading = "Worker")]
    registry: Option<String>,
    /// The namespace of trials' pods
    #[arg(
        long,
        env = "PROCTOR_KUBE_NAMESPACE",
        value_name = "NAME",
        default_value = "proctor-trials",
        help_heading = "Worker"
    )]
    kube_namespace: String,
    /// Where the worker listens for pods to prove that they cannot reach it [default: $POD_IP:7471]
    #[arg(long, env = "PROCTOR_KUBE_PROBE_ADDRESS", value_name = "IP:PORT", help_heading = "Worker")]
    kube_probe_address: Option<SocketAddr>,
}

fn given(setting: &Option<String>) -> Option<String> {
    setting.clone().filter(|value| !value.is_empty())
}

pub fn registry(url: &Option<String>) -> Result<Option<Registry>> {
    given(url).map(|url| url.parse().map(Registry::or_saved_login)).transpose().map_err(refusal)
}

impl EngineArgs {
    /// The engine that runs trials, and the one that builds their images.
    pub async fn connect(&self, installation: &str) -> Result<(Arc<dyn Sandbox>, ImageBuilder)> {
        let docker = Docker::connect(installation).await?.with_registry(registry(&self.registry)?);
        let network = given(&self.build_network);
        match self.engine {
            Engine::Docker => {
                let builder = ImageBuilder::new(docker.clone()).with_network(network);
                Ok((Arc::new(docker.with_runtime(given(&self.runtime))), builder))
            }
            #[cfg(feature = "kubernetes")]
            Engine::Kubernetes => {
                use crate::sandbox::{Cluster, Kubernetes};
                const PROBE_PORT: u16 = 7471;
                let own = || Some(SocketAddr::new(std::env::var("POD_IP").ok()?.parse().ok()?, PROBE_PORT));
                let cluster = Cluster {
                    namespace: self.kube_namespace.clone(),
                    runtime_class: given(&self.runtime),
                    registry: registry(&self.registry)?
                        .ok_or_else(|| refusal("Kubernetes needs --registry, where its nodes pull task images"))?,
                    probe: self.kube_probe_address.or_else(own),
                };
                let engine = Kubernetes::connect(cluster, installation).await;
                let builder = ImageBuilder::for_cluster(docker).with_network(network);
                Ok((Arc::new(engine.map_err(|error| refusal(error.to_string()))?), builder))
            }
            #[cfg(not(feature = "kubernetes"))]
            Engine::Kubernetes => {
                Err(refusal("this binary has no Kubernetes engine: build it with --features kubernetes"))
            }
        }
    }
}
