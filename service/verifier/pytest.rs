//! The `pytest` verifier, with the submission inside the test process.
//!
//! An id is pytest's node id, with the root directory pinned to the working directory. NUL, a lone surrogate and
//! U+FFFD are each spelled as U+FFFD and four hex digits, so that ids stay distinct and can be stored.

use super::{Plan, events};
use crate::domain::{
    results::Results,
    run::{Job, Output},
};

pub fn job(plan: Plan) -> Job {
    plan.into_job(&[])
}

pub fn read(output: &Output, nonce: &str) -> Results {
    events::read(output, nonce)
}
