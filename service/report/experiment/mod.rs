//! The report on an experiment: its measures, what to make of them, and its layout.

mod analysis;
mod judgement;
mod layout;
mod measures;
pub mod model;
mod study;
#[cfg(test)]
mod tests;
pub mod wording;

pub use analysis::analyse;
pub use layout::document;
pub use model::ExperimentReport;
pub use study::Study;

pub use crate::domain::experiment::Observation;
