//! Statistics. No I/O.

mod pass_at_k;

pub use pass_at_k::pass_at_k;
