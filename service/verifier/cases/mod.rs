//! The `cases` verifier: inputs go into the container, outputs come back, and the service or a checker judges them.

pub mod checker;
mod condition;
pub mod datum;
mod grade;
mod job;
pub mod languages;
mod matching;
mod rows;
mod section;

pub use self::grade::{checker_job, read};
use self::{languages::Language, section::CasesSection};
use super::{Image, Plan, Purpose, Reading, Verifier};
use crate::domain::{
    run::Job,
    task::{Manifest, Task, proof::Findings},
    verdict::{Isolation, Reason, Results, Transcript},
};

pub struct Cases;

/// Those that a submission to the task may choose from, if it has a choice.
pub fn languages_of(manifest: &Manifest) -> Vec<Language> {
    CasesSection::of(manifest).map(|section| section.languages).unwrap_or_default()
}

fn has_checker(manifest: &Manifest) -> bool {
    CasesSection::of(manifest).is_ok_and(|section| section.checker.is_some())
}

impl Verifier for Cases {
    fn keys(&self) -> &'static [&'static str] {
        &["cases"]
    }

    fn validate(&self, task: &Task) -> Findings {
        job::validate(task)
    }

    fn image(&self, task: &Task) -> Option<Image> {
        let needs_compiler = CasesSection::of(&task.manifest).is_ok_and(|section| section.needs_compiler());
        Some(Image { name: if needs_compiler { "rust" } else { "python" }, workspace: task.workspace.clone() })
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        if let Purpose::Checker(job) = plan.purpose { Some(job.clone()) } else { job::job(plan) }
    }

    fn read(&self, reading: Reading) -> Results {
        let transcript = has_checker(&reading.task.manifest)
            .then(|| Transcript { events: reading.output.events.clone(), nonce: reading.nonce.to_owned() });
        Results { transcript, ..read(reading, None) }
    }

    fn isolation(&self) -> Isolation {
        Isolation::Separate
    }

    fn ideal_results(&self, task: &Task) -> Option<Results> {
        grade::ideal(task)
    }

    fn reason(&self, reason: Reason) -> Reason {
        if reason == Reason::TestsFailed { Reason::WrongAnswer } else { reason }
    }
}
