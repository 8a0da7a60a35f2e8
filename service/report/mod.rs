//! Coverage and the reports built on it.

pub mod bidi;
pub mod coverage;
mod document;
pub mod experiment;
pub mod gate;
pub mod rate;
pub mod runs;
pub mod weekly;
