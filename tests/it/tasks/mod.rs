//! Sealing, auditing and generating tasks.

pub mod audits;
pub mod generate;
pub mod sealing;
pub mod starter_suites;
