//! One module per verifier: what to run and how to read its events. No I/O.

pub mod answer;
pub mod cargo;
pub mod cases;
pub mod command;
pub mod compare;
mod events;
mod outputs;
mod plan;
pub mod pytest;

pub use plan::{Plan, Reading};
