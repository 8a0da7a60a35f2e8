//! One folder for each verifier: its section of `task.toml`, what to run, and how to read the result. No I/O.

pub mod altered;
pub mod answer;
pub mod cargo;
pub mod cases;
mod command;
mod command_line;
mod compare;
mod events;
mod outputs;
mod plan;
mod pytest;
mod rebuild;
mod unittest;
mod validation;

pub use plan::{Plan, Purpose, Reading};
pub use validation::{checked_task, validate};
use validation::{needs_reference, needs_tests, section};

use crate::domain::{
    Tree, TreePath,
    run::Job,
    submission::Edit,
    task::{Task, Verifier as Kind, proof::Findings},
    verdict::{Isolation, Reason, Results},
};

pub fn of(kind: Kind) -> &'static dyn Verifier {
    match kind {
        Kind::Pytest => &pytest::Pytest,
        Kind::Unittest => &unittest::Unittest,
        Kind::Cargo => &cargo::Cargo,
        Kind::Answer => &answer::Answer,
        Kind::Cases => &cases::Cases,
        Kind::Command => &command::Command,
    }
}

/// What a task's image is made from, unless the task says otherwise.
pub struct Image {
    /// A built-in image.
    pub name: &'static str,
    /// What `setup` sees.
    pub workspace: Tree,
}

pub trait Verifier: Sync {
    /// The keys of `task.toml` that only some verifiers heed, and this one does.
    fn keys(&self) -> &'static [&'static str];

    /// What can be said of a task before anything runs.
    fn validate(&self, task: &Task) -> Findings;

    /// `None` if no code runs.
    fn image(&self, task: &Task) -> Option<Image> {
        Some(Image { name: "python", workspace: task.workspace.clone() })
    }

    /// `None` if no code runs.
    fn job(&self, plan: &Plan) -> Option<Job>;

    fn read(&self, reading: Reading) -> Results;

    /// Where the submission is in a plain run. Under `Shared`, a pass must be confirmed by other runs.
    fn isolation(&self) -> Isolation {
        Isolation::Shared
    }

    /// Whether `job` can make a separate run.
    fn can_separate(&self) -> bool {
        false
    }

    /// A right answer that follows from the hidden material.
    fn implied_reference(&self, _task: &Task) -> Option<Edit> {
        None
    }

    /// What a right answer's run would give, if the hidden material says. Such a task can seal with no reference.
    fn ideal_results(&self, _task: &Task) -> Option<Results> {
        None
    }

    /// This verifier's word for a reason that the pass rule gave.
    fn reason(&self, reason: Reason) -> Reason {
        reason
    }

    /// Whether a file belongs to a project's tests alone, so that they run with it as it was sealed.
    fn is_test_file(&self, _path: &TreePath) -> bool {
        false
    }

    /// Whether a run of a project's own tests might find any in this file of the workspace.
    fn may_hold_tests(&self, _task: &Task, _path: &TreePath) -> bool {
        false
    }

    /// The entry of `run` that a test belongs to, if tests can be chosen that way.
    fn suite<'a>(&self, _id: &'a str) -> Option<&'a str> {
        None
    }
}
