//! Results that were graded elsewhere, or exported: one run a row, as JSON Lines, JSON or CSV.

mod columns;
mod labels;
mod row;
mod spellings;

use std::collections::BTreeMap;

use self::{columns::Columns, spellings::Spellings};
use super::{csv::column_name, records};
use crate::domain::{InvalidInput, experiment::Observation, invalid, text::some_of, verdict::Outcome, words};

const MAX_BYTES: u64 = 1 << 30;

words! {
    /// What to do with a row that gives no result.
    Missing {
        Refuse = "refuse",
        Error = "error",
        Skip = "skip",
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The column that holds each field, where that is not the field's own name. An empty one leaves the field unread.
    pub columns: BTreeMap<String, String>,
    /// Columns to take as labels.
    pub labels: Vec<String>,
    pub missing: Missing,
}

#[derive(Clone, Debug)]
pub struct TrialLog {
    pub trials: Vec<Observation>,
    /// What was left out or assumed, in sentences.
    pub notes: Vec<String>,
}

/// An error names the first bad line.
pub fn read(bytes: &[u8], options: &Options) -> Result<TrialLog, InvalidInput> {
    let mapped: Vec<String> =
        options.columns.values().filter(|name| !name.is_empty()).map(|name| column_name(name)).collect();
    let known: Vec<&str> =
        columns::TASK.iter().chain(columns::ARM).copied().chain(mapped.iter().map(String::as_str)).collect();
    let rows = records::read_table(bytes, MAX_BYTES, &known)?.whole()?;
    let rows = rows.into_iter().map(columns::flatten).collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() {
        return Err("it holds no rows".into());
    }
    let columns = Columns::find(&rows, options)?;
    let mut spellings = Spellings::default();
    let (mut trials, mut spare, mut revoked, mut blank) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (line, cells) in rows {
        let (fields, rest) = columns.split(cells);
        let read = row::read(fields)
            .map_err(|error| invalid!("line {line}: `{}` {}", columns.name(&error.field), error.problem));
        let row::Read { mut trial, is_revoked, is_blank } = read?;
        if is_revoked {
            revoked.push(line);
            continue;
        }
        spellings.add(line, &trial)?;
        if is_blank {
            blank.push(line);
            match options.missing {
                Missing::Skip => continue,
                Missing::Error => trial.outcome = Some(Outcome::Error),
                Missing::Refuse => {
                    return Err(invalid!(
                        "line {line}: `{}` has no value, which is not a failure; fill it in, or pass `--missing error` or `--missing skip`",
                        columns.name("passed")
                    ));
                }
            }
        }
        trials.push(trial);
        spare.push(rest);
    }
    labels::add(&mut trials, &spare, &options.labels);
    let mut notes = columns.guesses;
    notes.extend(spellings.note());
    if !revoked.is_empty() {
        notes.push(format!("Left out because the task's version is revoked: lines {}.", some_of(revoked)));
    }
    if !blank.is_empty() {
        let treated = if options.missing == Missing::Skip { "Left out" } else { "Counted as errors" };
        notes.push(format!("{treated} because they give no result: lines {}.", some_of(blank)));
    }
    Ok(TrialLog { trials, notes })
}
