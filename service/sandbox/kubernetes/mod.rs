//! The Kubernetes backend: one pod for each trial.

mod attach;
mod client;
mod hardening;
mod pod;
mod postmortem;
mod probe;
mod removal;
mod sandbox;
mod startup;

pub use sandbox::{Cluster, Kubernetes};
