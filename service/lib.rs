//! Proctor grades an agent's work with tests the agent cannot see, and records the verdicts.
//!
//! Modules are listed from the edge to the core, and each imports only from those below it.

pub mod api;
pub mod cli;
pub mod web;

pub mod app;

pub mod worker;

pub mod generate;
pub mod report;

pub mod execution;

pub mod store;

pub mod sandbox;

pub mod verifier;

pub mod formats;

pub mod domain;
pub mod http_client;
pub mod stats;
