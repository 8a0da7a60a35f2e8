//! Patches, archives and other forms of an answer.

pub mod json_limits;
pub mod patch_trials;
pub mod patches_against_git;
