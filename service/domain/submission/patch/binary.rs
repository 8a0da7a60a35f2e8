//! `GIT binary patch` blocks: zlib data in base 85 that holds a whole file or a delta.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::section::bare;
use crate::domain::error::InvalidInput;

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const CORRUPT: &str = "its binary content is cut short or corrupt";

/// The file that `lines` make of `old`, if it is of at most `room` bytes.
pub fn apply(old: &[u8], lines: &[&[u8]], room: usize) -> Result<Vec<u8>, InvalidInput> {
    let fits = |size: usize| if size <= room { Ok(size) } else { Err("its binary content is too large") };
    let (header, data) = lines.split_first().ok_or(CORRUPT)?;
    let (method, size) = std::str::from_utf8(bare(header)).ok().and_then(|line| line.split_once(' ')).ok_or(CORRUPT)?;
    let size = fits(size.parse().map_err(|_| CORRUPT)?)?;
    let mut packed = Vec::new();
    data.iter().try_for_each(|line| decode_line(bare(line), &mut packed)).ok_or(CORRUPT)?;
    let mut unpacked = Vec::new();
    if ZlibDecoder::new(&packed[..]).take(size as u64 + 1).read_to_end(&mut unpacked).ok() != Some(size) {
        return Err(CORRUPT.into());
    }
    match method {
        "literal" => Ok(unpacked),
        "delta" => {
            let mut delta = &unpacked[..];
            if varint(&mut delta).ok_or(CORRUPT)? != old.len() {
                return Err("its binary delta was made for other content".into());
            }
            let size = fits(varint(&mut delta).ok_or(CORRUPT)?)?;
            Ok(run_delta(old, delta, size).ok_or(CORRUPT)?)
        }
        _ => Err(CORRUPT.into()),
    }
}

/// A line is a letter for its length, then five digits for every four bytes.
fn decode_line(line: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (letter, digits) = line.split_first()?;
    let length = DIGITS[10..62].iter().position(|known| known == letter)? + 1;
    if digits.len() != length.div_ceil(4) * 5 {
        return None;
    }
    let end = out.len() + length;
    for group in digits.chunks(5) {
        let add =
            |sum: u32, digit| sum.checked_mul(85)?.checked_add(DIGITS.iter().position(|known| known == digit)? as u32);
        out.extend(group.iter().try_fold(0, add)?.to_be_bytes());
    }
    out.truncate(end);
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(8).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |sum, byte| (sum << 7) | usize::from(byte & 0x7f)))
}

/// Each step of a delta copies a range of the old file, or inserts the bytes that follow it.
fn run_delta(old: &[u8], mut delta: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut new = Vec::new();
    while let Some(&step) = delta.split_off_first() {
        let piece = match step {
            0 => return None,
            1..0x80 => delta.split_off(..usize::from(step))?,
            _ => {
                // The low bits say which bytes of the offset and of the length are present.
                let mut bytes = [0; 8];
                for bit in (0..7).filter(|bit| step & (1 << bit) != 0) {
                    bytes[bit] = *delta.split_off_first()?;
                }
                let both = u64::from_le_bytes(bytes);
                let length = Some((both >> 32) as usize).filter(|&length| length > 0).unwrap_or(0x10000);
                old.get(both as u32 as usize..)?.get(..length)?
            }
        };
        if new.len() + piece.len() > size {
            return None;
        }
        new.extend_from_slice(piece);
    }
    (new.len() == size).then_some(new)
}
