//! CSV, as spreadsheets write it and safe for them to open.

use serde_json::{Map, Value};

use super::records::{Row, Table};
use crate::domain::{InvalidInput, invalid};

/// How far down a file its header may be, below titles and notes.
const HEADER_WITHIN_ROWS: usize = 20;

/// Writes rows. A cell that a spreadsheet would run as a formula gets a leading apostrophe, unless it is a number.
pub fn write<R: IntoIterator<Item = impl AsRef<str>>>(rows: impl IntoIterator<Item = R>) -> String {
    let inert = |cell: &str| {
        let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
        let runs = cell.starts_with(['\t', '\r'])
            || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        let cell = if runs && !is_number { format!("'{cell}") } else { cell.to_owned() };
        // Some locales split on semicolons, which would start a new cell inside an unquoted one.
        if cell.contains([',', ';', '"', '\t', '\r', '\n']) {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell
        }
    };
    let line = |row: R| row.into_iter().map(|cell| inert(cell.as_ref())).collect::<Vec<_>>().join(",") + "\r\n";
    rows.into_iter().map(line).collect()
}

/// A column's name in the one spelling that readers compare: `Closed At` is `closed_at`.
pub fn column_name(heading: &str) -> String {
    heading
        .to_lowercase()
        .split([' ', '-', '_', '\u{a0}', '\n', '\r'])
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

/// Reads the rows below the header, which is the first row with one of the `known` columns among others.
///
/// Each row is an object of its non-empty cells by heading. The separator may be a comma, semicolon, tab or bar.
pub fn read(text: &str, known: &[&str]) -> Result<Table, InvalidInput> {
    let records = |separator| {
        ::csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records()
    };
    let is_header = |record: &::csv::StringRecord| {
        record.len() > 1 && record.iter().any(|cell| known.contains(&&*column_name(cell)))
    };
    let found = b",;\t|".iter().find_map(|&separator| {
        let mut rest = records(separator);
        Some((rest.by_ref().take(HEADER_WITHIN_ROWS).flatten().find(is_header)?, rest))
    });
    let (header, rest) = found.ok_or_else(|| {
        format!("it has no header row with a `{}` column; if that has another name, give it with `--column`", known[0])
    })?;
    let names: Vec<String> = header.iter().map(column_name).collect();
    if let Some((_, twice)) =
        names.iter().enumerate().find(|(at, name)| !name.is_empty() && names[..*at].contains(name))
    {
        return Err(invalid!("the header names the column `{twice}` twice"));
    }
    let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
    let mut bad_lines = Vec::new();
    'records: for record in rest {
        let record = record.map_err(InvalidInput::new)?;
        // The reader's position is before any blank lines that it skipped.
        let skipped = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[skipped..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].matches(if text.contains('\n') { '\n' } else { '\r' }).count();
        counted = start;
        let mut cells = Map::new();
        for (at, cell) in record.iter().map(str::trim).enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let heading = header.get(at).map(str::trim).filter(|heading| !heading.is_empty());
            let Some(heading) = heading else {
                bad_lines.push((line, format!("cell {} is under no heading", at + 1)));
                continue 'records;
            };
            cells.insert(heading.to_owned(), cell.into());
        }
        if !cells.is_empty() && record != header {
            rows.push(Row { line, value: Value::Object(cells) });
        }
    }
    match text.matches('"').count() % 2 == 1 && rows.last().is_some_and(|last| last.value.to_string().contains("\\n")) {
        true => Err(invalid!("line {line}: a quotation mark is never closed")),
        false => Ok(Table { rows, bad_lines }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_formula_stays_text_and_a_number_stays_a_number() {
        let written = write([["=1+1", " @SUM(A1)", "-2+3", "-2.5", "a;=b", "say \"hi\""]]);
        assert_eq!(written, "'=1+1,' @SUM(A1),'-2+3,-2.5,\"a;=b\",\"say \"\"hi\"\"\"\r\n");
    }

    #[test]
    fn titles_blank_rows_and_semicolons_are_read_past() {
        let rows = read("Work, closed\r\n\r\nKey;Closed At\r\n;\r\n\r\n a ;\"x;y\"\r\n", &["key"]).unwrap().rows;
        assert_eq!(rows, [Row { line: 6, value: json!({"Key": "a", "Closed At": "x;y"}) }]);
    }

    #[test]
    fn a_row_that_would_lose_data_is_named() {
        assert_eq!(
            read("key,a\n1,2,3\n", &["key"]).and_then(Table::whole).unwrap_err().message(),
            "line 2: cell 3 is under no heading"
        );
        assert_eq!(
            read("key,a\n1,\"2\n3,4\n", &["key"]).unwrap_err().message(),
            "line 2: a quotation mark is never closed"
        );
    }
}
