//! Parquet tables, as rows of JSON.

use bytes::Bytes;
use parquet::{
    errors::ParquetError,
    file::reader::{FileReader, SerializedFileReader},
};

use super::records::Row;
use crate::domain::{InvalidInput, invalid, text::clip};

pub(super) const MAGIC: &[u8] = b"PAR1";

/// Every row, with its number in place of a line.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Row>, InvalidInput> {
    let rows = || -> Result<Vec<Row>, ParquetError> {
        let table = SerializedFileReader::new(Bytes::copy_from_slice(bytes))?;
        table.get_row_iter(None)?.zip(1..).map(|(row, line)| Ok(Row { line, value: row?.to_json_value() })).collect()
    };
    // The record reader panics on some damage, and on column types that it does not know.
    let rows = std::panic::catch_unwind(rows).map_err(|_| "a column is damaged or of an unknown type".to_owned());
    rows.and_then(|rows| rows.map_err(|error| clip(&error.to_string(), 300)))
        .map_err(|cause| invalid!("it cannot be read as Parquet ({cause}); save it as JSON Lines"))
}
