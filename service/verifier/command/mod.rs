//! The `command` verifier: the task's own program judges, in the submission's container.

mod grade;
mod job;

pub use grade::read;
pub use job::{job, review};
