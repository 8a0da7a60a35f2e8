//! Running a Harbor task's image and its solve.sh, in containers confined as a trial's is, to learn their files.

use std::collections::BTreeMap;

use super::{Observed, STAGING, Source};
use crate::{
    domain::{
        InvalidInput, Tree, TreeLimit, invalid,
        run::{ContainerSpec, Ending, Job, Limits, Runner},
        text::shell_word,
    },
    formats::archive,
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::{Docker, Sandbox},
};

/// Sends the current folder down the event channel. Installed dependencies stay in the image.
const PACK: &str = "tar -cf - --exclude=node_modules --exclude=.venv . >&3";
/// Entry points of official images that only run a command such as Harbor's.
const IDLE_ENTRYPOINTS: [&str; 3] = ["docker-entrypoint.sh", "docker-php-entrypoint", "/__cacert_entrypoint.sh"];

pub(crate) async fn observe(docker: &Docker, source: &Source) -> Result<Observed, InvalidInput> {
    let base = match &source.image {
        Some(name) => BaseImage::Named(name.clone()),
        None => BaseImage::Dockerfile { text: source.dockerfile.clone(), context: source.environment.clone() },
    };
    let builder = ImageBuilder::new(docker.clone());
    let startup = builder.startup(&base, &|_| {}).await.map_err(InvalidInput::new)?;
    let is_idle = |program: &String| IDLE_ENTRYPOINTS.contains(&&**program) && !source.dockerfile.contains(program);
    if !startup.entrypoint.iter().all(is_idle) {
        return Err(invalid!(
            "its image has the ENTRYPOINT {}, which a trial does not run: do that work in the Dockerfile, or in \
             tests/test.sh without root, and end the Dockerfile with `ENTRYPOINT []`",
            startup.entrypoint.join(" ")
        ));
    }
    let workdir = format!("/{}", source.workdir.as_ref().unwrap_or(&startup.workdir).trim_matches('/'));
    source.check(&workdir)?;
    let (setup, env) = (vec![Source::links("/solution")], source.env.clone());
    let recipe = Recipe { base, setup, env, workdir: workdir.clone(), workspace: Tree::default() };
    let image_id = builder.prepare(&recipe, &|_| {}).await.map_err(InvalidInput::new)?;
    let limits = Limits { timeout_seconds: source.solution_seconds, ..source.limits };
    let spec = ContainerSpec::new(image_id, workdir.clone(), limits, Runner::Shell);
    let files_after = async |command: &str, tree: Tree, env: BTreeMap<String, String>| {
        let job = Job::shell(&format!("{command} && {PACK}"), tree, env, 2000);
        let output = docker.run(&spec, job, "import").await.map_err(InvalidInput::new)?;
        let how = match output.ending {
            Ending::Exited(0) => {
                return archive::read(&output.events, TreeLimit::LOCAL).map_err(InvalidInput::new);
            }
            Ending::Exited(status) => format!("it ended with status {status}"),
            Ending::Timeout => "it outlasted `agent.timeout_sec`".to_owned(),
            Ending::OutOfMemory => "it needed more than `environment.memory_mb`".to_owned(),
            Ending::TooLarge => "its files do not fit `environment.storage_mb`".to_owned(),
            Ending::Lost => "its container was lost".to_owned(),
        };
        Err(format!("{how}\n{}", String::from_utf8_lossy(&output.log)).trim_end().into())
    };
    let read = async |place: &str, tree| {
        let files = files_after(&format!("cd {}", shell_word(place)), tree, BTreeMap::new()).await;
        files.map_err(|how| {
            format!("{place} cannot be read from the image, which needs tar and at most 256 MiB there: {how}")
        })
    };

    // With a prebuilt image and no Dockerfile, Harbor lays environment/ over the workdir.
    let uploaded = if source.dockerfile.is_empty() { source.environment.clone() } else { Tree::default() };
    let start = read(&workdir, uploaded.clone()).await?;
    let skills = match &source.skills_dir {
        Some(place) => read(place, uploaded.clone()).await?,
        None => Tree::default(),
    };
    let mut tree = uploaded;
    tree.overlay(&source.solution.under(STAGING)?);
    let solve = format!(
        "mkdir -p /tmp/harbor/logs/verifier /tmp/harbor/logs/agent /tmp/harbor/logs/artifacts \
         && mv {STAGING} /tmp/harbor/solution && /solution/solve.sh 3>&-"
    );
    let solved = files_after(&solve, tree, source.solution_env.clone()).await.map_err(|how| {
        format!(
            "solution/solve.sh must work as a submission does, with no network, no root user and only {workdir} to \
             change; move its installs to environment/Dockerfile and its output to that folder: {how}"
        )
    })?;
    Ok(Observed { workdir, start, solved, skills })
}
