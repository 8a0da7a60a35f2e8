//! A backup: a tar archive under Zstandard, which begins with a manifest and ends with checksums.
//!
//! A tar entry states its size first, so data of unknown length goes in as a folder of numbered parts.

mod reader;
mod writer;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use self::{
    reader::{Reader, Unreadable},
    writer::Writer,
};
use crate::domain::{Digest, InstallationId, ledger::chain::Link};

pub const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";
const CHECKSUMS: &str = "SHA256SUMS";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub proctor_version: String,
    #[serde(flatten)]
    pub database: Contents,
    /// The ids in each image archive.
    pub image_archives: Vec<Vec<String>>,
}

/// A database at one instant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub schema_version: i64,
    pub installation: InstallationId,
    pub taken_at: DateTime<Utc>,
    pub ledger: Link,
    pub tables: Vec<Table>,
    pub sequences: BTreeMap<String, i64>,
    /// The ids of the images that task versions were sealed on.
    pub images: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
}

/// Data in parts, by its place in the manifest's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Section {
    Table(usize),
    Images(usize),
}

impl Section {
    fn part(self, number: u64) -> String {
        match self {
            Self::Table(place) => format!("tables/{place}/{number:08}"),
            Self::Images(place) => format!("images/{place}/{number:08}"),
        }
    }
}

fn file_entry(path: &str) -> String {
    format!("files/{path}")
}

/// A line as `sha256sum` writes it.
fn checksum(name: &str, content: &[u8]) -> String {
    format!("{}  {name}\n", Digest::of(content))
}
