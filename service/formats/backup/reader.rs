//! Reading a backup in order. The caller asks for entries by name, so a name in the file never becomes a path.

use std::io::{self, BufRead, BufReader, Read};

use serde_json::Value;

use super::{CHECKSUMS, FORMAT, MANIFEST, Manifest, Section, checksum, file_entry};
use crate::formats::gzip::Members;

const BLOCK: u64 = 512;
/// Far above any entry. It keeps a wrong file from filling the memory.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not a Proctor backup, or its start is damaged")]
    Foreign,
    #[error("it has format {0}, which is newer than this binary: upgrade proctor")]
    Newer(u64),
    #[error("it is cut short")]
    Cut,
    #[error("it is damaged: {0}")]
    Damaged(String),
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Cut } else { Self::Damaged(error.to_string()) }
    }
}

/// What it gives is sound only once [`Reader::finish`] has passed.
pub struct Reader {
    source: Box<dyn BufRead>,
    /// The name and size of the entry whose content comes next.
    ahead: (String, u64),
    checksums: String,
    parts: u64,
}

impl Reader {
    pub fn open(source: impl Read + 'static) -> Result<(Manifest, Self), Unreadable> {
        let mut source: Box<dyn BufRead> = Box::new(BufReader::new(source));
        if source.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            source = Box::new(BufReader::new(Members::new(source)));
        }
        let is_compressed = source.fill_buf()?.starts_with(&[0x28, 0xb5, 0x2f, 0xfd]);
        if is_compressed {
            source = Box::new(BufReader::new(zstd::Decoder::with_buffer(source)?));
        }
        let ahead = header(&mut source).map_err(|cause| if is_compressed { cause } else { Unreadable::Foreign })?;
        let mut reader = Self { source, ahead, checksums: String::new(), parts: 0 };
        let malformed = |error| Unreadable::Damaged(format!("{MANIFEST}: {error}"));
        let manifest = reader.entry(MANIFEST)?.ok_or(Unreadable::Foreign)?;
        let manifest: Value = serde_json::from_slice(&manifest).map_err(malformed)?;
        match manifest["format"].as_u64() {
            Some(format) if format > u64::from(FORMAT) => Err(Unreadable::Newer(format)),
            _ => Ok((serde_json::from_value(manifest).map_err(malformed)?, reader)),
        }
    }

    /// A file of the data folder, if it comes next.
    pub fn file(&mut self, path: &str) -> Result<Option<Vec<u8>>, Unreadable> {
        self.entry(&file_entry(path))
    }

    /// The section's next part, until it has no more.
    pub fn part(&mut self, section: Section) -> Result<Option<Vec<u8>>, Unreadable> {
        let name = section.part(self.parts);
        let part = self.entry(&name)?;
        if part.is_none() && self.parts == 0 {
            return Err(self.unexpected(&name));
        }
        self.parts = if part.is_some() { self.parts + 1 } else { 0 };
        Ok(part)
    }

    pub fn skip(&mut self, section: Section) -> Result<(), Unreadable> {
        while self.part(section)?.is_some() {}
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Unreadable> {
        if self.ahead.0 != CHECKSUMS {
            return Err(self.unexpected(CHECKSUMS));
        }
        let stated = self.content()?;
        if stated != self.checksums.as_bytes() {
            let stated = String::from_utf8_lossy(&stated);
            let differing = self.checksums.lines().zip(stated.lines()).find(|(found, stated)| found != stated);
            let name = differing.and_then(|(found, _)| found.rsplit(' ').next()).unwrap_or("the list of entries");
            return Err(Unreadable::Damaged(format!("{name} does not match its checksum")));
        }
        // The compression's own checksum comes last of all.
        io::copy(&mut self.source, &mut io::sink())?;
        Ok(())
    }

    fn entry(&mut self, name: &str) -> Result<Option<Vec<u8>>, Unreadable> {
        if self.ahead.0 != name {
            return Ok(None);
        }
        let content = self.content()?;
        self.checksums.push_str(&checksum(name, &content));
        self.ahead = header(&mut self.source)?;
        Ok(Some(content))
    }

    fn content(&mut self) -> io::Result<Vec<u8>> {
        let mut content = vec![0; self.ahead.1.next_multiple_of(BLOCK) as usize];
        self.source.read_exact(&mut content)?;
        content.truncate(self.ahead.1 as usize);
        Ok(content)
    }

    fn unexpected(&self, expected: &str) -> Unreadable {
        Unreadable::Damaged(format!("it holds {:?} where {expected} belongs", self.ahead.0))
    }
}

fn header(source: &mut impl Read) -> Result<(String, u64), Unreadable> {
    let mut header = tar::Header::new_old();
    source.read_exact(header.as_mut_bytes())?;
    let size = header.entry_size().ok().filter(|size| *size <= MAX_BYTES);
    let size = size.ok_or_else(|| Unreadable::Damaged("an entry is missing, or has no valid size".to_owned()))?;
    Ok((String::from_utf8_lossy(&header.path_bytes()).into_owned(), size))
}
