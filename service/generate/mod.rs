//! Mutants, the repair tasks made from them, and task audits.

pub mod audit;
pub mod mutants;
pub mod pool;

pub use crate::domain::syntax;
