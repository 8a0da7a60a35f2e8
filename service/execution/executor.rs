//! The runs of one trial or one proof, which share a container for as long as it can be emptied between them.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use tokio::task::block_in_place;

use crate::{
    domain::{
        Tree,
        run::{ContainerSpec, Ending, Job, Output},
        task::{Calibration, Slice, Task},
        verdict::{Reason, Results, pass_rule::fault_of},
    },
    sandbox::{Container, Sandbox, SandboxError},
    verifier::{self, Plan, Purpose, Reading, Verifier},
};

/// A workspace is worth keeping in place from this many files, or at such a size. A larger one would hold too much of a
/// worker's memory while it waits.
const LARGE_FILES: usize = 300;
const LARGE_BYTES: RangeInclusive<u64> = 4 << 20..=256 << 20;

pub struct Run {
    pub results: Results,
    pub log: Vec<u8>,
    pub elapsed: Duration,
    pub ending: Ending,
}

/// Where a task's code runs.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub engine: &'a dyn Sandbox,
    pub task: &'a Task,
    /// Empty if no code runs.
    pub image_id: &'a str,
    /// Names the job and its attempt on the container.
    pub attempt: &'a str,
    pub log_limit: usize,
}

pub struct Executor<'a> {
    context: RunContext<'a>,
    /// With the id of its image.
    container: Option<(String, Container)>,
    reused_by: Option<&'a str>,
    container_trial: Option<u32>,
    was_cut_short: bool,
}

impl<'a> Executor<'a> {
    pub fn new(context: RunContext<'a>) -> Self {
        Self { context, container: None, reused_by: None, container_trial: None, was_cut_short: false }
    }

    /// Lets these runs have a container that this principal's earlier ones had, unless the task is held out.
    pub fn reuse_containers_of(&mut self, principal: &'a str) {
        self.reused_by = (self.task().manifest.slice != Slice::HeldOut).then_some(principal);
    }

    /// Which trial of its container this is, from 1. If it has had several containers, the highest.
    pub fn container_trial(&self) -> Option<u32> {
        self.container_trial
    }

    pub fn task(&self) -> &'a Task {
        self.context.task
    }

    pub fn image_id(&self) -> &'a str {
        self.context.image_id
    }

    /// An executor for another task with the same limits. It has this one's container until it is taken back.
    pub fn lend<'b>(&mut self, task: &'b Task, image_id: &'b str) -> Executor<'b>
    where
        'a: 'b,
    {
        let context = RunContext { task, image_id, ..self.context };
        Executor { context, container: self.container.take(), ..*self }
    }

    pub fn take_back(&mut self, mut lent: Executor) {
        (self.container, self.was_cut_short) = (lent.container.take(), lent.was_cut_short);
        self.container_trial = lent.container_trial;
    }

    pub fn verifier(&self) -> &'static dyn Verifier {
        verifier::of(self.task().manifest.verifier)
    }

    /// Whether any run timed out or was lost, which a frozen worker would also cause.
    pub fn was_cut_short(&self) -> bool {
        self.was_cut_short
    }

    /// `submitted` is the workspace with a submission's edits.
    pub async fn run(
        &mut self,
        calibration: &Calibration,
        submitted: &Tree,
        purpose: Purpose<'_>,
    ) -> Result<Run, SandboxError> {
        let (RunContext { task, log_limit, .. }, verifier) = (self.context, self.verifier());
        let nonce = &hex::encode(rand::random::<[u8; 16]>());
        let plan = Plan { task, calibration, submitted, purpose, saves_memory: false, nonce, log_limit };
        let mut output = Output { ending: Ending::Exited(0), events: vec![], log: vec![], elapsed: Duration::ZERO };
        if let Some(job) = verifier.job(&plan) {
            output = self.run_job(&job).await?;
            // A build cache uses memory, so retry without it before reporting out-of-memory.
            let frugal =
                || verifier.job(&Plan { saves_memory: true, ..plan }).filter(|other| other.params != job.params);
            if let Some(frugal) = (output.ending == Ending::OutOfMemory).then(frugal).flatten() {
                output = self.run_job(&frugal).await?;
            }
        }
        let mut results = block_in_place(|| verifier.read(Reading { task, submitted, output: &output, nonce }));
        results.fault = fault_of(output.ending).or(results.fault);
        if results.fault == Some(Reason::Infrastructure) {
            return Err(SandboxError::Failed("the host was too busy for the run to be judged".to_owned()));
        }
        // A runner may have had a limit of its own to enforce, such as a case's. That too retires a reused container.
        if self.reused_by.is_some() && results.fault == Some(Reason::Timeout) {
            self.container = None;
        }
        Ok(Run { results, log: output.log, elapsed: output.elapsed, ending: output.ending })
    }

    async fn run_job(&mut self, job: &Job) -> Result<Output, SandboxError> {
        let RunContext { engine, task, image_id, attempt, .. } = self.context;
        let mut reusable = None;
        if let Some((its_image, mut container)) = self.container.take() {
            // A separate run's submission must be forked from a process that has never held a test.
            match job.judge.is_none() && its_image == image_id && container.reset().await {
                true => reusable = Some(container),
                false => container.release(),
            }
        }
        let workspace = large_workspace(task);
        let (output, container) = match reusable {
            Some(container) => container.lay_and_run(workspace.as_ref(), job, attempt).await?,
            None => {
                let (image_id, sandbox) = (image_id.to_owned(), &task.manifest.sandbox);
                let workdir = sandbox.workdir().to_owned();
                let spec = ContainerSpec {
                    reused_by: self.reused_by.map(str::to_owned),
                    ..ContainerSpec::new(image_id, workdir, sandbox.limits(), job.runner)
                };
                engine.run_first(&spec, workspace.as_ref(), job, attempt).await?
            }
        };
        self.container_trial = self.container_trial.max(Some(container.trial_number()));
        self.was_cut_short |= matches!(output.ending, Ending::Timeout | Ending::Lost);
        // The kernel's count of out-of-memory kills cannot be reset.
        self.container = matches!(output.ending, Ending::Exited(_)).then(|| (image_id.to_owned(), container));
        Ok(output)
    }
}

/// The files that can be in place before a trial, and stay there between its runs, if they are many.
fn large_workspace(task: &Task) -> Option<Arc<Tree>> {
    let bytes = task.workspace.bytes();
    let is_large = bytes <= *LARGE_BYTES.end() && (task.workspace.len() >= LARGE_FILES || LARGE_BYTES.contains(&bytes));
    // A test that may be altered is laid anew for every run, or its date would show which runs alter it. A repository's
    // own tests may be anywhere.
    (is_large && task.manifest.repository.is_none()).then(|| {
        let mut files = task.without_hidden(task.workspace.clone());
        files.retain(|path| !task.trusted.contains(path));
        Arc::new(files)
    })
}

impl Drop for Executor<'_> {
    fn drop(&mut self) {
        self.container.take().into_iter().for_each(|(_, container)| container.release());
    }
}
