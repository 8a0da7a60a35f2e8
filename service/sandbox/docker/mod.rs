//! The Docker backend.

mod bench;
mod build;
mod builtin;
mod cache;
mod checkout;
mod client;
mod container;
mod derive;
mod foreign;
mod hardening;
mod host;
mod image;
mod network;
mod postgres;
mod postmortem;
mod removal;
mod sandbox;
mod sharing;
mod transfer;

pub use cache::BuiltImage;
pub use host::engine_address;
pub use postgres::PrivatePostgres;
pub use sandbox::Docker;
#[cfg(feature = "kubernetes")]
pub(super) use {
    build::Tail,
    removal::{ATTEMPT, DEADLINE, INSTALLATION},
};
