//! Coverage and the reports built on it.

pub mod coverage;
pub mod rate;
