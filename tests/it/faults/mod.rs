//! Crashes, outages and overload.

pub mod connections;
pub mod fairness;
pub mod outages;
pub mod pressure;
pub mod queue;
mod reserves;
pub mod soak;
pub mod workers;
