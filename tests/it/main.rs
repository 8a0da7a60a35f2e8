//! Integration tests, in one binary so that they link once.

mod access;
mod api;
mod architecture;
mod checks;
mod cli;
mod coverage;
mod experiments;
mod faults;
mod gates;
mod harness;
mod importers;
mod ledger;
mod ops;
mod sandbox;
mod sql;
mod submission;
mod tasks;
mod trials;
mod verifier;
mod web;
mod webhooks;
