//! Running the service: settings, health, limits on traffic, retention and backups.

pub(crate) mod backup;
pub(super) mod metrics;
pub(super) mod rate_limit;
pub(super) mod readiness;
pub(super) mod retention;
pub mod settings;
pub(super) mod share;
pub(crate) mod traffic;
