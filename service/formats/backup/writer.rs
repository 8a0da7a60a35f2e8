//! Writing a backup, with one part in memory at a time.

use std::io::{self, Write};

use super::{CHECKSUMS, MANIFEST, Manifest, Section, checksum, file_entry};

const PART_BYTES: usize = 4 << 20;
const LEVEL: i32 = 1;

pub struct Writer<W: Write> {
    archive: tar::Builder<zstd::Encoder<'static, W>>,
    checksums: String,
    time: u64,
    pending: Vec<u8>,
    parts: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, manifest: &Manifest) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(out, LEVEL)?;
        encoder.include_checksum(true)?;
        let (archive, time) = (tar::Builder::new(encoder), manifest.database.taken_at.timestamp().max(0) as u64);
        let mut writer = Self { archive, checksums: String::new(), time, pending: Vec::new(), parts: 0 };
        writer.entry(MANIFEST, &serde_json::to_vec_pretty(manifest)?)?;
        Ok(writer)
    }

    /// A file of the data folder.
    pub fn file(&mut self, path: &str, content: &[u8]) -> io::Result<()> {
        self.entry(&file_entry(path), content)
    }

    pub fn append(&mut self, section: Section, bytes: &[u8]) -> io::Result<()> {
        for piece in bytes.chunks(PART_BYTES) {
            if self.pending.len() + piece.len() > PART_BYTES {
                self.part(section)?;
            }
            self.pending.extend_from_slice(piece);
        }
        Ok(())
    }

    pub fn end(&mut self, section: Section) -> io::Result<()> {
        self.part(section)?;
        self.parts = 0;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        let checksums = std::mem::take(&mut self.checksums);
        self.entry(CHECKSUMS, checksums.as_bytes())?;
        self.archive.into_inner()?.finish()
    }

    fn part(&mut self, section: Section) -> io::Result<()> {
        let content = std::mem::take(&mut self.pending);
        self.entry(&section.part(self.parts), &content)?;
        self.parts += 1;
        Ok(())
    }

    fn entry(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.time);
        self.checksums.push_str(&checksum(name, content));
        self.archive.append_data(&mut header, name, content)
    }
}
