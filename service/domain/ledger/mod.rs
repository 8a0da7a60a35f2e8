//! The hash chain, and what reports and webhooks make of its facts.

pub mod chain;
mod count;
pub mod webhook;
mod week;

pub use count::{Count, Counts};
pub use week::Week;
