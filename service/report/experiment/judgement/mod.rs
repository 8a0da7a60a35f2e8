//! What to make of the measures: the flags, the limits of the sample and the advice.

mod advice;
mod compute;
mod conclusion;
mod confounds;
mod difficulty;
mod integrity;
mod limits;

pub use conclusion::conclude;
