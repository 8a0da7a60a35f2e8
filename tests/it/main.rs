//! Integration tests, in one binary so that they link once.

mod verifiers;
mod sandbox_faults;
mod sandbox_hardening;
mod sandbox_images;
mod sandbox_postgres;
mod sandbox_runs;
mod sandbox_support;
