//! Containers: one trait, and the engines behind it.

mod backend;

pub use backend::{BaseImage, Engine, Progress, Recipe, Sandbox, SandboxError};
