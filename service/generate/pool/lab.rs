//! The sandbox in which a project and its mutants are run.

use super::{Options, PoolError, folders::Folders, project::Project};
use crate::{
    domain::{
        manifest::Verifier,
        proof::Calibration,
        run::{ContainerSpec, Job, Output, Runner},
        task::Task,
        tree::Tree,
        verdict::Isolation,
    },
    execution::{Run, Venue, execute},
    sandbox::Sandbox,
};

const ATTEMPT: &str = "generate";
const LOG_LIMIT: usize = 16 << 10;

pub struct Lab<'a> {
    pub sandbox: &'a dyn Sandbox,
    pub image_id: String,
    pub project: &'a Project,
    pub folders: &'a Folders<'a>,
    pub options: &'a Options,
}

impl Lab<'_> {
    /// Runs these suites, or all, on a workspace. Sealing falls back on `shared`, so what holds here holds there.
    pub async fn test(&self, run: &[String], workspace: Tree, seconds: f64) -> Result<(Task, Run), PoolError> {
        let task = self.folders.rehearsal(run, seconds)?;
        let venue = Venue { task: &task, image_id: &self.image_id, isolation: Isolation::Shared, attempt: ATTEMPT };
        let calibration = Calibration::of(&task, &task.workspace);
        let run = execute(self.sandbox, venue, &calibration, workspace, LOG_LIMIT).await?;
        Ok((task, run))
    }

    pub async fn shell(&self, command: String, tree: Tree) -> Result<Output, PoolError> {
        let sandbox = self.folders.rehearsal(&[], self.time_limit())?.manifest.sandbox;
        let (image_id, workdir) = (self.image_id.clone(), sandbox.workdir().to_owned());
        let spec = ContainerSpec { image_id, workdir, limits: sandbox.limits(), runner: Runner::Shell };
        let params = serde_json::json!({"command": command});
        let job = Job { tree, judge: None, env: sandbox.env, params, log_limit: LOG_LIMIT };
        Ok(self.sandbox.run(&spec, job, ATTEMPT).await?)
    }

    pub fn time_limit(&self) -> f64 {
        self.options.timeout_seconds.into()
    }

    /// The test file or cargo target that a test belongs to, as `run` names it.
    pub fn suite_of<'a>(&self, id: &'a str) -> &'a str {
        let depth = usize::from(self.project.verifier == Verifier::Cargo);
        id.match_indices("::").nth(depth).map_or(id, |(at, _)| &id[..at])
    }
}
