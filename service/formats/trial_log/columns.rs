//! Which column of a log holds which field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::Options;
use crate::{
    domain::{
        InvalidInput, invalid,
        submission::{record::Record, record_values::Reading},
        text::{nearest, some_of},
    },
    formats::{csv::column_name, records::Row},
};

pub(super) type Cells = Map<String, Value>;

pub(super) const TASK: &[&str] = &["task_id", "task", "instance_id", "problem_id", "case_id", "problem", "case"];
pub(super) const ARM: &[&str] = &["arm", "condition", "variant", "group"];
const PASSED: &[&str] = &["passed", "outcome", "pass", "resolved", "solved", "success", "correct", "result", "verdict"];
/// The fields that a row has besides those of a record.
const OTHERS: [&[&str]; 9] = [
    &["outcome", "status"],
    &["reason"],
    &["state"],
    &["class"],
    &["claim"],
    &["edited"],
    &["revoked"],
    &["annotations"],
    &["submitted_at", "timestamp", "started_at"],
];

/// A row's line and its cells, with nested objects spelled out as `labels.module`, and `record` lifted to the top.
pub(super) fn flatten(Row { line, value }: Row) -> Result<(usize, Cells), InvalidInput> {
    let Value::Object(fields) = value else { return Err(invalid!("line {line}: a row must be a JSON object")) };
    let mut spelled = Vec::new();
    spell_out("", fields, &mut spelled);
    let (mut cells, mut nested) = (Cells::new(), Cells::new());
    for (name, value) in spelled {
        match name.strip_prefix("record.") {
            Some(inner) => nested.insert(inner.to_owned(), value),
            None => cells.insert(name, value),
        };
    }
    let both = |cells: &Cells, names: &&[&str]| {
        let given = |name: &&str| cells.get(*name).filter(|value| !value.is_null()).cloned();
        let pair: Cells = names.iter().filter_map(|name| Some(((*name).to_owned(), given(name)?))).collect();
        Record::read_as(&pair, Reading::Loose).map(drop)
    };
    for names in
        Record::NAMES.iter().filter(|names| names.len() > 1 && names.iter().all(|name| cells.contains_key(*name)))
    {
        both(&cells, names).map_err(|error| format!("line {line}: {error}"))?;
    }
    // What a harness recorded never overrides what stands beside its record, nor a verdict.
    let mut nested = Record::with_first_names(nested);
    if cells.contains_key("verdict.outcome") {
        nested.remove("passed");
    }
    nested.extend(Record::with_first_names(cells).into_iter().map(|(name, value)| match name.as_str() {
        "verdict.outcome" | "verdict.reason" | "verdict.class" => (name["verdict.".len()..].to_owned(), value),
        _ => (name, value),
    }));
    Ok((line, nested))
}

fn spell_out(prefix: &str, fields: Cells, into: &mut Vec<(String, Value)>) {
    for (name, value) in fields {
        let name = spelling(&format!("{prefix}{name}"));
        let in_cell =
            value.as_str().filter(|text| text.starts_with('{')).and_then(|text| serde_json::from_str(text).ok());
        match in_cell.unwrap_or(value) {
            Value::Object(inner) => spell_out(&format!("{name}."), inner, into),
            value => into.push((name, value)),
        }
    }
}

/// A score's or a label's own name stays as it is.
fn spelling(name: &str) -> String {
    match name.split_once('.') {
        Some((outer, inner)) if column_name(outer) == "record" => format!("record.{}", spelling(inner)),
        Some((outer, inner)) => format!("{}.{inner}", column_name(outer)),
        None => column_name(name),
    }
}

/// A column as the user names it, in the spelling of a flattened row.
pub(super) fn flattened(name: &str) -> String {
    let name = spelling(name);
    let name = name.strip_prefix("record.").unwrap_or(&name);
    Record::first_name(name).unwrap_or(name).to_owned()
}

/// Chosen once for a file, so that a blank cell is never filled from a column that means something else.
pub(super) struct Columns {
    by_field: BTreeMap<&'static str, String>,
    /// The choices that the user should check.
    pub guesses: Vec<String>,
}

impl Columns {
    pub fn find(rows: &[(usize, Cells)], options: &Options) -> Result<Self, InvalidInput> {
        let present: BTreeSet<&str> = rows.iter().flat_map(|(_, cells)| cells.keys()).map(String::as_str).collect();
        let absent = |column: &str| invalid!("it has no column `{column}` with a value; it has {}", some_of(&present));
        let mut candidates: BTreeMap<&str, &[&str]> = Record::NAMES.iter().map(|names| (names[0], *names)).collect();
        candidates.extend([TASK, ARM, PASSED].into_iter().chain(OTHERS).map(|names| (names[0], names)));
        let first_present =
            |names: &[&str]| names.iter().find(|name| present.contains(*name)).map(|name| (*name).to_owned());
        let mut by_field: BTreeMap<_, _> =
            candidates.iter().filter_map(|(field, names)| Some((*field, first_present(names)?))).collect();
        let mut chosen = BTreeSet::new();
        for (name, column) in &options.columns {
            let name = flattened(name);
            let field = candidates
                .get(name.as_str())
                .or_else(|| candidates.values().find(|names| names.contains(&name.as_str())));
            let Some(field) = field.map(|names| names[0]) else {
                let meant =
                    nearest(&name, candidates.keys().copied()).map(|meant| format!("; did you mean `{meant}`?"));
                return Err(invalid!("`--column` names the unknown field `{name}`{}", meant.unwrap_or_default()));
            };
            chosen.insert(field);
            match flattened(column) {
                none if none.is_empty() => by_field.remove(field),
                column if present.contains(column.as_str()) => by_field.insert(field, column),
                _ => return Err(absent(column)),
            };
        }
        if let Some(label) = options.labels.iter().find(|label| !present.contains(flattened(label).as_str())) {
            return Err(absent(label));
        }
        if chosen.contains("outcome") && !by_field.contains_key("passed") {
            by_field.extend(by_field.get("outcome").cloned().map(|column| ("passed", column)));
        }
        let mut guesses = Vec::new();
        for names in [TASK, ARM, PASSED] {
            let field = names[0];
            let cure = || format!("{}. Name the right one with `--column {field}=COLUMN`", absent(field));
            let column = by_field.get(field).ok_or_else(cure)?;
            if !chosen.contains(field) && column != field && !["task", "outcome"].contains(&column.as_str()) {
                guesses.push(format!("The column `{column}` was read as `{field}`."));
            }
        }
        Ok(Self { by_field, guesses })
    }

    pub fn name<'a>(&'a self, field: &'a str) -> &'a str {
        self.by_field.get(field).map_or(field, String::as_str)
    }

    /// A row's values by field, and the cells that could be labels.
    pub fn split(&self, mut cells: Cells) -> (Cells, Spare) {
        let value = |(field, column): (&&str, &String)| Some(((*field).to_owned(), cells.get(column)?.clone()));
        let mut fields: Cells = self.by_field.iter().filter_map(value).collect();
        let score = |(name, value): (&String, &Value)| Some((name.strip_prefix("scores.")?.to_owned(), value.clone()));
        let scores: Cells = cells.iter().filter_map(score).collect();
        if !scores.is_empty() {
            fields.insert("scores".to_owned(), scores.into());
        }
        cells.retain(|name, _| !name.starts_with("scores."));
        let text = |(name, value): (String, Value)| {
            let is_read = self.by_field.values().any(|column| *column == name);
            match value {
                Value::String(text) => Some((name, (text, is_read))),
                Value::Bool(_) | Value::Number(_) => Some((name, (value.to_string(), is_read))),
                _ => None,
            }
        };
        (fields, cells.into_iter().filter_map(text).collect())
    }
}

/// Each cell's text, and whether a field is read from it.
pub(super) type Spare = BTreeMap<String, (String, bool)>;
