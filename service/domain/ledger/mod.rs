//! The hash chain, and what reports and webhooks make of its facts.

pub mod chain;
pub mod count;
pub mod webhook;
pub mod week;
