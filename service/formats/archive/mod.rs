//! tar.gz, tar and zip archives, to and from trees in memory.

mod collector;
mod tarball;
#[cfg(test)]
mod tests;
mod zipfile;

use std::io::{self, Cursor, Read, Seek};

use self::collector::{Collector, with_environments};
use crate::domain::{
    Tree, TreeLimit,
    submission::{Environments, Unpacked},
    text::clip,
};

pub(super) use collector::is_litter;
pub use tarball::write;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ArchiveError {
    #[error("the archive is too large: {0}")]
    TooLarge(String),
    #[error("the archive is invalid: {0}")]
    Invalid(String),
}

impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        let corrupt = |error: io::Error| format!("it is cut short or corrupt ({})", clip(&error.to_string(), 200));
        error.downcast().unwrap_or_else(|error| Self::Invalid(corrupt(error)))
    }
}

/// Reads a tar.gz, tar or zip archive, whichever its first bytes say it is.
pub fn read(bytes: &[u8], limit: TreeLimit) -> Result<Tree, ArchiveError> {
    read_from(Cursor::new(bytes), limit)
}

/// Like [`read`], from the start of `source`.
///
/// The archive is unpacked twice. The first pass only measures, so one past the limit is refused in little memory.
pub fn read_from(mut source: impl Read + Seek, limit: TreeLimit) -> Result<Tree, ArchiveError> {
    measure_then_keep(&mut source, || Collector::measuring(limit)).map(|unpacked| unpacked.tree)
}

/// Like [`read`], for an agent's working tree: names that are not UTF-8 are left out, and so are virtual environments
/// where they would take it past the limit.
pub fn read_submitted(bytes: &[u8], limit: TreeLimit) -> Result<Unpacked, ArchiveError> {
    let source = &mut Cursor::new(bytes);
    let too_large = match measure_then_keep(source, || Collector::submitted(limit, Environments::default())) {
        Err(error @ ArchiveError::TooLarge(_)) => error,
        result => return result,
    };
    // The file that marks an environment may come after all its others, so finding them takes a pass of its own.
    let mut survey = Collector::submitted(with_environments(limit), Environments::default());
    if unpack(source, &mut survey).is_err() || survey.environments.is_empty() {
        return Err(too_large);
    }
    let unpacked = measure_then_keep(source, || Collector::submitted(limit, survey.environments.clone()))?;
    if unpacked.tree.is_empty() { Err(too_large) } else { Ok(unpacked) }
}

fn measure_then_keep(
    source: &mut (impl Read + Seek),
    measuring: impl Fn() -> Collector,
) -> Result<Unpacked, ArchiveError> {
    unpack(source, &mut measuring())?;
    let mut collector = measuring().keeping();
    unpack(source, &mut collector)?;
    Ok(collector.finish())
}

fn unpack(source: &mut (impl Read + Seek), collector: &mut Collector) -> Result<(), ArchiveError> {
    let mut head = Vec::new();
    source.rewind()?;
    source.take(512).read_to_end(&mut head)?;
    source.rewind()?;
    let source = io::BufReader::new(source);
    match head[..] {
        [0x1f, 0x8b, ..] => tarball::unpack(super::gzip::Members::new(source), collector),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => zipfile::unpack(source, collector),
        _ if tarball::opens_with(&head) => tarball::unpack(source, collector),
        _ => Err(ArchiveError::Invalid("it is not a tar.gz, tar or zip file".into())),
    }
}
