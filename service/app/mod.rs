//! Use cases: who may do what, submitting, redaction and settings.

mod access;
pub mod allocator;
mod context;
mod coverage;
mod error;
mod experiments;
mod gates;
pub mod json_limits;
pub(crate) mod ledger;
pub mod ops;
mod paging;
mod redact;
mod repos;
mod runs;
mod tasks;
mod trials;
mod waiting;
mod webhooks;
pub mod wire;

pub use context::{App, Caller};
pub use error::{Error, Fault, Result, no_room};
pub use ledger::signer::Signer;
pub use ops::share::Share;
pub use trials::batches::{Batch, UnreadTrial};
pub use trials::submitted::Submitted;
