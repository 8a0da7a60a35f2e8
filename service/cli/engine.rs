//! Where a worker's containers run.

use std::sync::Arc;

use anyhow::Result;

use super::exit::refusal;
use crate::sandbox::{Docker, Registry, Sandbox};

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
    /// Where task images are kept for other hosts: https://[USER:PASSWORD@]HOST/REPOSITORY
    #[arg(long, env = "PROCTOR_REGISTRY", hide_env_values = true, value_name = "URL", help_heading = "Worker")]
    registry: Option<String>,
}

impl EngineArgs {
    pub async fn connect(&self, installation: &str) -> Result<Arc<dyn Sandbox>> {
        let given = |setting: &Option<String>| setting.clone().filter(|value| !value.is_empty());
        let registry = given(&self.registry).map(|url| url.parse::<Registry>()).transpose().map_err(refusal)?;
        let docker = Docker::connect(installation).await?.with_registry(registry);
        match self.engine {
            Engine::Docker => Ok(Arc::new(docker.with_runtime(given(&self.runtime)))),
            Engine::Kubernetes => {
                Err(refusal("this binary has no Kubernetes engine: build it with --features kubernetes"))
            }
        }
    }
}
