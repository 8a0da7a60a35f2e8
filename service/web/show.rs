//! Small pieces of text that templates share.

use std::fmt::Display;

use super::forms::Query;
use crate::{
    domain::ledger::Count,
    report::rate::{Rate, percent},
};

/// The counts that divide the eligible deliverables, from the best checked to the least.
pub const CLASSES: [Count; 4] = [Count::Strict, Count::Loose, Count::SelfOnly, Count::Unverified];

/// `1079` as `1,079`.
pub fn number(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `tests_failed` as `tests failed`.
pub fn words(word: impl Display) -> String {
    word.to_string().replace('_', " ")
}

/// `self_only` as `Self only`.
pub fn heading(word: impl Display) -> String {
    capitalised(&words(word))
}

/// The application's messages are phrases; a page shows sentences.
pub fn sentence(phrase: impl Display) -> String {
    capitalised(phrase.to_string().trim_end_matches('.')) + "."
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// For a place that already shows the numerator and the denominator.
pub fn share(rate: &Rate) -> String {
    match rate.rate.zip(rate.interval) {
        Some((rate, [low, high])) => format!("{} ({} to {})", percent(rate), percent(low), percent(high)),
        None => "undefined".to_owned(),
    }
}

pub fn link(path: &str, field: &str, value: impl Display) -> String {
    Query::default().with(field, value).link(path)
}

pub fn task_link(id: impl Display, version: impl Display) -> String {
    Query::default().with("id", id).with("version", version).link("/ui/task")
}

/// Each line of a diff with its style. Inside a hunk, `--- x` is a removed line and not a header.
pub fn diff_lines(diff: &str) -> Vec<(&'static str, &str)> {
    let mut in_hunk = false;
    let styled = diff.lines().map(|line| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        let style = match line.bytes().next() {
            Some(b'd') if line.starts_with("diff ") => "file",
            Some(b'+') if in_hunk => "added",
            Some(b'-') if in_hunk => "removed",
            Some(b' ') => "same",
            _ => "muted",
        };
        (style, line)
    });
    styled.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0, 999, 1079, 1_000_000].map(super::number), ["0", "999", "1,079", "1,000,000"]);
    }
}
