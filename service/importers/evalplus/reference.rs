//! Running canonical solutions in the sandbox, to learn what they return and how long they take.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{DRIVER, EXPECT, INPUTS, MAX_MEMORY_MB, Problem};
use crate::{
    domain::{
        InvalidInput, Tree, invalid,
        run::{ContainerSpec, Ending, Job, Limits, Output, Runner},
    },
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::{Container, Docker, Sandbox, SandboxError},
};

const WORKDIR: &str = "/workspace";
const TIMEOUT_SECONDS: f64 = 600.0;
const ATTEMPT: &str = "import";

/// What `expect.py` found.
#[derive(Deserialize)]
pub struct Measured {
    /// Of the slower suite.
    pub(super) seconds: f64,
    pub(super) peak_mb: u32,
    #[serde(skip)]
    pub(super) cases: String,
}

pub struct ReferenceRunner {
    docker: Docker,
    image: String,
    image_id: OnceCell<String>,
    /// Starting a container costs more than most problems do.
    idle: Mutex<Vec<Container>>,
}

impl ReferenceRunner {
    pub fn new(docker: Docker, image: String) -> Self {
        Self { docker, image, image_id: OnceCell::new(), idle: Mutex::default() }
    }

    pub async fn measure(&self, problem: &Problem) -> Result<Measured, InvalidInput> {
        let files = Tree::of(&[
            ("problem.json", &problem.json),
            ("solution.py", &problem.reference()),
            ("driver.py", DRIVER),
            ("expect.py", EXPECT),
            ("inputs.py", INPUTS),
        ]);
        let (view, rule) = problem.oracle();
        let env = [("PYTHONHASHSEED".to_owned(), "0".to_owned())].into();
        let job = Job::shell(&format!("exec python3 -B expect.py {view} {rule} >/dev/null"), files, env, 2000);
        let output = self.run(&job).await.map_err(InvalidInput::new)?;
        let how = match output.ending {
            Ending::Exited(0) => {
                let events = String::from_utf8_lossy(&output.events);
                let (summary, cases) = events.split_once('\n').unwrap_or_default();
                let measured = serde_json::from_str(summary).map(|it| Measured { cases: cases.to_owned(), ..it });
                return measured.map_err(|_| "the canonical solution ends its process".into());
            }
            Ending::Timeout => format!("takes over {TIMEOUT_SECONDS} s"),
            Ending::OutOfMemory => format!("needs over {MAX_MEMORY_MB} MB of memory"),
            Ending::Exited(_) | Ending::TooLarge | Ending::Lost => "fails".to_owned(),
        };
        Err(invalid!("the canonical solution {how}\n{}", String::from_utf8_lossy(&output.log).trim_end()))
    }

    pub async fn shutdown(&self) {
        self.idle().clear();
        self.docker.shutdown().await;
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Container>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(&self, job: &Job) -> Result<Output, SandboxError> {
        let used = self.idle().pop();
        if let Some(mut container) = used
            && container.reset().await
            && let Ok(output @ Output { ending: Ending::Exited(0), .. }) = container.run(job, ATTEMPT).await
        {
            self.idle().push(container);
            return Ok(output);
        }
        let (output, container) = self.docker.run_first(&self.spec().await?, None, job, ATTEMPT).await?;
        self.idle().extend((output.ending == Ending::Exited(0)).then_some(container));
        Ok(output)
    }

    async fn spec(&self) -> Result<ContainerSpec, SandboxError> {
        let prepare = async || {
            let (setup, env, workspace) = Default::default();
            let recipe = Recipe {
                base: BaseImage::Named(self.image.clone()),
                setup,
                env,
                workdir: WORKDIR.to_owned(),
                workspace,
            };
            ImageBuilder::new(self.docker.clone()).prepare(&recipe, &|_| {}).await
        };
        let image_id = self.image_id.get_or_try_init(prepare).await?.clone();
        let limits = Limits { timeout_seconds: TIMEOUT_SECONDS, memory_mb: MAX_MEMORY_MB, ..Limits::default() };
        Ok(ContainerSpec::new(image_id, WORKDIR.to_owned(), limits, Runner::Shell))
    }
}
