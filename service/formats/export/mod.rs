//! An exported ledger: JSON Lines that end with a signature over all of them.

mod check;
mod source;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub use self::{
    check::{Checked, check},
    source::{Lines, Signed},
};
use super::dsse::{Envelope, Payload};
use crate::domain::{
    InstallationId,
    ledger::chain::{Entry, Finding, Link},
};

pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    Header {
        format: u32,
    },
    Entry(Entry),
    /// It comes straight after the entry that it signs.
    Checkpoint(Envelope),
    /// What the server found wrong in its database.
    Finding(Finding),
    Trailer(Envelope),
}

/// Says that the chain recomputed up to `ledger`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub installation: InstallationId,
    pub ledger: Link,
    pub signed_at: DateTime<Utc>,
}

impl Payload for Checkpoint {
    const TYPE: &'static str = "application/vnd.proctor.checkpoint.v1+json";
}

/// Says that these lines are what the server exported. It does not say that they are sound.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trailer {
    pub installation: InstallationId,
    pub exported_at: DateTime<Utc>,
    pub sha256: String,
}

impl Payload for Trailer {
    const TYPE: &'static str = "application/vnd.proctor.export.v1+json";
}

/// The hash of the lines before the trailer, each ended by one line feed.
#[derive(Default)]
pub struct Transcript(Sha256);

impl Transcript {
    pub fn add(&mut self, line: &[u8]) {
        self.0.update(line);
        self.0.update(b"\n");
    }

    pub fn sha256(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }
}
