//! Small, plausible bugs, found on the syntax tree of Python and Rust source.

mod mutant;
mod python;
mod rust;
mod sites;

pub use mutant::{Mutant, mutants};
