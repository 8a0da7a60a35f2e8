//! All SQL: the ledger, blobs and the job queue.

mod blobs;
mod connect;
mod jobs;
mod ledger;
mod principals;
mod reads;
mod seals;
mod signals;
mod tasks;
mod trials;
mod verdicts;

pub use connect::{Installation, Result, Store, is_outage};
pub use jobs::{Capacity, Demand, JobKind, Lease};
pub use principals::{Principal, Token};
pub use reads::{HiddenRead, Material};
pub use seals::{Seal, SealResult};
pub use signals::Signals;
pub use tasks::{NewVersion, Revocation, TaskVersion};
pub use trials::{Admission, Allowance, Trial, TrialFile, TrialQuery, TrialStatus};
pub use verdicts::{Grade, StoredResults, Verdict};
