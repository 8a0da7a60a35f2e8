//! The measures, each a function of runs.

pub mod arm;
pub mod behaviour;
pub mod comparison;
pub mod discrimination;
#[cfg(test)]
pub mod fixtures;
pub mod groups;
pub mod run;
pub mod sample;
pub mod scores;
pub mod spending;
pub mod strata;
pub mod transfer;
