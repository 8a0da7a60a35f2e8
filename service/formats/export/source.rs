//! Telling an export from an envelope, however the file was saved.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use super::{FORMAT, Line};
use crate::{
    domain::text,
    formats::{dsse::Envelope, gzip::Members},
};

/// Far above any entry or envelope. It keeps a wrong file from filling the memory.
const MAX_BYTES: u64 = 128 << 20;
const NEITHER: &str = "it is neither an exported ledger nor a DSSE envelope";

pub enum Signed {
    Envelope(Envelope),
    Ledger(Lines),
}

impl Signed {
    pub fn read(source: impl Read + 'static) -> io::Result<Self> {
        let mut lines = Lines { source: plain(source)?, number: 0, ahead: None };
        let mut first = lines.next_line()?.ok_or_else(|| io::Error::other("it is empty"))?;
        match serde_json::from_slice(&first) {
            Ok(Line::Header { format }) if format > FORMAT => Err(io::Error::other(format!(
                "it has format {format}, which is newer than this binary: upgrade proctor"
            ))),
            Ok(_) => Ok(Self::Ledger(Lines { ahead: Some(first), ..lines })),
            Err(_) => {
                lines.source.take(MAX_BYTES).read_to_end(&mut first)?;
                serde_json::from_slice(&first).map(Self::Envelope).map_err(|_| io::Error::other(NEITHER))
            }
        }
    }
}

/// The text as UTF-8, with no compression and no byte order mark.
fn plain(source: impl Read + 'static) -> io::Result<Box<dyn BufRead>> {
    let (mut start, mut rest) = peek(Box::new(BufReader::new(source)))?;
    if start.starts_with(&[0x1f, 0x8b]) {
        (start, rest) = peek(Box::new(BufReader::new(Members::new(Cursor::new(start).chain(rest)))))?;
    }
    Ok(match start[..] {
        [0xef, 0xbb, 0xbf] => rest,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            if rest.take(8 * MAX_BYTES).read_to_end(&mut start)? as u64 == 8 * MAX_BYTES {
                return Err(io::Error::other("it is over 1 GiB of UTF-16; save it as UTF-8"));
            }
            Box::new(Cursor::new(text::decode(&start).map_err(io::Error::other)?))
        }
        _ => Box::new(Cursor::new(start).chain(rest)),
    })
}

fn peek(mut source: Box<dyn BufRead>) -> io::Result<(Vec<u8>, Box<dyn BufRead>)> {
    let mut start = Vec::new();
    source.by_ref().take(3).read_to_end(&mut start)?;
    Ok((start, source))
}

/// The lines that are not blank, without their endings.
pub struct Lines {
    source: Box<dyn BufRead>,
    /// Of the line read last, from 1.
    pub(super) number: u64,
    ahead: Option<Vec<u8>>,
}

impl Lines {
    pub(super) fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.ahead.is_none() {
            let mut line = Vec::new();
            self.number += 1;
            match self.source.by_ref().take(MAX_BYTES).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                MAX_BYTES => return Err(io::Error::other("a line is longer than 128 MiB")),
                _ => self.ahead = Some(line.trim_ascii().to_vec()).filter(|line| !line.is_empty()),
            }
        }
        Ok(self.ahead.take())
    }
}
