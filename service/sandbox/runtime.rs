//! How to start a supervisor in a prepared image, as its labels say.

use std::collections::HashMap;

use super::SandboxError;

/// The command, as a JSON list, that starts the supervisor's interpreter.
pub const PYTHON_LABEL: &str = "proctor.python";
/// `true` if `localhost` resolves without /etc/hosts.
const LOCALHOST_LABEL: &str = "proctor.resolves-localhost";
/// The environment that every trial starts with, over its image's.
pub const ENV: [&str; 8] = [
    "HOME=/tmp/home",
    "USER=nobody",
    "LOGNAME=nobody",
    "LANG=C.UTF-8",
    // With no value, this unsets the image's own.
    "LC_ALL",
    "TZ=UTC",
    "PYTHONHASHSEED=0",
    "PYTHONDONTWRITEBYTECODE=1",
];

#[derive(Clone, Debug)]
pub struct Runtime {
    pub python: Vec<String>,
    pub resolves_localhost: bool,
}

impl Runtime {
    pub fn of(image_id: &str, labels: &HashMap<String, String>, has_volumes: bool) -> Result<Self, SandboxError> {
        let python = labels.get(PYTHON_LABEL).and_then(|command| serde_json::from_str(command).ok());
        let unprepared = || SandboxError::Refused(format!("the image {image_id} was not prepared by Proctor"));
        Ok(Self {
            python: python.filter(|_| !has_volumes).ok_or_else(unprepared)?,
            resolves_localhost: labels.get(LOCALHOST_LABEL).is_some_and(|value| value == "true"),
        })
    }
}
