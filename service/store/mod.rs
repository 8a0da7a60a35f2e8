//! All SQL: the ledger, blobs and the job queue.

mod annotations;
mod blobs;
mod connect;
mod coverage;
mod deliverables;
mod jobs;
mod ledger;
mod moments;
mod principals;
mod reads;
mod seals;
mod selection;
mod signals;
mod tasks;
mod trials;
mod verdicts;
mod webhooks;
mod weekly;

pub use annotations::Annotation;
pub use connect::{Installation, Result, Store, is_outage};
pub use coverage::Standing;
pub use deliverables::{Deliverable, Exclusion, ImportedVerdict, Registration, Review};
pub use jobs::{Capacity, Demand, JobKind, Lease};
pub use moments::{AsOf, Moment};
pub use principals::{Principal, Token};
pub use reads::{HiddenRead, Material};
pub use seals::{Seal, SealResult};
pub use selection::{Grouping, Selection};
pub use signals::Signals;
pub use tasks::{NewVersion, Revocation, TaskVersion};
pub use trials::{Admission, Allowance, Trial, TrialFile, TrialQuery, TrialStatus};
pub use verdicts::{Grade, StoredResults, Verdict};
pub use webhooks::{Delivery, Dispatch, Receipt, Webhook};
pub use weekly::{IssuedReport, TrialCount};
