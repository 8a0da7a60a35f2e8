//! Which column of an older ledger holds which field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{github, row};
use crate::{
    domain::{
        InvalidInput, invalid,
        text::{clip, nearest, some_of},
    },
    formats::{csv::column_name, records::Row},
};

const FIELDS: [&str; 12] = [
    "key",
    "agent",
    "kind",
    "closed_at",
    "claim",
    "submission_hash",
    "class",
    "outcome",
    "judge",
    "judged_at",
    "comment",
    "excluded",
];
/// Another name of a field, and the field.
const ALIASES: [(&str, &str); 2] = [("deliverable", "key"), ("verdict", "outcome")];
/// Columns that may hold verdicts, or may not: `approved` is also `no` for work that nobody looked at.
const LIKE_OUTCOME: [&str; 5] = ["approved", "passed", "pass", "failed", "result"];

/// A row's non-empty cells.
#[derive(Default)]
pub(super) struct Cells {
    pub fields: BTreeMap<&'static str, String>,
    /// The other columns, by heading.
    pub others: BTreeMap<String, String>,
    /// What the file itself calls labels.
    pub labels: BTreeMap<String, String>,
    pub is_pull_request: bool,
}

/// The user's choices: a column for a field, or none.
pub(super) struct Columns(BTreeMap<&'static str, String>);

/// `Closed At`, `closed_at` and `closedAt` are one name.
fn folded(heading: &str) -> String {
    column_name(heading).replace('_', "")
}

fn field_named(heading: &str) -> Option<&'static str> {
    let name = folded(heading);
    FIELDS.into_iter().find(|field| field.replace('_', "") == name)
}

fn field_of_alias(heading: &str) -> Option<&'static str> {
    let name = folded(heading);
    ALIASES.into_iter().find(|(alias, _)| *alias == name).map(|(_, field)| field)
}

pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

/// A column's value. `author.login` reaches into an object.
fn lookup<'a>(row: &'a Map<String, Value>, column: &str) -> Option<&'a Value> {
    let name = folded(column);
    row.iter().find(|(heading, _)| folded(heading) == name).map(|(_, value)| value).or_else(|| {
        let (outer, inner) = column.split_once('.')?;
        lookup(lookup(row, outer)?.as_object()?, inner)
    })
}

impl Columns {
    pub fn new(given: &BTreeMap<String, String>) -> Result<Self, InvalidInput> {
        let mut chosen = BTreeMap::new();
        for (name, column) in given {
            let field = field_named(name).or_else(|| field_of_alias(name)).ok_or_else(|| {
                let cure = nearest(name, FIELDS).map(|meant| format!("did you mean `{meant}`?"));
                let cure = cure.unwrap_or_else(|| format!("the fields are {}", FIELDS.join(", ")));
                format!("`--column` names the unknown field `{name}`; {cure}")
            })?;
            if chosen.insert(field, column.trim().to_owned()).is_some() {
                return Err(invalid!("`--column` names the field `{field}` twice"));
            }
        }
        Ok(Self(chosen))
    }

    /// The columns by which a CSV file's header is known.
    pub fn header_names(&self) -> Vec<String> {
        let chosen = self.0.get("key").filter(|column| !column.is_empty()).map(|column| column_name(column));
        chosen.into_iter().chain(["key", "deliverable"].map(str::to_owned)).collect()
    }

    pub fn require_present(&self, rows: &[Row]) -> Result<(), InvalidInput> {
        let rows = || rows.iter().filter_map(|row| row.value.as_object());
        let is_absent = |column: &&String| !column.is_empty() && rows().all(|row| lookup(row, column).is_none());
        match self.0.values().find(is_absent) {
            Some(column) if rows().next().is_some() => {
                let present: BTreeSet<_> = rows().flat_map(Map::keys).collect();
                Err(invalid!("it has no column `{column}` with a value; it has {}", some_of(present)))
            }
            _ => Ok(()),
        }
    }

    pub fn sort(&self, value: Value) -> Result<Cells, InvalidInput> {
        let Value::Object(mut row) = value else { return Err("a row is a JSON object".into()) };
        let mut cells = Cells { is_pull_request: github::is_pull_request(&row), ..Cells::default() };
        for (field, column) in self.0.iter().filter(|(_, column)| !column.is_empty()) {
            cells.fields.extend(lookup(&row, column).and_then(text_of).map(|text| (*field, text)));
        }
        if cells.is_pull_request {
            row = github::as_ledger_row(row, |field| self.0.contains_key(field));
        }
        let taken: Vec<String> = self.0.values().filter(|column| !column.is_empty()).map(|name| folded(name)).collect();
        row.retain(|heading, _| !taken.contains(&folded(heading)));

        let mut aliased = Vec::new();
        let is_open = |field: &&str| !self.0.contains_key(field);
        for (heading, text) in row.into_iter().filter_map(|(heading, value)| Some((heading, text_of(&value)?))) {
            if let Some(field) = field_named(&heading).filter(is_open) {
                if cells.fields.insert(field, text.clone()).is_some_and(|other| other != text) {
                    return Err(invalid!("two columns give `{field}`, and they disagree"));
                }
            } else if let Some(field) = field_of_alias(&heading).filter(is_open) {
                aliased.push((field, heading, text));
            } else if let Some(name) = heading.strip_prefix("label.") {
                cells.labels.insert(name.to_owned(), text);
            } else if let Some(labels) = labels_object(&heading, &text) {
                cells.labels.extend(labels.into_iter().filter_map(|(name, value)| Some((name, text_of(&value)?))));
            } else {
                cells.others.insert(heading, text);
            }
        }
        for (field, heading, text) in aliased {
            match cells.fields.get(field) {
                None => drop(cells.fields.insert(field, text)),
                Some(own) if field == "outcome" && row::outcome(own) != row::outcome(&text) => {
                    return Err(invalid!(
                        "`outcome` is {:?} but `{heading}` is {:?}; choose one with `--column outcome=COLUMN`",
                        clip(own, 60),
                        clip(&text, 60)
                    ));
                }
                Some(_) => drop(cells.others.insert(heading, text)),
            }
        }
        Ok(cells)
    }

    /// Refuses a file whose only verdicts would become labels, which no count ever reads.
    pub fn require_no_lost_verdicts<'a>(
        &self,
        rows: impl Iterator<Item = &'a Cells> + Clone,
    ) -> Result<(), InvalidInput> {
        if self.0.contains_key("outcome") || rows.clone().any(|cells| cells.fields.contains_key("outcome")) {
            return Ok(());
        }
        let mut others = rows.filter(|cells| !cells.is_pull_request).flat_map(|cells| &cells.others);
        match others.find(|(heading, text)| LIKE_OUTCOME.contains(&&*folded(heading)) || row::is_verdict_word(text)) {
            Some((heading, _)) => Err(invalid!(
                "the column `{heading}` seems to hold verdicts. Read it so with `--column 'outcome={heading}'`, or keep \
                 it as a label with `--column outcome=`"
            )),
            None => Ok(()),
        }
    }
}

fn labels_object(heading: &str, text: &str) -> Option<Map<String, Value>> {
    (folded(heading) == "labels").then(|| serde_json::from_str(text).ok())?
}
