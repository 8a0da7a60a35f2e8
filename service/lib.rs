//! Proctor grades an agent's work with tests the agent cannot see, and records the verdicts.
//!
//! Modules are listed from the edge to the core, and each imports only from those below it. A test holds that order.

pub mod cli;

mod web;

mod api;

mod app;

pub mod worker;

mod generate;

pub mod importers;

pub mod report;

pub mod execution;

pub mod store;

pub mod images;

pub mod sandbox;

pub mod verifier;

pub mod formats;

pub mod http_client;

pub mod domain;

pub mod stats;
