//! The `cases` verifier: inputs go into the container, outputs come back, and the service compares.

mod condition;
pub(super) mod datum;
mod grade;
mod job;
mod matching;
mod rows;
mod section;

use super::{Plan, Reading, Verifier, needs_reference};
use crate::domain::{
    run::Job,
    task::{Task, proof::Findings},
    verdict::{Isolation, Reason, results::Results},
};

pub struct Cases;

impl Verifier for Cases {
    fn keys(&self) -> &'static [&'static str] {
        &["cases"]
    }

    fn validate(&self, task: &Task) -> Findings {
        needs_reference(task, job::validate(task))
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        Some(job::job(plan))
    }

    fn read(&self, reading: Reading) -> Results {
        grade::read(reading)
    }

    fn isolation(&self) -> Isolation {
        Isolation::Separate
    }

    fn reason(&self, reason: Reason) -> Reason {
        if reason == Reason::TestsFailed { Reason::WrongAnswer } else { reason }
    }
}
