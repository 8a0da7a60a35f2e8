//! tar streams.

use std::{
    cell::Cell,
    io::{self, BufReader, Read},
};

use flate2::{Compression, write::GzEncoder};
use tar::{Entry, EntryType, Header};

use super::{
    ArchiveError::{self, Invalid, TooLarge},
    collector::{Collector, special_file},
};
use crate::{
    domain::{FileKind, Tree, text::clip},
    formats::gzip::skip_padding,
};

const BLOCK: usize = 512;
/// The most that one entry's headers may take. The tar crate holds long names and pax records whole.
const HEADER_BYTES: u64 = 1 << 20;
/// What headers and padding may take on average, for each file that the limit allows.
const OVERHEAD_PER_FILE: u64 = 8 << 10;

/// Whether `head` is a tar header, or the zeros of an empty archive.
pub fn opens_with(head: &[u8]) -> bool {
    head.len() == BLOCK && (head.iter().all(|&byte| byte == 0) || Header::from_byte_slice(head).cksum().is_ok())
}

/// Stops a stream at a position that its reader moves as it goes.
struct Meter<'a, R> {
    stream: R,
    position: &'a Cell<u64>,
    stop: &'a Cell<u64>,
    ended: bool,
}

impl<R: Read> Read for Meter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position.get() > self.stop.get() {
            return Err(io::Error::other(TooLarge("its headers and padding unpack past the limit".into())));
        }
        let most = buffer.len().min(1 << 16);
        let read = self.stream.read(&mut buffer[..most])?;
        self.position.set(self.position.get() + read as u64);
        self.ended |= read == 0 && most > 0;
        Ok(read)
    }
}

pub fn unpack(stream: impl Read, collector: &mut Collector) -> Result<(), ArchiveError> {
    let overhead = collector.read_limit.files.saturating_mul(OVERHEAD_PER_FILE).saturating_add(4 * HEADER_BYTES);
    let total = collector.read_limit.bytes.saturating_add(overhead);
    let (position, stop) = (Cell::new(0), Cell::new(HEADER_BYTES));
    let mut archive = tar::Archive::new(Meter { stream, position: &position, stop: &stop, ended: false });
    for entry in archive.entries()? {
        let mut entry = entry?;
        collector.count_entries(1)?;
        collector.has_room(entry.size().saturating_sub(HEADER_BYTES))?;
        stop.set(total.min(position.get().saturating_add(entry.size())));
        collect(&mut entry, collector)?;
        io::copy(&mut entry, &mut io::sink())?;
        stop.set(total.min(position.get() + HEADER_BYTES));
    }
    let rest = archive.into_inner();
    if rest.ended {
        return Err(Invalid("it is cut short: the end-of-archive marker is missing".into()));
    }
    // gzip's checksum comes last, so the stream is read to its end.
    stop.set(total);
    if skip_padding(&mut BufReader::new(rest))? {
        return Err(Invalid("there is data after the end-of-archive marker".into()));
    }
    Ok(())
}

fn collect(entry: &mut Entry<impl Read>, collector: &mut Collector) -> Result<(), ArchiveError> {
    let entry_type = entry.header().entry_type();
    if entry_type.is_pax_global_extensions() {
        return Ok(());
    }
    let name = match String::from_utf8(entry.path_bytes().into_owned()) {
        Ok(name) => name,
        Err(odd) => return collector.odd_name(odd.as_bytes(), entry.size()),
    };
    refuse_pax_sparse(entry, &name, collector)?;
    let target = entry.link_name_bytes().unwrap_or_default().into_owned();
    match entry_type {
        EntryType::Directory => collector.folder(&name),
        EntryType::Regular if name.ends_with('/') => collector.folder(&name),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
            let kind = if executable { FileKind::Executable } else { FileKind::Regular };
            collector.file(&name, kind, entry.size(), entry)
        }
        EntryType::Symlink => collector.file(&name, FileKind::Link, target.len() as u64, &target[..]),
        EntryType::Link => collector.hard_link(&name, &utf8(&target)?),
        _ => Err(special_file(&name)),
    }
}

/// The tar crate would hand over such a file's map of holes as if it were the content.
fn refuse_pax_sparse(entry: &mut Entry<impl Read>, name: &str, collector: &Collector) -> Result<(), ArchiveError> {
    let mut sparse = false;
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        sparse |= record.key_bytes().starts_with(b"GNU.sparse.");
        if matches!(record.key(), Ok("GNU.sparse.size" | "GNU.sparse.realsize")) {
            collector.has_room(record.value().ok().and_then(|size| size.parse().ok()).unwrap_or(0))?;
        }
    }
    if sparse {
        return Err(Invalid(format!("{:?} is stored as a pax sparse file; pack it without that", clip(name, 200))));
    }
    Ok(())
}

fn utf8(name: &[u8]) -> Result<String, ArchiveError> {
    String::from_utf8(name.to_vec())
        .map_err(|_| Invalid(format!("the name {:?} is not UTF-8", clip(&String::from_utf8_lossy(name), 200))))
}

/// A tar.gz of `tree`. The same tree always gives the same bytes.
pub fn write(tree: &Tree) -> Vec<u8> {
    pack(tree).expect("writing to memory cannot fail")
}

fn pack(tree: &Tree) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, file) in tree.iter() {
        let (entry_type, mode, content, target) = match file.kind {
            FileKind::Regular => (EntryType::Regular, 0o644, &file.content()[..], &[][..]),
            FileKind::Executable => (EntryType::Regular, 0o755, &file.content()[..], &[][..]),
            FileKind::Link => (EntryType::Symlink, 0o777, &[][..], &file.content()[..]),
        };
        let mut header = header(entry_type, mode, content.len());
        // Names are set as bytes, because the crate's own setters tidy a link's target and can refuse a name.
        let fields = header.as_old_mut();
        for (field, text, long) in [
            (&mut fields.name, path.as_str().as_bytes(), EntryType::GNULongName),
            (&mut fields.linkname, target, EntryType::GNULongLink),
        ] {
            let fits = text.len().min(field.len());
            field[..fits].copy_from_slice(&text[..fits]);
            if fits < text.len() {
                builder.append_data(
                    &mut self::header(long, 0o644, text.len() + 1),
                    "@LongLink",
                    text.chain(&[0][..]),
                )?;
            }
        }
        header.set_cksum();
        builder.append(&header, content)?;
    }
    builder.into_inner()?.finish()
}

fn header(entry_type: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    // 2000-01-01: tools that build wheels and zips refuse files from before 1980.
    header.set_mtime(946_684_800);
    header
}
