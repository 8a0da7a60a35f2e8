//! Crashes, outages and overload.

pub mod connections;
pub mod fairness;
pub mod outages;
pub mod pressure;
pub mod queue;
pub mod soak;
pub mod workers;
