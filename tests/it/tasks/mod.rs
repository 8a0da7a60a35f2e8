//! Sealing, auditing and generating tasks.

pub mod audit_checks;
pub mod audits;
pub mod generate;
pub mod logged_ids;
pub mod mutants;
pub mod sealing;
pub mod starter_suites;
