//! What Proctor needs to know of an image.

use std::collections::HashMap;

use super::client::{Client, status};
use crate::sandbox::SandboxError;

/// The command, as a JSON list, that starts the supervisor's interpreter.
pub const PYTHON_LABEL: &str = "proctor.python";
/// `true` if `localhost` resolves without /etc/hosts.
const LOCALHOST_LABEL: &str = "proctor.resolves-localhost";

#[derive(Clone, Debug)]
pub struct Image {
    pub id: String,
    pub env: Vec<String>,
    pub labels: HashMap<String, String>,
    pub has_volumes: bool,
    pub startup: Startup,
}

/// How an image's author means it to start. Trials use neither.
#[derive(Clone, Debug)]
pub struct Startup {
    /// Empty if it is not set.
    pub workdir: String,
    pub entrypoint: Vec<String>,
}

/// How to start a supervisor in a prepared image.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub python: Vec<String>,
    pub resolves_localhost: bool,
}

impl Image {
    pub async fn find(client: &Client, name: &str) -> Result<Option<Self>, SandboxError> {
        // The name becomes part of a URL's path.
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte));
        if !plain || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(SandboxError::Refused(format!("{name:?} is not an image name")));
        }
        let found = match client.api().await?.inspect_image(name).await {
            Err(error) if matches!(status(&error), Some(400 | 404)) => return Ok(None),
            found => found?,
        };
        let config = found.config.unwrap_or_default();
        Ok(found.id.map(|id| Self {
            id,
            env: config.env.unwrap_or_default(),
            labels: config.labels.unwrap_or_default(),
            has_volumes: config.volumes.is_some_and(|volumes| !volumes.is_empty()),
            startup: Startup {
                workdir: config.working_dir.unwrap_or_default(),
                entrypoint: config.entrypoint.unwrap_or_default(),
            },
        }))
    }

    pub async fn get(client: &Client, name: &str) -> Result<Self, SandboxError> {
        Self::find(client, name).await?.ok_or_else(|| SandboxError::MissingImage(name.to_owned()))
    }

    pub fn runtime(&self) -> Result<Runtime, SandboxError> {
        let python = self.labels.get(PYTHON_LABEL).and_then(|command| serde_json::from_str(command).ok());
        let unprepared = || SandboxError::Refused(format!("the image {} was not prepared by Proctor", self.id));
        Ok(Runtime {
            python: python.filter(|_| !self.has_volumes).ok_or_else(unprepared)?,
            resolves_localhost: self.labels.get(LOCALHOST_LABEL).is_some_and(|value| value == "true"),
        })
    }
}
