//! Containers: one trait, and the engines behind it.

mod archive;
mod backend;
mod bytecode;
mod docker;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod package;
mod pool;
mod protocol;
mod registry;
mod runtime;

pub use backend::{BaseImage, Engine, Progress, Ready, Recipe, Sandbox, SandboxError};
pub use docker::{BuiltImage, Docker, PrivatePostgres, engine_address};
#[cfg(feature = "kubernetes")]
pub use kubernetes::{Cluster, Kubernetes};
pub use package::runner_version;
pub use pool::{Pool, PoolConfig};
pub use registry::{Located, Registry};
pub use runtime::Runtime;
