//! An experiment's plots. Across is in percentages and down is in pixels, so their text never shrinks.

mod costs;
mod figures;
mod intervals;
mod pairs;

pub use figures::Figures;
