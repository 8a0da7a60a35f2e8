//! `[cases]` in `task.toml`.

use serde::Deserialize;

use crate::{
    domain::{
        error::InvalidInput,
        task::manifest::{Manifest, Match},
    },
    verifier::{command_line::CommandLine, section},
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CasesSection {
    pub build: Option<CommandLine>,
    pub command: Option<CommandLine>,
    pub function: Option<String>,
    /// Globs for the hidden files that enter the container.
    pub files: Vec<String>,
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
    #[serde(alias = "timeout")]
    pub timeout_seconds: Option<f64>,
    /// The key of each row that names its group. A group's cases make one test, and run apart from the others.
    pub group_by: Option<String>,
    pub group_timeout_seconds: Option<f64>,
}

impl CasesSection {
    pub fn of(manifest: &Manifest) -> Result<Self, InvalidInput> {
        let section: Self = section("cases", &manifest.cases)?;
        if section.command.is_some() == section.function.is_some() {
            return Err("task.toml: `[cases]` needs either `command` or `function`".into());
        }
        if section.group_timeout_seconds.is_some() && section.group_by.is_none() {
            return Err("task.toml: `cases.group_timeout_seconds` needs `group_by`".into());
        }
        let is_blank = section.build.iter().chain(&section.command).any(|line| line.text().is_empty());
        if is_blank { Err("task.toml: `[cases]` has an empty command".into()) } else { Ok(section) }
    }
}
