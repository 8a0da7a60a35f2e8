//! zip files.

use std::io::{Read, Seek, SeekFrom};

use zip::{ZipArchive, result::ZipError, unstable::read::ZipIterable};

use super::{
    ArchiveError::{self, Invalid},
    collector::{Collector, special_file},
};
use crate::domain::{FileKind, text::clip};

const TYPE_BITS: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const REGULAR: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

impl From<ZipError> for ArchiveError {
    fn from(error: ZipError) -> Self {
        Invalid(format!("it is cut short, corrupt or of an unsupported kind ({})", clip(&error.to_string(), 200)))
    }
}

pub fn unpack(mut source: impl Read + Seek, collector: &mut Collector) -> Result<(), ArchiveError> {
    let mut stored_left = source.seek(SeekFrom::End(0))?;
    // Opening an archive loads its whole directory, so the entries are counted first.
    collector.count_entries(ZipIterable::try_new(&mut source, Default::default())?.len() as u64)?;
    let mut archive = ZipArchive::new(source)?;
    // A zip cut short can end in another zip that it stored, whose directory would be taken for its own.
    if archive.offset() != 0 {
        return Err(Invalid("it is cut short, or its directory does not describe the whole file".into()));
    }
    collector.has_room(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        stored_left = stored_left
            .checked_sub(entry.compressed_size())
            .ok_or_else(|| Invalid("its entries overlap or run past its end".into()))?;
        // Many tools write UTF-8 names without setting the flag that says so.
        let name = match std::str::from_utf8(entry.name_raw()) {
            Ok(name) => name.replace('\\', "/"),
            Err(_) => entry.name()?.replace('\\', "/"),
        };
        if matches!(name.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) {
            return Err(Invalid(format!("the path {:?} is absolute", clip(&name, 200))));
        }
        let mode = entry.unix_mode().unwrap_or(0);
        let kind = match if name.ends_with('/') { FOLDER } else { mode & TYPE_BITS } {
            FOLDER => {
                collector.folder(&name)?;
                continue;
            }
            LINK => FileKind::Link,
            0 | REGULAR if mode & 0o100 != 0 => FileKind::Executable,
            0 | REGULAR => FileKind::Regular,
            _ => return Err(special_file(&name)),
        };
        collector.file(&name, kind, entry.size(), entry)?;
    }
    Ok(())
}
