//! Runs the real `proctor` binary against a real PostgreSQL and a real container engine.
//!
//! A test starts a [`Server`], seals a [`TaskFolder`], and sends each [`Submission`] as one of the roles.

mod browser;
mod cases;
mod client;
mod compose;
mod docker;
mod engine_proxy;
pub mod fixtures;
mod fragile_postgres;
mod markdown;
mod packing;
mod postgres;
mod raw;
mod server;
mod submission;
mod task_folder;
mod verifying;
mod visitor;
mod waiting;
mod worker;

pub use browser::Browser;
pub use cases::{Case, outcome};
pub use client::{Client, Reply};
pub use compose::Compose;
pub use docker::{docker, python_image, small_image};
pub use engine_proxy::EngineProxy;
pub use fragile_postgres::FragilePostgres;
pub use markdown::run_examples;
pub use packing::{tar_gz, untar, zip};
pub use postgres::Database;
pub use raw::Raw;
pub use server::Server;
pub use submission::{Submission, aborted, answer, archive, completion, files, patch};
pub use task_folder::TaskFolder;
pub use visitor::Visitor;
pub use waiting::eventually;
pub use worker::Worker;
