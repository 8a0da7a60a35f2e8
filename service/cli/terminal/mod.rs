//! Reading arguments and files, printing, and exit statuses.

pub(super) mod exit;
pub(super) mod input;
pub(super) mod limit;
pub(super) mod logging;
pub(super) mod output;
pub(super) mod progress;
