//! The `proctor` command. Each command has a file or a folder with its arguments and its `run`, and a line in `commands`.

mod client;
mod commands;
mod completions;
mod context;
mod coverage;
mod demo;
mod experiment;
mod import;
mod ledger;
mod ops;
mod repo;
mod run;
mod submit;
mod task;
mod terminal;
mod token;
mod trial;
mod webhook;

pub use commands::main;
