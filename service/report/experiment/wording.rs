//! Phrases that the judgement, the document and the plots share.

use std::{collections::BTreeSet, fmt::Display};

use super::model::{ArmComparison, Figure};

const MAX_NAMED: usize = 5;

/// An arm, with its phase where it has one.
pub fn side(arm: &str, phase: &Option<String>) -> String {
    phase.as_ref().map_or_else(|| arm.to_owned(), |phase| format!("{arm} ({phase})"))
}

pub fn pair(comparison: &ArmComparison) -> String {
    let ArmComparison { arm, phase, control, control_phase, .. } = comparison;
    format!("{} against {}", side(arm, phase), side(control, control_phase))
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few in order, each once.
pub fn named<T: Display + Ord>(names: impl IntoIterator<Item = T>) -> String {
    let names: BTreeSet<T> = names.into_iter().collect();
    let shown = names.iter().take(MAX_NAMED).map(T::to_string).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// At least three significant digits, so that a small cost does not read as none.
pub fn number(value: f64) -> String {
    if value.abs() < 1e-12 {
        return "0".to_owned();
    }
    let digits = (2.0 - value.abs().log10().floor()).max(2.0) as usize;
    format!("{value:.digits$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A difference between shares, in percentage points with its sign.
pub fn signed(difference: f64) -> String {
    let points = 100.0 * difference;
    match points.abs() {
        size if size < 1e-9 => "0".to_owned(),
        size if size < 0.1 => format!("{}{}", if points > 0.0 { "+" } else { "" }, number(points)),
        _ => format!("{points:+.1}"),
    }
}

pub fn points(difference: f64) -> String {
    format!("{} points", signed(difference))
}

pub fn span([low, high]: [f64; 2]) -> String {
    format!("{} to {}", signed(low), signed(high))
}

pub fn p_value(p: f64) -> String {
    if p < 0.0001 { "below 0.0001".to_owned() } else { number(p) }
}

pub fn evidence(comparison: &ArmComparison) -> String {
    let ArmComparison { difference, interval, p_value: p, .. } = comparison;
    format!("{}, 95% interval {}, p {}", points(*difference), span(*interval), p_value(*p))
}

pub fn figure(figure: &Figure, show: fn(f64) -> String) -> String {
    match (figure.value, &figure.undefined) {
        (Some(value), _) => show(value),
        (None, Some(reason)) => format!("undefined: {reason}"),
        (None, None) => "undefined".to_owned(),
    }
}

/// What a budget's field counts.
pub fn resource(name: &str) -> String {
    match name {
        "cost_usd" => "cost in USD".to_owned(),
        "elapsed_seconds" => "seconds".to_owned(),
        _ => name.replace('_', " "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_number_never_reads_as_zero() {
        assert_eq!([0.0, 0.000_012_34, 0.5, 3.0, 1200.0].map(number), ["0", "0.0000123", "0.5", "3", "1200"]);
        assert_eq!([0.0, 0.0002, -0.25].map(signed), ["0", "+0.02", "-25.0"]);
    }
}
