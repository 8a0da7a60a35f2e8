//! The `command` verifier: the task's own program judges, in the submission's container.

mod grade;
mod job;
mod section;

use self::section::{CommandSection, ResultSource};
use super::{Plan, Reading, Verifier, needs_reference};
use crate::domain::{
    TreePath, is_test_file,
    run::Job,
    task::{Task, proof::Findings},
    verdict::Results,
};

pub struct Command;

impl Verifier for Command {
    fn keys(&self) -> &'static [&'static str] {
        &["command"]
    }

    fn validate(&self, task: &Task) -> Findings {
        needs_reference(task, job::validate(task))
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        job::job(plan)
    }

    fn read(&self, reading: Reading) -> Results {
        grade::read(reading)
    }

    fn is_test_file(&self, path: &TreePath) -> bool {
        is_test_file(path)
    }

    fn may_hold_tests(&self, task: &Task, path: &TreePath) -> bool {
        // Only a report tells one test from another.
        is_test_file(path) && matches!(CommandSection::of(&task.manifest), Ok((_, ResultSource::Junit { .. })))
    }
}
