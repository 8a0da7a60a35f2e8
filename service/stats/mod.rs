//! Statistics. No I/O. Every interval is 95%, and every test is two-sided.

mod bootstrap;
mod distributions;
mod exact;
mod newcombe;
mod pass_at_k;
mod power;
mod t_interval;
mod wilson;

pub use bootstrap::{FEW_TASKS, bootstrap, bootstrap_mean, paired_interval};
pub use exact::{fisher, mcnemar};
pub use newcombe::newcombe;
pub use pass_at_k::pass_at_k;
pub use power::{detectable_gain, paired_tasks, tasks_per_arm};
pub use t_interval::{mean, t_interval};
pub use wilson::{Z_95, wilson};
