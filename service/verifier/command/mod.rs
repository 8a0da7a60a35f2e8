//! The `command` verifier: the task's own program judges, in the submission's container.

mod grade;
mod job;
mod section;

use self::section::{CommandSection, ResultSource};
use super::{Plan, Purpose, Reading, Verifier, needs_reference};
use crate::domain::{
    run::Job,
    task::{Task, proof::Findings},
    tree::{TreePath, is_test_file},
    verdict::results::Results,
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
        // Only a report tells one test from another.
        let has_report = matches!(CommandSection::of(&plan.task.manifest), Ok((_, ResultSource::Junit { .. })));
        job::job(plan).filter(|_| has_report || !matches!(plan.purpose, Purpose::Existing))
    }

    fn read(&self, reading: Reading) -> Results {
        grade::read(reading)
    }

    fn is_test_file(&self, path: &TreePath) -> bool {
        is_test_file(path)
    }
}
