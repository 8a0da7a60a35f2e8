//! The job queue.

pub(super) mod cancellation;
pub(super) mod jobs;
pub(super) mod load;
pub(super) mod signals;
