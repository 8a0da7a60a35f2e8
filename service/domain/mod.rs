//! Manifests, file trees, patches and the pass rule. No I/O.

pub mod address;
pub mod assignment;
pub mod audit;
pub mod causes;
pub mod chain;
pub mod count;
pub mod digest;
pub mod experiment;
pub mod gate;
pub mod globs;
pub mod logged_ids;
pub mod manifest;
pub mod manifest_sections;
pub mod pass_rule;
pub mod patch;
pub mod proof;
pub mod provenance;
pub mod record;
pub mod record_values;
pub mod replay;
pub mod results;
pub mod role;
pub mod run;
pub mod scope;
pub mod submission;
pub mod syntax;
pub mod task;
pub mod text;
pub mod time;
pub mod tree;
pub mod verdict;
pub mod webhook;
pub mod week;
mod words;

pub(crate) use words::words;
