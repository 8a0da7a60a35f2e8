//! The ledger's hash chain.

use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;

/// A place in the chain. Its hash covers every entry up to there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Link {
    pub seq: i64,
    pub hash: String,
}

impl Link {
    /// What comes before the first entry.
    pub fn origin() -> Self {
        Self { seq: 0, hash: "0".repeat(64) }
    }
}

/// One fact, with each field as the hash covers it.
#[derive(Clone, Debug, Serialize, Deserialize, sqlx::FromRow)]
pub struct Entry {
    pub seq: i64,
    pub recorded_at: String,
    pub kind: String,
    pub schema_version: i32,
    pub body: String,
    pub hash: String,
}

impl Entry {
    pub fn link(&self) -> Link {
        Link { seq: self.seq, hash: self.hash.clone() }
    }

    /// Refuses an entry that is not the one after `before`, or whose hash does not recompute.
    pub fn follows(&self, before: &Link) -> Result<(), Finding> {
        let Self { seq, recorded_at, kind, schema_version, body, hash } = self;
        if *seq <= before.seq {
            return Err(Finding::in_ledger(*seq, "seq", format!("it is out of order, after entry {}", before.seq)));
        }
        if seq - 1 > before.seq {
            return Err(Finding::missing(before.seq + 1, seq - 1));
        }
        let covered = format!("{}\n{seq}\n{recorded_at}\n{kind}\n{schema_version}\n{body}", before.hash);
        if Digest::of(covered).to_string() != *hash {
            return Err(Finding::in_ledger(*seq, "hash", "the entry was edited: its hash does not recompute"));
        }
        Ok(())
    }
}

/// Something that is not as it was recorded, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Absent when the fault is in a file.
    pub table: Option<String>,
    pub seq: Option<i64>,
    pub fields: Vec<String>,
    pub problem: String,
}

impl Finding {
    pub fn in_file(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), ..Self::default() }
    }

    pub fn in_table(table: &str, seq: Option<i64>, problem: impl Into<String>) -> Self {
        Self { table: Some(table.to_owned()), seq, ..Self::in_file(problem) }
    }

    pub fn in_ledger(seq: i64, field: &str, problem: impl Into<String>) -> Self {
        Self { fields: vec![field.to_owned()], ..Self::in_table("ledger", Some(seq), problem) }
    }

    pub fn missing(first: i64, last: i64) -> Self {
        let which = if first == last { "the entry is".to_owned() } else { format!("entries {first} to {last} are") };
        Self::in_table("ledger", Some(first), format!("{which} missing"))
    }

    /// The chain recomputes, but not to a hash that was signed.
    pub fn rewritten(sound_through: i64, signed: i64) -> Self {
        let first = sound_through.saturating_add(1).min(signed);
        let problem = format!("it is not the hash that was signed: one of entries {first} to {signed} was rewritten");
        Self::in_ledger(signed, "hash", problem)
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let table = self.table.iter().map(|table| format!("table {table}"));
        let seq = self.seq.map(|seq| format!("seq {seq}"));
        let place: Vec<_> = table.chain(seq).chain(self.fields.iter().map(|field| format!("field {field}"))).collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.problem)
    }
}
