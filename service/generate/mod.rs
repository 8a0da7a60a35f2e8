//! Mutants, the repair tasks made from them, and task audits.

pub mod audit;
pub mod mutants;
mod paths;
pub mod pool;
pub mod setup;

pub use crate::domain::syntax;
