//! Building blocks for the report's sections.

use crate::report::{
    document::{Cell, Section},
    experiment::{ExperimentReport, model::ArmMeasures, wording::side},
    rate::Rate,
};

const MAX_ROWS: usize = 500;

pub(super) type Row = Vec<Cell>;

pub(super) fn table(title: &'static str, columns: &[&str], rows: impl IntoIterator<Item = Row>) -> Section {
    let mut rows = rows.into_iter();
    let mut shown: Vec<_> = rows.by_ref().take(MAX_ROWS).collect();
    let rest = rows.count();
    if rest > 0 {
        let mut last = vec![Cell::text(format!("{rest} more rows are in the JSON report"))];
        last.resize_with(columns.len().max(1), || Cell::text(""));
        shown.push(last);
    }
    Section { title, columns: columns.iter().map(|name| (*name).to_owned()).collect(), rows: shown, rest: None }
}

pub(super) fn list(title: &'static str, items: impl IntoIterator<Item = String>) -> Section {
    table(title, &[], items.into_iter().map(|item| vec![Cell::Text(item)]))
}

/// A table whose rows each begin with their arm and phase.
pub(super) fn by_arm<'a, Rows: IntoIterator<Item = Row>>(
    report: &'a ExperimentReport,
    title: &'static str,
    columns: &[&str],
    rows: impl Fn(&'a ArmMeasures) -> Rows,
) -> Section {
    let rows = report.arms.iter().flat_map(|arm| {
        rows(arm).into_iter().map(|row| [Cell::Text(side(&arm.arm, &arm.phase))].into_iter().chain(row).collect())
    });
    table(title, &[&["Arm"], columns].concat(), rows)
}

pub(super) fn tally<'a>(counts: impl IntoIterator<Item = (&'a String, &'a u64)>) -> Cell {
    Cell::Text(counts.into_iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", "))
}

/// A rate with nothing to count says what was lacking.
pub(super) fn rate_or(rate: Rate, reason: &str) -> Cell {
    if rate.denominator == 0 { Cell::Text(format!("undefined: {reason}")) } else { Cell::Rate(rate) }
}
