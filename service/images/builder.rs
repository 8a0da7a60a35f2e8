//! A task's image, from its recipe.

use std::collections::BTreeMap;

use super::{derive, network::BuildNetwork};
use crate::{
    domain::Tree,
    sandbox::{Docker, Progress, Sandbox, SandboxError, docker::sharing},
};

#[derive(Clone, Debug)]
pub enum BaseImage {
    /// `python`, `rust`, or any image name.
    Named(String),
    /// The image of an earlier task version, which is already prepared.
    Prepared(String),
    /// A Dockerfile's text and the files that it may copy.
    Dockerfile { text: String, context: Tree },
}

/// How a task's image is made. It holds no hidden or reference material.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub base: BaseImage,
    pub setup: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub workdir: String,
    pub workspace: Tree,
}

/// Builds images on a Docker engine, whichever engine runs the trials.
#[derive(Clone)]
pub struct ImageBuilder {
    pub(super) docker: Docker,
    pub(super) network: BuildNetwork,
    runs_trials: bool,
}

impl ImageBuilder {
    /// On the engine that runs the trials too.
    pub fn new(docker: Docker) -> Self {
        Self { docker, network: BuildNetwork::from_environment(), runs_trials: true }
    }

    /// On an engine that does nothing else, and that a worker may lack.
    pub fn for_cluster(docker: Docker) -> Self {
        Self { runs_trials: false, ..Self::new(docker) }
    }

    /// Runs `setup` lines and Dockerfiles on this network of the engine's, such as `host`.
    pub fn with_network(self, name: Option<String>) -> Self {
        Self { network: name.map_or(self.network, BuildNetwork::named), ..self }
    }

    /// Builds the recipe's image unless it exists, and gives its id.
    pub async fn prepare(&self, recipe: &Recipe, progress: Progress<'_>) -> Result<String, SandboxError> {
        let prepared = async {
            let id = derive::prepare(self, recipe, progress).await?.id;
            sharing::publish(&self.docker, &id, progress).await.map(|()| id)
        };
        prepared.await.map_err(|error| match error {
            SandboxError::Unavailable(why) if !self.runs_trials => match std::env::var_os("DOCKER_HOST") {
                Some(_) => SandboxError::Unavailable(format!("the one at DOCKER_HOST, which builds images: {why}")),
                // No waiting cures this, and as a failure it passes the job on to another worker.
                None => SandboxError::Failed(format!(
                    "sealing needs a Docker engine to build the task's image; give a worker DOCKER_HOST ({why})"
                )),
            },
            other => other,
        })
    }

    /// Removes stale build containers, unless the sweep of trials' containers covers them.
    pub async fn sweep(&self) {
        if !self.runs_trials
            && let Err(error) = self.docker.sweep().await
        {
            tracing::debug!(%error, "the engine that builds images was not swept");
        }
    }

    pub async fn shutdown(&self) {
        self.docker.shutdown().await;
    }
}
