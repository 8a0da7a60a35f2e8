//! The sandbox in which a project and its mutants are run.

use super::{Options, PoolError, folders::Folders, project::Project};
use crate::{
    domain::{
        Tree,
        run::{ContainerSpec, Job, Output, Runner},
        task::{Calibration, Task},
    },
    execution::{Executor, Run, RunContext},
    sandbox::Sandbox,
    verifier::{self, Purpose},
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
    /// Runs these suites, or all, on a workspace. Every pass needs this plain run.
    pub async fn test(&self, run: &[String], workspace: Tree, seconds: f64) -> Result<(Task, Run), PoolError> {
        let task = self.folders.rehearsal(run, seconds)?;
        let context = RunContext {
            engine: self.sandbox,
            task: &task,
            image_id: &self.image_id,
            attempt: ATTEMPT,
            log_limit: LOG_LIMIT,
        };
        let calibration = Calibration::of(&task, &task.workspace);
        let run = Executor::new(context).run(&calibration, &workspace, Purpose::Plain).await?;
        Ok((task, run))
    }

    pub async fn shell(&self, command: String, tree: Tree) -> Result<Output, PoolError> {
        let sandbox = self.folders.rehearsal(&[], self.time_limit())?.manifest.sandbox;
        let (image_id, workdir) = (self.image_id.clone(), sandbox.workdir().to_owned());
        let spec = ContainerSpec::new(image_id, workdir, sandbox.limits(), Runner::Shell);
        let job = Job::shell(&command, tree, sandbox.env, LOG_LIMIT);
        Ok(self.sandbox.run(&spec, job, ATTEMPT).await?)
    }

    pub fn time_limit(&self) -> f64 {
        self.options.timeout_seconds.into()
    }

    /// The test file or cargo target that a test belongs to, as `run` names it.
    pub fn suite_of<'a>(&self, id: &'a str) -> &'a str {
        verifier::of(self.project.verifier).suite(id).unwrap_or(id)
    }
}
