//! A report for people to read. Every figure comes from the report's own JSON.

mod arms;
mod comparisons;
mod outline;
mod tables;

pub use outline::document;
