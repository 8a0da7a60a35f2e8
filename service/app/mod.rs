//! Use cases: who may do what, submitting, redaction and settings.

mod attest;
mod batches;
mod cancel;
mod context;
mod courier;
mod coverage;
mod error;
mod export;
mod key_files;
mod metrics;
mod notary;
mod paging;
mod principals;
mod redact;
mod register;
mod replays;
mod retention;
mod reviews;
mod sessions;
pub mod settings;
mod submit;
mod submitted;
mod tasks;
mod traffic;
mod trials;
mod waiting;
mod webhooks;
mod weekly;
pub mod wire;

pub use context::{App, Caller};
pub use error::{Error, Fault, Result};
pub use notary::Notary;
pub use submitted::Submitted;
pub use traffic::Share;
