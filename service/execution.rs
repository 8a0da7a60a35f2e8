//! Running a task's verifier on one tree. Sealing, grading and the task generator all come through here.

use std::time::Duration;

use crate::{
    domain::{
        manifest::Verifier,
        pass_rule::fault_of,
        proof::Calibration,
        results::Results,
        run::{ContainerSpec, Ending, Job, Runner},
        task::Task,
        tree::Tree,
        verdict::Isolation,
    },
    sandbox::{Sandbox, SandboxError},
    verifier::{Plan, Reading, cargo, cases, command, pytest},
};

pub struct Run {
    pub results: Results,
    pub log: Vec<u8>,
    pub elapsed: Duration,
    pub ending: Ending,
}

/// Where a task's code runs.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub task: &'a Task,
    pub image_id: &'a str,
    pub isolation: Isolation,
    /// Names the job and its attempt on the container.
    pub attempt: &'a str,
}

type Steps = (Runner, fn(Plan) -> Job, fn(Reading) -> Results);

/// `submitted` is the workspace with a submission's edits. Its suspect traits are reported, and not yet judged.
pub async fn execute(
    engine: &dyn Sandbox,
    venue: Venue<'_>,
    calibration: &Calibration,
    submitted: Tree,
    log_limit: usize,
) -> Result<Run, SandboxError> {
    let (task, sandbox) = (venue.task, &venue.task.manifest.sandbox);
    let (runner, plan, read): Steps = match (task.manifest.verifier, venue.isolation) {
        (Verifier::Pytest, Isolation::Separate) => (Runner::Separate, pytest::separate_job, pytest::read),
        (Verifier::Pytest, _) => (Runner::Pytest, pytest::job, pytest::read),
        (Verifier::Cargo, _) => (Runner::Cargo, cargo::job, cargo::read),
        (Verifier::Cases, _) => (Runner::Cases, cases::job, cases::read),
        (Verifier::Command, _) => (Runner::Command, command::job, command::read),
        (Verifier::Answer, _) => return Err(SandboxError::Failed("an answer key runs no code".to_owned())),
    };
    let nonce = &hex::encode(rand::random::<[u8; 16]>());
    let job = plan(Plan { task, calibration, submitted, nonce, log_limit });
    let (image_id, workdir) = (venue.image_id.to_owned(), sandbox.workdir().to_owned());
    let spec = ContainerSpec { image_id, workdir, limits: sandbox.limits(), runner };
    let hasty = if runner == Runner::Cargo { cargo::hasty(&job, &spec.limits) } else { None };
    let first = match hasty {
        Some(hasty) => Some(engine.run(&spec, hasty, venue.attempt).await?),
        None => None,
    };
    // Memory that only haste needed must not fail a submission.
    let output = match first.filter(|output| output.ending != Ending::OutOfMemory) {
        Some(output) => output,
        None => engine.run(&spec, job, venue.attempt).await?,
    };
    let mut results = tokio::task::block_in_place(|| read(Reading { task, output: &output, nonce }));
    results.fault = fault_of(output.ending).or(results.fault);
    Ok(Run { results, log: output.log, elapsed: output.elapsed, ending: output.ending })
}
