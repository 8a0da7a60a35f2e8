//! Integration tests, in one binary so that they link once.

mod access;
mod archives;
mod cli;
mod coverage;
mod docs;
mod harness;
mod limits;
mod outages;
mod patch_trials;
mod patches;
mod patches_against_git;
mod sandbox_faults;
mod sandbox_hardening;
mod sandbox_images;
mod sandbox_postgres;
mod sandbox_runs;
mod sandbox_support;
mod sealing;
mod secrecy;
mod trials;
mod verdicts;
mod verifiers;
mod webhooks;
mod weekly;
mod weekly_support;
