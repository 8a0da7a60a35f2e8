//! Mutants, the repair tasks made from them, and task audits.

pub mod audit;
pub mod mutants;
mod paths;
pub mod pool;

pub use crate::domain::syntax;
