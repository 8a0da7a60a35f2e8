//! Seal and grade jobs, and the loop that claims them.

mod audit;
mod execute;
mod grade;
mod grader;
mod job;
mod library;
mod patience;
mod replay;
mod run_loop;
mod seal;
mod vigil;

pub use grader::{Grader, WorkerConfig};
pub use library::read_edit;
pub use run_loop::work;
