//! Manifests, file trees, patches and the pass rule. No I/O.

pub mod address;
pub mod causes;
pub mod change;
pub mod digest;
pub mod error;
pub mod experiment;
pub mod globs;
pub mod id;
pub mod ledger;
pub mod role;
pub mod run;
pub mod submission;
pub mod syntax;
pub mod task;
pub mod text;
pub mod time;
pub mod tree;
pub mod verdict;
mod words;

pub(crate) use words::words;
