//! Running a task's verifier on one tree. Sealing and grading both come through here.

use std::time::Duration;

use super::grader::{Grader, Setback};
use crate::{
    domain::{
        manifest::Verifier,
        pass_rule::fault_of,
        results::Results,
        run::{ContainerSpec, Job, Output, Runner},
        task::Task,
        tree::Tree,
    },
    verifier::{Plan, answer::Key, cargo, pytest},
};

pub struct Run {
    pub results: Results,
    pub log: Vec<u8>,
    pub elapsed: Duration,
}

/// Where a task's code runs.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub task: &'a Task,
    pub image_id: &'a str,
    /// Names the job and its attempt on the container.
    pub attempt: &'a str,
}

type Steps = (Runner, fn(Plan) -> Job, fn(&Output, &str) -> Results);

impl Grader {
    /// `tree` is the workspace with a submission's edits.
    pub(super) async fn execute(&self, venue: Venue<'_>, tree: Tree) -> Result<Run, Setback> {
        let Task { manifest, trusted, .. } = venue.task;
        let (runner, plan, read): Steps = match manifest.verifier {
            Verifier::Pytest => (Runner::Pytest, pytest::job, pytest::read),
            Verifier::Cargo => (Runner::Cargo, cargo::job, cargo::read),
            Verifier::Answer => return Err(Setback::Other("an answer key runs no code".to_owned())),
        };
        let nonce = hex::encode(rand::random::<[u8; 16]>());
        let tree = venue.task.with_hidden(tree);
        let job = plan(Plan { manifest, tree, trusted, nonce: &nonce, log_limit: self.config.log_limit });
        let spec = ContainerSpec {
            image_id: venue.image_id.to_owned(),
            workdir: manifest.sandbox.workdir().to_owned(),
            limits: manifest.sandbox.limits(),
            runner,
        };
        let output = self.sandbox.run(&spec, job, venue.attempt).await?;
        let run = tokio::task::spawn_blocking(move || {
            let mut results = read(&output, &nonce);
            results.fault = fault_of(output.ending).or(results.fault);
            Run { results, log: output.log, elapsed: output.elapsed }
        });
        Ok(run.await?)
    }
}

pub fn answer_key(task: &Task) -> Result<Key, String> {
    Key::parse(task.hidden.get("key.json").map_or(&[], |file| file.content()), &task.manifest.answer)
}
