//! Seal and grade jobs, and the loop that claims them.

mod audit;
mod check;
mod execute;
mod grade;
mod grader;
mod job;
mod replay;
mod retry;
mod run_loop;
mod seal;
mod stall_detector;
mod task_cache;

pub use grader::{Grader, WorkerConfig};
pub(crate) use run_loop::work;
pub use task_cache::read_edit;
