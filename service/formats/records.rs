//! Files of rows: JSON Lines, one array, one value after another, or Parquet; gzipped or not.

use std::{
    borrow::Cow,
    io::{self, Read},
    ops::Range,
};

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value, value::RawValue};

use super::{gzip::Members, parquet};
use crate::domain::{
    InvalidInput, invalid,
    text::{clip, decode},
};

/// The most that a gzipped file may unpack to.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The line that the row starts on, from 1.
    pub line: usize,
    pub value: Value,
}

#[derive(Debug, Default)]
pub struct Table {
    pub rows: Vec<Row>,
    /// The lines that hold no sound row, with the causes.
    pub bad_lines: Vec<(usize, String)>,
}

impl Table {
    /// The error names the first bad line.
    pub fn whole(self) -> Result<Vec<Row>, InvalidInput> {
        self.bad_lines.first().map_or(Ok(self.rows), |(line, cause)| Err(invalid!("line {line}: {cause}")))
    }
}

impl Row {
    /// The error names the line and the field.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InvalidInput> {
        serde_path_to_error::deserialize(&self.value).map_err(|error| {
            let cause = clip(&error.inner().to_string(), 300);
            match error.path().iter().next() {
                Some(_) => invalid!("line {}, field `{}`: {cause}", self.line, error.path()),
                None => invalid!("line {}: {cause}", self.line),
            }
        })
    }
}

/// Every row of a file, or an error that names the first bad line. A file that is one array gives its elements.
pub fn read(bytes: &[u8]) -> Result<Vec<Row>, InvalidInput> {
    let bytes = unpacked(bytes, MAX_BYTES)?;
    if bytes.starts_with(parquet::MAGIC) { parquet::read(&bytes) } else { json_rows(&text_of(&bytes)?) }
}

/// As `read`, for a file that Python wrote, and with each row's own text. `NaN` and `Infinity` are read as zero.
pub fn read_with_text(bytes: &[u8]) -> Result<Vec<(Row, String)>, InvalidInput> {
    let bytes = unpacked(bytes, MAX_BYTES)?;
    if bytes.starts_with(parquet::MAGIC) {
        return Ok(parquet::read(&bytes)?.into_iter().map(|row| (row.clone(), row.value.to_string())).collect());
    }
    let text = text_of(&bytes)?;
    let rows = placed_rows(&without_non_finite(&text))?;
    Ok(rows.into_iter().map(|(row, place)| (row, text[place].to_owned())).collect())
}

/// The same text, of the same length, with a zero for each number that JSON lacks.
fn without_non_finite(text: &str) -> String {
    let (mut masked, mut in_string, mut is_escaped) = (text.to_owned(), false, false);
    for (at, byte) in text.bytes().enumerate() {
        match (in_string, byte) {
            (true, _) if is_escaped => is_escaped = false,
            (true, b'\\') => is_escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'I') if text[at..].starts_with("Infinity") => masked.replace_range(at..at + 8, "0.000000"),
            (false, b'N') if text[at..].starts_with("NaN") => masked.replace_range(at..at + 3, "0.0"),
            _ => {}
        }
    }
    masked
}

/// As `read`, but the file may also be CSV whose header has one of the `known` columns.
pub fn read_table(bytes: &[u8], max_bytes: u64, known: &[impl AsRef<str>]) -> Result<Table, InvalidInput> {
    let text = text_of(&unpacked(bytes, max_bytes)?)?;
    match text.trim_start().starts_with(['{', '[']) {
        true => Ok(Table { rows: json_rows(&text)?, ..Table::default() }),
        false => super::csv::read(&text, &known.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
    }
}

fn unpacked(bytes: &[u8], max_bytes: u64) -> Result<Cow<'_, [u8]>, InvalidInput> {
    Ok(if bytes.starts_with(&[0x1f, 0x8b]) { gunzip(bytes, max_bytes)?.into() } else { bytes.into() })
}

fn text_of(bytes: &[u8]) -> Result<String, InvalidInput> {
    let text = decode(bytes)?;
    // Files joined with `cat` keep their byte order marks. No JSON string spans lines, so this is outside any.
    Ok(if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n") } else { text })
}

fn json_rows(text: &str) -> Result<Vec<Row>, InvalidInput> {
    Ok(placed_rows(text)?.into_iter().map(|(row, _)| row).collect())
}

fn placed_rows(text: &str) -> Result<Vec<(Row, Range<usize>)>, InvalidInput> {
    let values = Deserializer::from_str(text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
    let mut values = values.map_err(|error| invalid!("it is not valid JSON: {error}"))?;
    if let [only] = values[..]
        && only.get().starts_with('[')
    {
        values = serde_json::from_str(only.get()).map_err(InvalidInput::new)?;
    }
    let (mut line, mut counted) = (1, 0);
    let row = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let value = serde_json::from_str(raw.get()).map_err(|error| invalid!("line {line}: {error} of the row"))?;
        Ok((Row { line, value }, start..start + raw.get().len()))
    };
    values.into_iter().map(row).collect()
}

/// Measures first, so that a file past the limit is refused in little memory.
fn gunzip(bytes: &[u8], max_bytes: u64) -> Result<Vec<u8>, InvalidInput> {
    let corrupt = |error: io::Error| format!("its gzip data is cut short or corrupt ({error})");
    let size = io::copy(&mut Members::new(bytes).take(max_bytes + 1), &mut io::sink()).map_err(corrupt)?;
    if size > max_bytes {
        return Err(invalid!("it unpacks to more than {max_bytes} bytes; split it"));
    }
    let mut unpacked = Vec::with_capacity(size as usize);
    Members::new(bytes).read_to_end(&mut unpacked).map_err(corrupt)?;
    Ok(unpacked)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(bytes, Default::default()).read_to_end(&mut packed).unwrap();
        packed
    }

    #[test]
    fn every_layout_gives_the_same_rows_with_their_own_lines() {
        let utf16 = "\u{feff}{\"n\":1}\r\n{\"n\":2}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, lines) in [
            (b"{\"n\":1}\n{\"n\":2}".to_vec(), [1, 2]),
            ("\u{feff}\r\n{\"n\":1}\r\n \r\n\u{feff}{\"n\":2}\r\n\r\n".into(), [2, 4]),
            (b"\n[\n {\"n\":1},\n\n {\"n\":2}\n]\n".to_vec(), [3, 5]),
            (b"{\n \"n\": 1\n}\n{\n \"n\": 2\n}\n".to_vec(), [1, 4]),
            ([gzip(b"{\"n\":1}\n"), gzip(b"{\"n\":2}\n")].concat(), [1, 2]),
            (utf16, [1, 2]),
        ] {
            let want = [Row { line: lines[0], value: json!({"n": 1}) }, Row { line: lines[1], value: json!({"n": 2}) }];
            assert_eq!(read(&bytes).unwrap(), want);
        }
    }

    #[test]
    fn a_row_from_python_keeps_its_text() {
        let text = r#"{"z": [-Infinity, NaN, 100000000000000000001], "a": "NaN\" Infinity"}"#;
        let (row, kept) = read_with_text(format!("[{{}},\n{text}]").as_bytes()).unwrap().remove(1);
        assert_eq!((row.line, &row.value["a"], kept.as_str()), (2, &json!("NaN\" Infinity"), text));
    }

    #[test]
    fn errors_name_the_line_and_the_field() {
        assert!(read(b"{}\n\n{\"n\": }\n{}").unwrap_err().message().contains("line 3"));
        let error = read(b"\n{\"n\": \"x\"}").unwrap()[0].parse::<BTreeMap<String, u8>>().unwrap_err().to_string();
        assert!(error.starts_with("line 2, field `n`"), "{error}");
    }

    #[test]
    fn gzip_that_is_cut_or_too_large_is_refused() {
        let packed = gzip(b"{}\n{}\n");
        assert!(read(&packed[..packed.len() - 1]).unwrap_err().message().contains("cut short"));
        assert!(gunzip(&packed, 6).is_ok() && gunzip(&packed, 5).unwrap_err().message().contains("more than 5"));
    }
}
