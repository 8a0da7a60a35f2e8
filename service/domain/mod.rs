//! Manifests, file trees, patches and the pass rule. No I/O.

pub mod address;
pub mod causes;
pub mod change;
mod digest;
mod error;
pub mod experiment;
mod globs;
mod id;
pub mod ledger;
mod role;
pub mod run;
pub mod submission;
pub mod syntax;
pub mod task;
pub mod text;
pub mod time;
mod tree;
pub mod verdict;
mod words;

pub use digest::Digest;
pub use error::InvalidInput;
pub(crate) use error::invalid;
pub use globs::Globs;
pub use id::{
    AnnotationId, AuditId, DeliveryId, InstallationId, JobId, ReplayId, ReviewId, SealId, TokenId, TrialId, WebhookId,
};
pub use role::Role;
pub use tree::{Changes, File, FileKind, Tree, TreeLimit, TreePath, is_test_file, test_place};
pub(crate) use words::words;
