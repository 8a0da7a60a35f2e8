//! The bodies of requests and replies. They are the public contract: fields are only ever added.

mod audits;
mod batches;
mod common;
mod deliverables;
mod experiments;
mod gates;
mod principals;
mod repos;
mod runs;
mod signing;
mod tasks;
mod trials;
mod webhooks;
mod weekly;

pub use audits::*;
pub use batches::*;
pub use common::*;
pub use deliverables::*;
pub use experiments::*;
pub use gates::*;
pub use principals::*;
pub use repos::*;
pub use runs::*;
pub use signing::*;
pub use tasks::*;
pub use trials::*;
pub use webhooks::*;
pub use weekly::*;
