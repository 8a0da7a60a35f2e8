//! Commands that run or maintain the service.

pub(super) mod backup;
pub(super) mod doctor;
pub(super) mod engine;
pub(super) mod key;
pub(super) mod migrate;
pub mod serve;
pub(super) mod stopping;
pub(super) mod worker;
