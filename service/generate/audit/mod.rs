//! The checks of a task audit that need no container. `worker/audit.rs` does the runs.

mod assertions;
mod candidates;
mod difficulty;
mod key_leaks;
mod leaks;
mod names;
mod python_checks;
mod rust_checks;
mod solution;
#[cfg(test)]
mod tests;

pub use assertions::tests_without_assertions;
pub use candidates::candidates;
pub use difficulty::{MIN_TRIALS, difficulty};
pub use key_leaks::key_leaks;
pub use leaks::leaks;
pub use names::give_aways;
