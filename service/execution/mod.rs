//! Running a task's verifier. Sealing, grading, audits and the task generator all come through here.

mod altered;
mod altering;
pub mod check;
mod checker;
mod credit;
mod executor;
mod existing;
mod proof;
mod trial;

pub use executor::{Executor, Run, RunContext};
pub(crate) use proof::{Proof, prove, recalibrate};
pub(crate) use trial::{Standard, grade};
