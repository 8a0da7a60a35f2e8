//! Work that was closed and judged before Proctor, as CSV or JSON: a row for each deliverable or verdict.

mod columns;
mod github;
mod row;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use self::columns::Columns;
use crate::{
    domain::{
        InvalidInput, invalid,
        text::{clip, fold_spelling, some_of},
        time::{self, DateOrder},
        verdict::{Claim, Class},
    },
    formats::records::{self, Row, Table},
};

#[derive(Clone, Debug)]
pub struct Options {
    /// The zone of times with no offset.
    pub zone: Tz,
    pub date_order: Option<DateOrder>,
    /// The column that holds each field, where that is not the field's own name. An empty one leaves the field unread.
    pub columns: BTreeMap<String, String>,
    /// The class of a verdict whose row gives none.
    pub class: Option<Class>,
}

/// Where a row is, from 1. `gh` and `jq -c` write a whole array on one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Line(usize),
    Item(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Item(number) => write!(f, "item {number}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub place: Place,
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

#[derive(Debug, Default)]
pub struct OldLedger {
    pub entries: Vec<Entry>,
    /// Each row that cannot be read, with the cause.
    pub bad_rows: Vec<(Place, String)>,
    /// What was assumed, in sentences.
    pub notes: Vec<String>,
}

/// An error is a fault of the whole file.
pub fn read(bytes: &[u8], max_bytes: u64, options: &Options) -> Result<OldLedger, InvalidInput> {
    let columns = Columns::new(&options.columns)?;
    let Table { rows, bad_lines } = records::read_table(bytes, max_bytes, &columns.header_names())?;
    columns.require_present(&rows)?;
    let mut ledger = OldLedger::default();
    ledger.bad_rows.extend(bad_lines.into_iter().map(|(line, cause)| (Place::Line(line), cause)));

    let share_lines = rows.windows(2).any(|pair| pair[0].line == pair[1].line);
    let mut sorted = Vec::new();
    for (index, Row { line, value }) in rows.into_iter().enumerate() {
        let place = if share_lines { Place::Item(index + 1) } else { Place::Line(line) };
        match columns.sort(value) {
            Ok(cells) => sorted.push((place, cells)),
            Err(cause) => ledger.bad_rows.push((place, cause.into())),
        }
    }
    let all_cells = || sorted.iter().map(|(_, cells)| cells);
    columns.require_no_lost_verdicts(all_cells())?;
    let times =
        || all_cells().flat_map(|cells| ["closed_at", "judged_at"].map(|name| cells.fields.get(name))).flatten();
    let order = options.date_order.or_else(|| times().find_map(|text| DateOrder::shown_by(text)));
    if all_cells().any(|cells| cells.is_pull_request) {
        ledger.notes.push(github::NOTE.to_owned());
    }
    if let Some((text, day)) = times().find_map(|text| Some((text, time::excel_serial(text)?))) {
        ledger.notes.push(format!("Numbers are read as dates in Excel's 1900 system, so {text} is {day}."));
    }
    let mut agents = HashMap::new();
    for (place, cells) in sorted {
        match row::read(place, cells, options, order).and_then(|entry| require_one_spelling(entry, &mut agents)) {
            Ok(entry) => ledger.entries.push(entry),
            Err(cause) => ledger.bad_rows.push((place, cause.into())),
        }
    }
    ledger.bad_rows.sort();
    Ok(ledger)
}

/// `Builder` beside `builder` would be two agents in every report, for good.
fn require_one_spelling(entry: Entry, agents: &mut HashMap<String, (String, Place)>) -> Result<Entry, InvalidInput> {
    let (first, place) =
        agents.entry(fold_spelling(&entry.agent)).or_insert_with(|| (entry.agent.clone(), entry.place));
    if *first == entry.agent {
        return Ok(entry);
    }
    let (own, first) = (clip(&entry.agent, 60), clip(first, 60));
    Err(invalid!("the agent {own:?} looks like another spelling of {first:?} in {place}; spell them alike"))
}

impl OldLedger {
    /// What the file was taken to say, in sentences, for a check before it becomes permanent.
    pub fn summary(&self) -> Vec<String> {
        let entries = || self.entries.iter();
        let mut verdicts = BTreeMap::new();
        for verdict in entries().filter_map(|entry| entry.verdict) {
            *verdicts.entry(verdict).or_insert(0) += 1;
        }
        let verdicts = verdicts.iter().map(|((class, outcome), rows)| format!("{rows} {class} {outcome}"));
        let agents: BTreeSet<_> = entries().map(|entry| &entry.agent).collect();
        let labels: BTreeSet<_> = entries().flat_map(|entry| entry.labels.keys()).collect();
        let reasons: BTreeSet<_> = entries().filter_map(|entry| entry.excluded.as_ref()).collect();
        let times = || entries().map(|entry| entry.closed_at);
        let closed = times().min().zip(times().max()).map(|(first, last)| format!("{first} to {last}"));
        let lists = [
            ("Keys", some_of(entries().map(|entry| &entry.key).collect::<BTreeSet<_>>())),
            ("Agents", some_of(agents)),
            ("Closed", closed.unwrap_or_default()),
            ("Verdicts", some_of(verdicts)),
            ("Reasons for exclusion", some_of(reasons.iter().map(|reason| format!("{:?}", clip(reason, 60))))),
            ("Kept as labels", some_of(labels)),
        ];
        lists.map(|(name, list)| format!("{name}: {}.", if list.is_empty() { "none" } else { &list })).into()
    }
}
