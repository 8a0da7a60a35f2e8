//! The runs of a task's checker: after a submission's run, and by itself at sealing.

use tokio::task::block_in_place;

use super::executor::{Executor, Run};
use crate::{
    domain::{
        Tree,
        run::{Job, Output},
        task::{Calibration, Task, proof::Findings},
        verdict::{Transcript, pass_rule::fault_of},
    },
    sandbox::{Progress, SandboxError},
    verifier::{
        Plan, Purpose, Reading,
        cases::{self, checker::Probe},
    },
};

/// No submission takes part in sealing's runs, so nothing could forge an event.
const NONCE: &str = "checker";
const LOG_LIMIT: usize = 4096;

impl Executor<'_> {
    /// As `run`, and then the task's checker, if it has one, rules on what was put out.
    pub async fn run_and_check(
        &mut self,
        calibration: &Calibration,
        submitted: &Tree,
        purpose: Purpose<'_>,
    ) -> Result<Run, SandboxError> {
        let (task, mut run) = (self.task(), self.run(calibration, submitted, purpose).await?);
        let Some(Transcript { events, nonce }) = run.results.transcript.take() else { return Ok(run) };
        let output = &Output { ending: run.ending, events, log: Vec::new(), elapsed: run.elapsed };
        if let Some(job) = block_in_place(|| cases::checker_job(&plan(task, calibration, &nonce), output)) {
            let checked = self.run_checker(&job).await?;
            let reading = Reading { task, submitted, output, nonce: &nonce };
            run.results = block_in_place(|| cases::read(reading, Some(&checked)));
            run.results.fault = fault_of(run.ending).or(run.results.fault);
        }
        Ok(run)
    }

    async fn run_checker(&mut self, job: &Job) -> Result<Output, SandboxError> {
        let Run { results, log, elapsed, ending } =
            self.run(&Calibration::default(), &Tree::default(), Purpose::Checker(job)).await?;
        Ok(Output { ending, events: results.transcript.unwrap_or_default().events, log, elapsed })
    }
}

fn plan<'a>(task: &'a Task, calibration: &'a Calibration, nonce: &'a str) -> Plan<'a> {
    let (submitted, purpose) = (&task.workspace, Purpose::Plain);
    Plan { task, calibration, submitted, purpose, saves_memory: false, nonce, log_limit: LOG_LIMIT }
}

/// Keeps the built checker in `calibration`. A task with no checker has no findings.
pub(crate) async fn prove(
    executor: &mut Executor<'_>,
    calibration: &mut Calibration,
    progress: Progress<'_>,
) -> Result<Findings, SandboxError> {
    let task = executor.task();
    let Some(probe) = Probe::of(task) else { return Ok(Findings::default()) };
    progress("trying the checker");
    if let Some(job) = probe.build_job(&plan(task, calibration, NONCE)) {
        match Probe::built(&executor.run_checker(&job).await?, NONCE) {
            Ok(files) => calibration.built_checker = files,
            Err(problem) => return Ok(Findings { problems: vec![problem.into()], notes: Vec::new() }),
        }
    }
    let mut output = executor.run_checker(&probe.job(&plan(task, calibration, NONCE))).await?;
    // Its build may leave something outside the working directory, and then each trial must build it.
    if !calibration.built_checker.is_empty() && probe.is_always_broken(&output, NONCE) {
        calibration.built_checker.clear();
        output = executor.run_checker(&probe.job(&plan(task, calibration, NONCE))).await?;
    }
    Ok(probe.findings(&output, NONCE, task.reference.is_some() || task.manifest.noop_passes))
}
