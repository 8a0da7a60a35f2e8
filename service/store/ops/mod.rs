//! Deleting what is no longer needed.

pub(super) mod collection;
pub(super) mod retention;
