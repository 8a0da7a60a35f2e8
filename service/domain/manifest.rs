//! `task.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{run::Limits, text, words};

words! {
    Verifier {
        Pytest = "pytest",
        Cargo = "cargo",
        Answer = "answer",
    }
}

words! {
    #[derive(Default)]
    IsolationChoice {
        #[default]
        Auto = "auto",
        Separate = "separate",
        Shared = "shared",
    }
}

words! {
    /// What an edit outside `writable` does.
    #[derive(Default)]
    OutOfScope {
        #[default]
        Ignore = "ignore",
        Fail = "fail",
    }
}

words! {
    /// How much of a verdict an agent sees.
    #[derive(Default)]
    Feedback {
        #[default]
        Verdict = "verdict",
        Tests = "tests",
        Full = "full",
    }
}

words! {
    #[derive(Default)]
    Slice {
        #[default]
        Seen = "seen",
        HeldOut = "held_out",
    }
}

words! {
    /// How a given value is compared with the expected one.
    Match {
        Exact = "exact",
        Normalized = "normalized",
        Numeric = "numeric",
        Set = "set",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub id: String,
    pub verifier: Verifier,
    pub base: Option<String>,
    #[serde(default)]
    pub isolation: IsolationChoice,
    pub writable: Option<Vec<String>>,
    #[serde(default)]
    pub protected: Vec<String>,
    #[serde(default)]
    pub remove: Vec<String>,
    #[serde(default)]
    pub out_of_scope: OutOfScope,
    #[serde(default)]
    pub run: Vec<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub require: Vec<String>,
    #[serde(default)]
    pub exclude: Vec<String>,
    #[serde(default)]
    pub noop_passes: bool,
    #[serde(default)]
    pub covers: Vec<String>,
    #[serde(default)]
    pub feedback: Feedback,
    #[serde(default)]
    pub slice: Slice,
    pub max_attempts: Option<u32>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    pub completion: Option<Completion>,
    #[serde(default)]
    pub sandbox: SandboxSection,
    #[serde(default)]
    pub answer: AnswerSection,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    pub file: String,
    #[serde(default)]
    pub append: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSection {
    pub image: Option<String>,
    pub dockerfile: Option<String>,
    pub workdir: Option<String>,
    pub setup: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub timeout_seconds: Option<f64>,
    pub memory_mb: Option<u32>,
    pub cpus: Option<f64>,
    pub pids: Option<u32>,
    pub disk_mb: Option<u32>,
}

/// `[answer]`: the rule for all items, and `[answer.items.NAME]` for one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswerSection {
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
    pub items: BTreeMap<String, AnswerRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswerRule {
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let source = text::decode(bytes).map_err(|cause| format!("task.toml: {cause}"))?;
        toml::from_str(&source).map_err(|error| {
            let line = error.span().map_or(1, |span| 1 + source[..span.start].matches('\n').count());
            format!("task.toml, line {line}: {}", text::suggest(error.message()))
        })
    }

    /// Attempts allowed per agent; `None` is unlimited.
    pub fn attempts(&self) -> Option<u32> {
        self.max_attempts.or((self.slice == Slice::HeldOut).then_some(1)).filter(|&limit| limit > 0)
    }
}

impl SandboxSection {
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            timeout_seconds: self.timeout_seconds.unwrap_or(default.timeout_seconds),
            memory_mb: self.memory_mb.unwrap_or(default.memory_mb),
            cpus: self.cpus.unwrap_or(default.cpus),
            pids: self.pids.unwrap_or(default.pids),
            disk_mb: self.disk_mb.unwrap_or(default.disk_mb),
        }
    }

    pub fn workdir(&self) -> &str {
        self.workdir.as_deref().unwrap_or("/workspace")
    }
}
