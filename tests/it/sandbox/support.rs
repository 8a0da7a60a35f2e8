//! A real engine, and shell jobs to run on it.

use std::sync::Arc;

use bollard::query_parameters::ListContainersOptions;
use proctor::{
    domain::{
        Tree,
        run::{ContainerSpec, Job, Limits, Output, Runner},
    },
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::{Docker, Sandbox, SandboxError},
};

use super::cluster::{self, Namespace};

/// How many times to look for something before giving up.
const PATIENCE: usize = 500;

/// An installation of one test's own, so that it sees no other test's containers.
pub struct Rig {
    /// The engine under test: `docker`, or the cluster if `PROCTOR_TEST_ENGINE` is `kubernetes`.
    pub sandbox: Arc<dyn Sandbox>,
    pub namespace: Option<Namespace>,
    pub docker: Docker,
    pub builder: ImageBuilder,
    pub installation: String,
    pub spec: ContainerSpec,
}

impl Rig {
    pub async fn new() -> Self {
        Self::of(&recipe(named("python"), &[], &[])).await
    }

    /// For what only Docker has.
    pub async fn on_docker() -> Self {
        Self::within(None, &recipe(named("python"), &[], &[])).await
    }

    pub async fn of(recipe: &Recipe) -> Self {
        Self::within(cluster::configured(), recipe).await
    }

    pub async fn within(namespace: Option<Namespace>, recipe: &Recipe) -> Self {
        let installation = format!("test-{}", uuid::Uuid::new_v4());
        // With a cluster, it names a RuntimeClass, which Docker does not have.
        let runtime = std::env::var("PROCTOR_RUNTIME").ok().filter(|_| cluster::configured().is_none());
        let docker = Docker::connect(&installation).await.unwrap().with_runtime(runtime);
        let sandbox: Arc<dyn Sandbox> = match &namespace {
            Some(namespace) => namespace.connect(&installation).await,
            None => Arc::new(docker.clone()),
        };
        let registry = namespace.as_ref().map(|_| std::env::var("PROCTOR_REGISTRY").unwrap().parse().unwrap());
        let builder = ImageBuilder::new(docker.clone().with_registry(registry));
        let image_id = builder.prepare(recipe, &|line| eprintln!("{line}")).await.unwrap();
        let (workdir, limits) = (recipe.workdir.clone(), Limits::default());
        Self {
            sandbox,
            namespace,
            docker,
            builder,
            installation,
            spec: ContainerSpec::new(image_id, workdir, limits, Runner::Shell),
        }
    }

    pub async fn try_run(&self, job: Job) -> Result<Output, SandboxError> {
        self.sandbox.run(&self.spec, job, "trial/1").await
    }

    pub async fn run(&self, command: &str) -> Output {
        self.try_run(job(command, &[])).await.unwrap()
    }

    /// The console output of a command run among `files`.
    pub async fn says(&self, command: &str, files: &[(&str, &str)]) -> String {
        log(&self.try_run(job(command, files)).await.unwrap())
    }

    pub async fn containers(&self) -> Vec<String> {
        let label = format!("proctor.installation={}", self.installation);
        match &self.namespace {
            Some(namespace) => namespace.pods(&label).await,
            None => labelled(&label).await,
        }
    }

    /// The id of this installation's container, once its job has started `sleep`.
    pub async fn sleeper(&self) -> String {
        for _ in 0..PATIENCE {
            for id in self.containers().await {
                if self.is_sleeping(&id).await {
                    return id;
                }
            }
            pause().await;
        }
        panic!("the job never started");
    }

    async fn is_sleeping(&self, id: &str) -> bool {
        if let Some(namespace) = &self.namespace {
            return namespace.kubectl(&["exec", id, "--", "sh", "-c", "grep -x sleep /proc/*/comm"]).await.is_ok();
        }
        let top = engine().await.top_processes(id, None).await.unwrap_or_default();
        top.processes.iter().flatten().any(|row| row.last().unwrap().starts_with("sleep"))
    }

    pub async fn becomes_empty(&self) {
        eventually("the containers are gone", async || self.containers().await.is_empty()).await;
    }

    pub async fn finish(self) {
        self.sandbox.shutdown().await;
        assert_eq!(self.containers().await, [""; 0], "containers are left");
    }
}

pub async fn engine() -> bollard::Docker {
    bollard::Docker::connect_with_defaults().unwrap().negotiate_version().await.unwrap()
}

pub async fn labelled(label: &str) -> Vec<String> {
    let filters = Some([("label".to_owned(), vec![label.to_owned()])].into());
    let found =
        engine().await.list_containers(Some(ListContainersOptions { all: true, filters, ..Default::default() })).await;
    found.unwrap().into_iter().map(|container| container.id.unwrap()).collect()
}

pub async fn eventually(claim: &str, holds: impl AsyncFn() -> bool) {
    for _ in 0..PATIENCE {
        if holds().await {
            return;
        }
        pause().await;
    }
    panic!("it never became true that {claim}");
}

async fn pause() {
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
}

pub fn named(image: &str) -> BaseImage {
    BaseImage::Named(image.to_owned())
}

pub fn recipe(base: BaseImage, setup: &[&str], files: &[(&str, &str)]) -> Recipe {
    let setup = setup.iter().map(|line| line.to_string()).collect();
    Recipe { base, setup, env: Default::default(), workdir: "/workspace".to_owned(), workspace: Tree::of(files) }
}

pub fn job(command: &str, files: &[(&str, &str)]) -> Job {
    Job::shell(command, Tree::of(files), Default::default(), 4096)
}

pub fn log(output: &Output) -> String {
    String::from_utf8_lossy(&output.log).trim().to_owned()
}
