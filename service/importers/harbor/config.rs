//! Harbor's `task.toml`. Keys that only steer an agent's run are passed over, as Harbor passes over unknown ones.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Value;

use crate::domain::{InvalidInput, Tree, invalid, run::Limits, text::decode};

/// Harbor's usual 10 GiB is disk, and a trial's is memory.
const MAX_DISK_MB: u32 = 2048;

pub type Variables = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub task: Package,
    pub metadata: toml::Table,
    pub environment: Environment,
    pub verifier: Phase,
    pub agent: Phase,
    pub solution: Phase,
    steps: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Package {
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Environment {
    pub docker_image: Option<String>,
    pub workdir: Option<String>,
    pub skills_dir: Option<String>,
    pub env: Variables,
    os: Option<String>,
    cpus: Option<f64>,
    memory_mb: Option<u32>,
    memory: Option<String>,
    storage_mb: Option<u32>,
    storage: Option<String>,
    gpus: u32,
    tpu: Option<Value>,
    mcp_servers: Vec<Value>,
    healthcheck: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Phase {
    pub timeout_sec: Option<f64>,
    pub env: Variables,
    environment_mode: Option<String>,
    environment: Option<Value>,
    collect: Vec<Value>,
}

impl Config {
    pub fn in_folder(folder: &Tree) -> Result<Self, InvalidInput> {
        let file = folder.get("task.toml").ok_or("task.toml is missing")?;
        let text = decode(file.content()).map_err(|cause| invalid!("task.toml: {cause}"))?;
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| 1 + text[..span.start].matches('\n').count());
            invalid!("task.toml, line {line}: it is not as Harbor writes it: {}", error.message())
        })
    }

    /// What the task needs that a trial cannot give, each with its cure.
    pub fn obstacles(&self) -> impl Iterator<Item = &'static str> {
        let Self { environment, verifier, .. } = self;
        let is_apart = verifier.environment.is_some() || verifier.environment_mode.as_deref() == Some("separate");
        let rules = [
            (!self.steps.is_empty(), "it is a multi-step task ([[steps]]): make each step a task of its own"),
            (
                !environment.mcp_servers.is_empty(),
                "it gives the agent MCP servers, which Proctor does not run: put what they serve in the workdir, and \
                 remove `environment.mcp_servers`",
            ),
            (
                environment.healthcheck.is_some(),
                "`environment.healthcheck` waits for a service, and a trial runs only test.sh: start the service there, \
                 and remove the check",
            ),
            (
                environment.gpus > 0 || environment.tpu.is_some(),
                "it asks for a GPU or TPU: remove `environment.gpus` and `environment.tpu` if the tests need none",
            ),
            (
                environment.os.as_ref().is_some_and(|os| !os.eq_ignore_ascii_case("linux")),
                "`environment.os` is not linux, and trials run only Linux images: port the task to one",
            ),
            (
                is_apart,
                "its verifier has a container of its own: install the tests' tools in environment/Dockerfile, remove \
                 `verifier.environment`, and set `verifier.environment_mode = \"shared\"`",
            ),
            (
                !verifier.collect.is_empty(),
                "`verifier.collect` saves the state of the agent's container, and a submission is only files: remove it, \
                 and have the agent write that state to the workdir",
            ),
        ];
        rules.into_iter().filter_map(|(applies, obstacle)| applies.then_some(obstacle))
    }

    pub fn limits(&self) -> Result<Limits, InvalidInput> {
        let Environment { cpus, memory_mb, memory, storage_mb, storage, .. } = &self.environment;
        Ok(Limits {
            timeout_seconds: self.verifier.timeout_sec.unwrap_or(600.0),
            memory_mb: memory_mb.or(megabytes("memory", memory.as_deref())?).unwrap_or(2048),
            cpus: cpus.unwrap_or(1.0),
            pids: 1024,
            disk_mb: storage_mb.or(megabytes("storage", storage.as_deref())?).unwrap_or(u32::MAX).min(MAX_DISK_MB),
        })
    }
}

fn megabytes(key: &str, size: Option<&str>) -> Result<Option<u32>, InvalidInput> {
    let Some(size) = size.map(|size| size.trim().to_uppercase()) else { return Ok(None) };
    let scaled = |(unit, scale): (char, f64)| Some((size.strip_suffix(unit)?.parse::<f64>().ok()? * scale) as u32);
    let found = [('G', 1024.0), ('M', 1.0), ('K', 1.0 / 1024.0)].into_iter().find_map(scaled);
    found.map(Some).ok_or_else(|| invalid!("`environment.{key}` is {size:?}: write a size such as \"2G\""))
}

/// Harbor fills `${NAME}` from its host. Here that would hand a secret to a submission, so only a default is used.
pub fn settled(section: &str, variables: &Variables) -> Result<Variables, InvalidInput> {
    let settle = |(name, value): (&String, &String)| {
        let template = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        match template.map(|inside| (inside, inside.split_once(":-"))) {
            Some((_, Some((host, default)))) if !host.contains(['}', ':']) => Ok((name.clone(), default.to_owned())),
            Some((host, None)) if !host.contains(['}', ':']) => Err(invalid!(
                "`{section}.env.{name}` is {value}, and the host's variables are never read: write the value, or give \
                 a default as in ${{{host}:-value}}"
            )),
            _ => Ok((name.clone(), value.clone())),
        }
    };
    variables.iter().map(settle).collect()
}
