//! What a user may choose, and why a pool may not be made.

use serde::{Deserialize, Serialize};

use crate::{
    domain::{InvalidInput, task::Verifier, words},
    sandbox::SandboxError,
};

words! {
    /// What tasks are spread evenly over.
    Stratum {
        Module = "module",
    }
}

/// All that decides a pool's tasks, apart from the project and their number. An empty list means "detect".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub seed: u64,
    pub name: Option<String>,
    pub verifier: Option<Verifier>,
    pub cross_module: bool,
    pub stratify: Option<Stratum>,
    pub blind: bool,
    pub hidden_tests: bool,
    pub sources: Vec<String>,
    pub tests: Vec<String>,
    pub setup: Vec<String>,
    pub args: Vec<String>,
    pub image: Option<String>,
    pub timeout_seconds: u32,
    pub memory_mb: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    /// The user's to cure.
    #[error(transparent)]
    Refused(#[from] InvalidInput),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("{0:#}")]
    Disk(#[from] anyhow::Error),
}

impl From<String> for PoolError {
    fn from(why: String) -> Self {
        Self::Refused(why.into())
    }
}
