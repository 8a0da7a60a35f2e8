//! What a verifier that runs code is given.

use serde_json::{Value, json};

use crate::domain::{
    proof::Calibration,
    run::{Job, Output},
    task::Task,
    tree::Tree,
};

pub struct Plan<'a> {
    pub task: &'a Task,
    pub calibration: &'a Calibration,
    /// The workspace with a submission's edits, and no hidden file.
    pub submitted: Tree,
    /// Random for each run. An event that lacks it is not the runner's.
    pub nonce: &'a str,
    pub log_limit: usize,
}

/// A finished run, to be read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub task: &'a Task,
    pub output: &'a Output,
    pub nonce: &'a str,
}

impl Plan<'_> {
    /// A job on the submission with `hidden/` laid over it. It has the parameters that every test runner takes, and
    /// `extra` for one runner.
    pub(super) fn into_job(self, extra: &[(&str, Value)]) -> Job {
        let (manifest, tree) = (&self.task.manifest, self.task.with_hidden(self.submitted));
        let trusted: Vec<_> = self.task.trusted.iter().filter(|path| tree.contains(path.as_str())).collect();
        let mut params = json!({"nonce": self.nonce, "run": manifest.run, "args": manifest.args, "trusted": trusted});
        for (name, value) in extra {
            params[name] = value.clone();
        }
        Job { tree, judge: None, env: manifest.sandbox.env.clone(), params, log_limit: self.log_limit }
    }
}
