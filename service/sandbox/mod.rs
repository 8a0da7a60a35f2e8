//! Containers: one trait, and the engines behind it.

mod archive;
mod backend;
mod docker;
mod package;
mod protocol;

pub use backend::{BaseImage, Engine, Progress, Recipe, Sandbox, SandboxError};
pub use docker::{Docker, PrivatePostgres, engine_address};
pub use package::runner_version;
