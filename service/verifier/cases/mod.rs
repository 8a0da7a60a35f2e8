//! The `cases` verifier: inputs go into the container, outputs come back, and the service compares.

mod datum;
mod grade;
mod job;
mod matching;
mod rows;

pub use grade::read;
pub use job::{job, review};
