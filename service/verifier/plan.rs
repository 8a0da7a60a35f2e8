//! What a verifier is given, before a run and after it.

use serde::Serialize;

use super::Verifier;
use crate::domain::{
    Tree, TreePath,
    run::{Job, Output, Params, Runner},
    task::{
        Calibration, Task,
        alteration::{self, Replacement},
    },
};

/// The question that a run answers.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Do the tests pass, under the real tool?
    Plain,
    /// Do they pass with no reach into them? It may have less time than the task allows.
    Separate { seconds: Option<f64> },
    /// Do the workspace's own tests still pass?
    Existing,
    /// Do these suites fail once they are altered? With no replacements, it is a run that looks the same and must pass.
    Altered { run: &'a [String], replacements: &'a [&'a Replacement] },
    /// What does the task's checker make of some outputs? No submission takes part.
    Checker(&'a Job),
}

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub task: &'a Task,
    pub calibration: &'a Calibration,
    /// The workspace with a submission's edits, and no hidden file.
    pub submitted: &'a Tree,
    pub purpose: Purpose<'a>,
    /// Whether to do without anything that spends memory to save time.
    pub saves_memory: bool,
    /// Random for each run. An event that lacks it is not the runner's.
    pub nonce: &'a str,
    pub log_limit: usize,
}

/// A finished run, to be read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub task: &'a Task,
    pub submitted: &'a Tree,
    pub output: &'a Output,
    pub nonce: &'a str,
}

#[derive(Serialize)]
struct WithNonce<'a, T> {
    nonce: &'a str,
    #[serde(flatten)]
    params: &'a T,
}

impl<'a> Plan<'a> {
    /// The submission with `hidden/` laid over it, as this run needs it.
    pub(super) fn tree(&self, verifier: &dyn Verifier) -> Tree {
        let mut submitted = self.submitted.clone();
        if let Purpose::Existing = self.purpose {
            let mut sealed = self.task.workspace.clone();
            sealed.retain(|path| verifier.is_test_file(path));
            submitted.overlay(&sealed);
        }
        let mut tree = self.task.with_hidden(submitted);
        if let Purpose::Altered { replacements, .. } = self.purpose {
            alteration::apply(&mut tree, replacements.iter().copied());
        }
        tree
    }

    /// The files whose tests are run. None is an agent's own.
    pub(super) fn test_files(&self) -> Vec<&'a TreePath> {
        let task = self.task;
        match self.purpose {
            Purpose::Existing => task.workspace.paths().filter(|path| !task.trusted.contains(*path)).collect(),
            _ => task.trusted.iter().collect(),
        }
    }

    /// Whether the tests are a project's own, and run as its settings have them.
    pub(super) fn is_as_configured(&self) -> bool {
        matches!(self.purpose, Purpose::Existing) || self.task.own_suite.is_some()
    }

    pub(super) fn run(&self) -> &'a [String] {
        match self.purpose {
            Purpose::Altered { run, .. } => run,
            _ => &self.task.manifest.run,
        }
    }

    pub(super) fn job(&self, runner: Runner, tree: Tree, params: &impl Serialize) -> Job {
        Job {
            runner,
            tree,
            judge: None,
            env: self.task.manifest.sandbox.env.clone(),
            params: Params::of(&WithNonce { nonce: self.nonce, params }),
            timeout_seconds: None,
            log_limit: self.log_limit,
        }
    }
}
