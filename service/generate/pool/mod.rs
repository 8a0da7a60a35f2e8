//! Pools of repair tasks, each made by injecting one bug into a tested project.

mod candidates;
mod coverage;
mod folders;
mod lab;
mod making;
mod naming;
mod options;
mod outline;
mod project;
mod record;
mod selection;
mod survey;
mod vetting;

pub(crate) use making::{Order, Step, make};
pub use options::{Options, PoolError, Stratum};
pub use record::{Overlap, PoolRecord};
