//! Small, plausible bugs, found on the syntax tree of Python and Rust source.

mod mutant;
mod python;
mod rust;
mod sites;
#[cfg(test)]
mod tests;

pub use mutant::{Mutant, mutants};
