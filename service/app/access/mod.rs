//! Principals, their tokens and their sessions.

pub(super) mod principals;
pub(super) mod sessions;
pub(super) mod task_tokens;
