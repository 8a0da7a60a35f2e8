//! Use cases: who may do what, submitting, redaction and settings.

mod context;
mod courier;
mod coverage;
mod error;
mod paging;
mod principals;
mod redact;
mod register;
mod reviews;
pub mod settings;
mod submit;
mod tasks;
mod trials;
mod waiting;
mod webhooks;
mod weekly;
pub mod wire;

pub use context::{App, Caller};
pub use error::{Error, Fault, Result};
