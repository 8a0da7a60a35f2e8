//! The words, files and folders that the user names.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::Path,
    str::FromStr,
};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{exit::refusal, output::note};
use crate::{
    domain::{InvalidInput, Tree, TreeLimit, text},
    formats::{
        folder,
        records::{self, Row},
    },
};

pub const LIMIT: TreeLimit = TreeLimit::LOCAL;

/// A file's bytes; `-` is standard input.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(LIMIT.bytes + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LIMIT.bytes { Err(io::Error::other("it is larger than 4 GiB")) } else { Ok(bytes) }
    };
    read().map_err(|error| refusal(format!("cannot read {}: {error}", path.display())))
}

pub fn text(path: &Path) -> Result<String> {
    text::decode(&bytes(path)?).map_err(|cause| refusal(format!("{}: {cause}", path.display())))
}

/// The rows of a JSON Lines file or a JSON array. There is at least one.
pub fn rows(path: &Path) -> Result<Vec<Row>> {
    rows_with(path, records::read)
}

/// As `rows`, with another reader.
pub fn rows_with<T>(path: &Path, read: fn(&[u8]) -> Result<Vec<T>, InvalidInput>) -> Result<Vec<T>> {
    let rows = read(&bytes(path)?);
    let rows = rows.and_then(|rows| if rows.is_empty() { Err("it holds no rows".into()) } else { Ok(rows) });
    rows.map_err(|cause| refusal(format!("{}: {cause}", path.display())))
}

/// A project's files without those that git ignores, which are named in a note.
pub fn unignored_folder(dir: &Path) -> Result<Tree> {
    let (files, ignored) = folder::read_unignored(dir, LIMIT).map_err(refusal)?;
    note_ignored(&ignored);
    Ok(files)
}

pub fn note_ignored(ignored: &[String]) {
    if !ignored.is_empty() {
        note(format!("Left out, because git ignores them: {}.", text::some_of(ignored)));
    }
}

/// Refuses a place where writing could replace the user's work.
pub fn require_empty(dir: &Path) -> Result<()> {
    match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(refusal(format!("{} is not empty; name a new folder", dir.display()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(refusal(format!("cannot use {} as a folder: {error}", dir.display()))),
    }
}

/// Parses one of an enum's words, and offers them in help and completions.
pub fn one_of<T>(all: &'static [T], word: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + FromStr<Err = InvalidInput> + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(word)).try_map(|word| word.parse::<T>())
}

pub fn label(given: &str) -> Result<(String, String), InvalidInput> {
    let (name, value) = given.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn labels(given: &[(String, String)]) -> Result<BTreeMap<String, String>> {
    let mut labels = BTreeMap::new();
    match given.iter().find(|(name, value)| labels.insert(name.clone(), value.clone()).is_some()) {
        Some((name, _)) => Err(refusal(format!("the label {name} is given twice"))),
        None => Ok(labels),
    }
}
