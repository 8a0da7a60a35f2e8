//! What a pool's folder says of itself: `pool.json`, and the progress that a later run resumes from.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Options, PoolError,
    vetting::{Flaw, Outcome, Outcomes},
};
use crate::domain::{Digest, InvalidInput, invalid, text};

const RECORD: &str = "pool.json";

#[derive(Serialize, Deserialize)]
pub struct PoolRecord {
    pub project: String,
    pub base: String,
    #[serde(flatten)]
    pub options: Options,
    pub candidates: usize,
    pub tried: usize,
    pub dropped: BTreeMap<Flaw, usize>,
    pub modules: BTreeMap<String, usize>,
    pub notes: Vec<String>,
    pub tasks: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub folder: String,
    pub module: String,
    pub line: u32,
    pub function: Option<String>,
    pub operator: String,
    pub fingerprint: Digest,
    pub required: usize,
    pub failing: usize,
    pub failing_files: BTreeSet<String>,
}

/// The ids of a pool's tasks that an earlier pool has in some form.
#[derive(Serialize)]
pub struct Overlap {
    pub same_bug: Vec<String>,
    pub same_line: Vec<String>,
}

impl PoolRecord {
    /// Reads a pool's folder, or its `pool.json`.
    pub fn read(place: &Path) -> Result<Self, InvalidInput> {
        let file = if place.is_dir() { place.join(RECORD) } else { place.to_owned() };
        let text = fs::read(&file).map_err(InvalidInput::new).and_then(|bytes| text::decode(&bytes));
        let record = text.and_then(|text| serde_json::from_str(&text).map_err(InvalidInput::new));
        record.map_err(|cause| invalid!("{} is not the record of a pool: {cause}", file.display()))
    }

    pub(super) fn write(&self, out: &Path) -> Result<()> {
        replace(&out.join(RECORD), serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn overlap(&self, earlier: &Self) -> Overlap {
        let shared = |same: fn(&Entry, &Entry) -> bool| -> Vec<String> {
            let tasks = self.tasks.iter().filter(|task| earlier.tasks.iter().any(|other| same(task, other)));
            tasks.map(|task| task.id.clone()).collect()
        };
        Overlap {
            same_bug: shared(|one, other| one.fingerprint == other.fingerprint),
            same_line: shared(|one, other| (&one.module, one.line) == (&other.module, other.line)),
        }
    }
}

/// Holds the pool's folder against a second run for as long as it lives.
pub struct Journal {
    folder: PathBuf,
    outcomes: fs::File,
}

impl Journal {
    const OPTIONS: &str = "options.json";
    const OUTCOMES: &str = "outcomes.jsonl";

    /// `digest` stands for the project and the options. Only a run with the same may add to a pool.
    pub fn open(out: &Path, digest: Digest) -> Result<Self, PoolError> {
        let (folder, shown) = (out.join(".progress"), out.display());
        if !folder.is_dir() && fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(format!("{shown} is not empty, and is not a pool; choose another --out").into());
        }
        let file = fs::create_dir_all(&folder)
            .and_then(|()| fs::OpenOptions::new().create(true).append(true).open(folder.join(Self::OUTCOMES)));
        let outcomes = file.map_err(|error| format!("cannot write to {shown}: {error}"))?;
        outcomes.try_lock().map_err(|error| format!("another run is writing to {shown}: {error}"))?;
        let journal = Self { folder, outcomes };
        if journal.load(Self::OPTIONS) != Some(digest) {
            if !journal.outcomes().is_empty() || out.join(RECORD).exists() {
                return Err(
                    format!("{shown} holds a pool from other sources, options or seed; choose another --out").into()
                );
            }
            fs::remove_file(journal.folder.join(SURVEY)).ok();
            journal.save(Self::OPTIONS, &digest)?;
        }
        Ok(journal)
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        replace(&self.folder.join(name), serde_json::to_string(value)?)
    }

    /// A line that a crash cut short is passed over, and its mutant is tried again.
    pub fn outcomes(&self) -> Outcomes {
        let lines = fs::read(self.folder.join(Self::OUTCOMES)).unwrap_or_default();
        lines
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<(Digest, Outcome)>(line).ok())
            .collect()
    }

    pub fn add(&self, fingerprint: Digest, outcome: &Outcome) -> Result<()> {
        let line = format!("\n{}", serde_json::to_string(&(fingerprint, outcome))?);
        (&self.outcomes)
            .write_all(line.as_bytes())
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Leaves only these outcomes, in this order, so that two finished pools are the same to the byte.
    pub fn settle(self, outcomes: &[(Digest, &Outcome)]) -> Result<()> {
        let lines: Result<Vec<_>, _> = outcomes.iter().map(serde_json::to_string).collect();
        replace(&self.folder.join(Self::OUTCOMES), lines?.join("\n"))
    }
}

pub const SURVEY: &str = "survey.json";

fn replace(file: &Path, text: String) -> Result<()> {
    let draft = file.with_extension("draft");
    fs::write(&draft, text)
        .and_then(|()| fs::rename(&draft, file))
        .with_context(|| format!("cannot write {}", file.display()))
}
