//! A Harbor task's folder, read and checked before anything is built.

use super::{
    config::{Config, Variables, settled},
    downloads,
    ignore::without_ignored,
};
use crate::domain::{File, FileKind, InvalidInput, Tree, TreePath, invalid, run::Limits, text::decode};

const COMPOSE_FILES: [&str; 2] = ["environment/docker-compose.yaml", "environment/docker-compose.yml"];

pub struct Source {
    /// A prebuilt image, which is used in place of `dockerfile`.
    pub image: Option<String>,
    /// Empty if there is none.
    pub dockerfile: String,
    /// The files of `environment/`.
    pub environment: Tree,
    pub workdir: Option<String>,
    pub skills_dir: Option<String>,
    pub env: Variables,
    pub limits: Limits,
    pub solution: Tree,
    pub solution_env: Variables,
    pub solution_seconds: f64,
    pub(super) id: String,
    pub(super) instruction: String,
    pub(super) labels: Variables,
    pub(super) setup: Vec<String>,
    pub(super) tests: Tree,
    pub(super) tests_env: Variables,
}

/// The name that Harbor gives the task: its package's, or else its folder's. `folder` needs only `task.toml`.
pub fn id(folder: &Tree, folder_name: &str) -> String {
    Config::in_folder(folder).ok().and_then(|config| config.task.name).unwrap_or_else(|| folder_name.to_owned())
}

impl Source {
    /// With `build`, a Dockerfile wins over `docker_image`.
    pub fn read(id: &str, folder: &Tree, build: bool) -> Result<Self, InvalidInput> {
        let folder = &without_ignored(folder)?;
        let config = Config::in_folder(folder)?;
        let compose = COMPOSE_FILES.into_iter().filter(|path| folder.contains(path)).map(|path| {
            format!(
                "it is a Compose task ({path}), and a trial is one container: install the services in \
                 environment/Dockerfile, start them in tests/test.sh, and delete that file"
            )
        });
        let obstacles: Vec<_> = compose.chain(config.obstacles().map(str::to_owned)).collect();
        if !obstacles.is_empty() {
            return Err(obstacles.join("; also, ").into());
        }
        let has_dockerfile = folder.contains("environment/Dockerfile");
        let image = config.environment.docker_image.clone().filter(|_| !(build && has_dockerfile));
        let mut environment = folder.subtree("environment");
        let mut dockerfile = String::new();
        if has_dockerfile || image.is_none() {
            dockerfile = text(folder, "environment/Dockerfile", "add it, or set `environment.docker_image`")?;
            environment.overlay(&Tree::of(&[("Dockerfile", &dockerfile)]));
        }
        let offline =
            downloads::moved_to_setup(&text(folder, "tests/test.sh", "add the script that writes the reward")?)?;
        let solve = text(folder, "solution/solve.sh", "add it, since sealing needs a right answer")?;
        let source = Self {
            // Bare, `python` and `rust` would name Proctor's own images.
            image: image.map(|name| if name.contains([':', '/']) { name } else { format!("{name}:latest") }),
            dockerfile,
            environment,
            env: settled("environment", &config.environment.env)?,
            limits: config.limits()?,
            solution: with_script(folder.subtree("solution"), "solve.sh", &solve),
            solution_env: settled("solution", &config.solution.env)?,
            solution_seconds: config.agent.timeout_sec.unwrap_or(3600.0).clamp(1.0, 86_400.0),
            id: id.to_owned(),
            instruction: without_canary(&text(folder, "instruction.md", "add what the agent is asked")?),
            labels: config.metadata.iter().filter_map(|(name, v)| Some((name.clone(), v.as_str()?.into()))).collect(),
            setup: offline.setup,
            tests: with_script(folder.subtree("tests"), "test.sh", &offline.script),
            tests_env: settled("verifier", &config.verifier.env)?,
            workdir: config.environment.workdir,
            skills_dir: config.environment.skills_dir,
        };
        source.keeps_its_answer("environment", &source.environment)?;
        source.keeps_its_answer("tests", &source.tests)?;
        Ok(source)
    }

    /// Refuses a copy of solve.sh among files that reach a submission.
    pub(super) fn keeps_its_answer(&self, place: &str, files: &Tree) -> Result<(), InvalidInput> {
        let solve = self.solution.get("solve.sh").map(File::content);
        let is_copy = |file: &File| {
            let may_be = solve.is_some_and(|solve| file.content().len() <= 4 * solve.len());
            may_be && plain(file).is_ok_and(|text| Some(script(&text).content()) == solve)
        };
        match files.iter().find(|(_, file)| is_copy(file)) {
            Some((path, _)) => {
                Err(invalid!("{place}/{path} is a copy of solve.sh that a submission could run: remove it"))
            }
            None => Ok(()),
        }
    }
}

fn text(folder: &Tree, path: &str, cure: &str) -> Result<String, InvalidInput> {
    let file = folder.get(path).ok_or_else(|| invalid!("{path} is missing: {cure}"))?;
    plain(file).map_err(|cause| invalid!("{path}: {cause}"))
}

/// A file's text, whichever editor saved it.
fn plain(file: &File) -> Result<String, InvalidInput> {
    if file.kind == FileKind::Link {
        return Err("it is a link; copy the file instead".into());
    }
    Ok(format!("{}\n", decode(file.content())?.replace("\r\n", "\n").trim_matches('\n')))
}

/// Harbor starts a script from bash, which runs one that names no interpreter.
fn script(text: &str) -> File {
    File::new(FileKind::Executable, format!("{}{text}", if text.starts_with("#!") { "" } else { "#!/bin/bash\n" }))
}

fn with_script(mut files: Tree, name: &str, text: &str) -> Tree {
    files.insert(TreePath::new(name).expect("a valid path"), script(text));
    files
}

/// Harbor keeps a benchmark's leading canary comments from agents.
fn without_canary(instruction: &str) -> String {
    let is_canary = |line: &&str| {
        let line = line.trim().to_lowercase();
        line.contains("canary") && (line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->")))
    };
    instruction.split_inclusive('\n').skip_while(is_canary).skip_while(|line| line.trim().is_empty()).collect()
}
