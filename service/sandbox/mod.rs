//! Containers: one trait, and the engines behind it.

pub(crate) mod archive;
mod backend;
mod bytecode;
mod container;
pub(crate) mod docker;
#[cfg(feature = "kubernetes")]
mod kubernetes;
pub(crate) mod package;
mod pool;
mod protocol;
mod registry;
mod reuse;
pub(crate) mod runtime;

pub use backend::{Engine, Progress, Sandbox, SandboxError};
pub use container::Container;
pub use docker::{Docker, engine_address};
#[cfg(feature = "kubernetes")]
pub use kubernetes::{Cluster, Kubernetes};
pub use package::runner_version;
pub use pool::{Pool, PoolConfig};
pub use registry::{Located, Registry};
pub use runtime::Runtime;
