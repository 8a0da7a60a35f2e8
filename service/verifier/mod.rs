//! One module per verifier: what to run and how to read its events. No I/O.

pub mod cargo;
mod events;
mod plan;
pub mod pytest;

pub use plan::Plan;
