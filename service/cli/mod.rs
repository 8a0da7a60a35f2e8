//! The `proctor` command. Each subcommand has a file with its `Args` and its `run`, and a line in `commands`.

mod analyze;
mod client;
mod commands;
mod completions;
mod context;
mod coverage;
mod deliverable;
mod demo;
mod doctor;
mod engine;
mod examples;
mod exit;
mod experiment;
mod export;
mod gate;
mod generate;
mod import;
mod input;
mod logging;
mod migrate;
mod output;
mod power;
mod progress;
mod report;
mod sealing;
pub mod serve;
mod stopping;
mod submit;
mod task;
mod token;
mod trial;
mod verify;
mod webhook;
mod worker;

pub use commands::main;
