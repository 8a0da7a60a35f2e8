//! The report on an experiment: its measures, what to make of them, and its layout.

mod analysis;
mod judgement;
mod measures;
pub mod model;
pub mod study;

pub use analysis::analyse;
pub use model::ExperimentReport;
pub use study::{Observation, Study};
