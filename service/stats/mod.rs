//! Statistics. No I/O.

mod pass_at_k;

pub use pass_at_k::pass_at_k;
mod wilson;

pub use wilson::{Z_95, wilson};
