//! Work that was closed and judged before Proctor, as CSV or JSON Lines: a row for each deliverable or verdict.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde_json::Value;

use super::{
    csv::column_name,
    records::{self, Row},
};
use crate::domain::{
    text::clip,
    time::{self, DateOrder},
    verdict::{Claim, Class},
};

const KEY_COLUMNS: [&str; 2] = ["key", "deliverable"];
const COLUMNS: [&str; 13] = [
    "key",
    "deliverable",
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

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub line: usize,
    pub key: String,
    pub agent: String,
    pub kind: Option<String>,
    pub closed_at: DateTime<Utc>,
    pub claim: Option<Claim>,
    pub submission_hash: Option<String>,
    /// The `labels` object, and every column that has no other meaning.
    pub labels: BTreeMap<String, String>,
    pub verdict: Option<(Class, Claim)>,
    pub judge: Option<String>,
    pub judged_at: Option<DateTime<Utc>>,
    pub comment: Option<String>,
    /// Why the deliverable is excluded.
    pub excluded: Option<String>,
}

/// Every row, or an error that names the first bad line. Times with no offset are in `zone`.
pub fn read(bytes: &[u8], most_bytes: u64, zone: Tz, order: Option<DateOrder>) -> Result<Vec<Entry>, String> {
    let rows = records::read_table(bytes, most_bytes, &KEY_COLUMNS)?;
    let rows = rows.into_iter().map(Cells::of).collect::<Result<Vec<_>, _>>()?;
    let times = rows.iter().flat_map(|cells| ["closed_at", "judged_at"].map(|name| cells.known.get(name))).flatten();
    let order = order.or(times.into_iter().find_map(|text| DateOrder::shown_by(text)));
    let entry = |cells: Cells| {
        let line = cells.line;
        cells.entry(zone, order).map_err(|cause| format!("line {line}: {cause}"))
    };
    rows.into_iter().map(entry).collect()
}

struct Cells {
    line: usize,
    known: BTreeMap<String, String>,
    labels: BTreeMap<String, String>,
}

fn text_of(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

impl Cells {
    fn of(Row { line, value }: Row) -> Result<Self, String> {
        let Value::Object(fields) = value else { return Err(format!("line {line}: a row is a JSON object")) };
        let mut cells = Self { line, known: BTreeMap::new(), labels: BTreeMap::new() };
        for (heading, text) in fields.into_iter().filter_map(|(heading, value)| Some((heading, text_of(value)?))) {
            let name = column_name(&heading);
            if COLUMNS.contains(&name.as_str()) {
                cells.known.insert(name, text);
            } else if let Some(Value::Object(labels)) = serde_json::from_str(&text).ok().filter(|_| name == "labels") {
                cells.labels.extend(labels.into_iter().filter_map(|(name, value)| Some((name, text_of(value)?))));
            } else {
                cells.labels.insert(heading.strip_prefix("label.").unwrap_or(&heading).to_owned(), text);
            }
        }
        Ok(cells)
    }

    fn entry(mut self, zone: Tz, order: Option<DateOrder>) -> Result<Entry, String> {
        let mut take = |name: &str| self.known.remove(name);
        let missing = |name: &str| format!("`{name}` is missing");
        let in_field = |name: &'static str| move |cause: String| format!("`{name}`: {}", clip(&cause, 300));
        let time = |name, text: Option<String>| {
            text.map(|text| time::parse(&text, zone, order).map_err(in_field(name))).transpose()
        };
        let outcome =
            |name, text: Option<String>| text.map(|text| pass_or_fail(&text).map_err(in_field(name))).transpose();
        let class =
            take("class").map(|text| text.to_lowercase()).filter(|word| !matches!(&**word, "none" | "unverified"));
        let class =
            class.map(|word| word.trim_end_matches("_only").parse::<Class>().map_err(in_field("class"))).transpose()?;
        let verdict = match (class, outcome("outcome", take("outcome"))?) {
            (Some(_), None) => return Err("`class` is given, so `outcome` must be pass or fail".to_owned()),
            (None, Some(_)) => return Err("`outcome` is given, so `class` must be strict, loose or self".to_owned()),
            (class, outcome) => class.zip(outcome),
        };
        let excluded = take("excluded").filter(|text| !matches!(&*text.to_lowercase(), "false" | "no" | "0"));
        if excluded.as_ref().is_some_and(|text| matches!(&*text.to_lowercase(), "true" | "yes" | "1" | "x")) {
            return Err("`excluded` holds the reason for an exclusion".to_owned());
        }
        let mut entry = Entry {
            line: self.line,
            key: take("key").or_else(|| take("deliverable")).ok_or_else(|| missing("key"))?,
            agent: take("agent").ok_or_else(|| missing("agent"))?,
            kind: take("kind"),
            closed_at: time("closed_at", take("closed_at"))?.ok_or_else(|| missing("closed_at"))?,
            claim: outcome("claim", take("claim"))?,
            submission_hash: take("submission_hash"),
            verdict,
            judge: verdict.and_then(|_| take("judge")),
            judged_at: time("judged_at", verdict.and_then(|_| take("judged_at")))?,
            comment: verdict.and_then(|_| take("comment")),
            excluded,
            labels: self.labels,
        };
        // With no verdict to describe, these are still worth keeping.
        entry.labels.extend(self.known);
        Ok(entry)
    }
}

fn pass_or_fail(text: &str) -> Result<Claim, String> {
    match text.to_lowercase().as_str() {
        "passed" | "true" | "yes" => Ok(Claim::Pass),
        "failed" | "false" | "no" => Ok(Claim::Fail),
        word => word.parse(),
    }
}
