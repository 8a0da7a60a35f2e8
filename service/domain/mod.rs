//! Manifests, file trees, patches and the pass rule. No I/O.

pub mod digest;
pub mod manifest;
pub mod patch;
pub mod results;
pub mod run;
pub mod text;
pub mod tree;
pub mod verdict;
mod words;

pub(crate) use words::words;
