//! What a verifier that runs code is given.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::domain::{
    manifest::Manifest,
    run::Job,
    tree::{Tree, TreePath},
};

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    /// The submission with `hidden/` laid over it.
    pub tree: Tree,
    /// The files from `hidden/` or under `protected`: the only ones whose tests count.
    pub trusted: &'a BTreeSet<TreePath>,
    /// Random for each run. An event that lacks it is not the runner's.
    pub nonce: &'a str,
    pub log_limit: usize,
}

impl Plan<'_> {
    /// A job with the parameters that every runner takes, and `extra` for one runner.
    pub(super) fn into_job(self, extra: &[(&str, Value)]) -> Job {
        let trusted: Vec<_> = self.trusted.iter().filter(|path| self.tree.contains(path.as_str())).collect();
        let mut params =
            json!({"nonce": self.nonce, "run": self.manifest.run, "args": self.manifest.args, "trusted": trusted});
        for (name, value) in extra {
            params[name] = value.clone();
        }
        Job { tree: self.tree, env: self.manifest.sandbox.env.clone(), params, log_limit: self.log_limit }
    }
}
