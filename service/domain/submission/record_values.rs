//! The values of a record's fields.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::domain::{
    error::{InvalidInput, invalid},
    text::clip,
    time, words,
};

words! {
    /// How far a task is from what was taught. `negative` is a trap, where the taught rule does not hold.
    Distance {
        Taught = "taught",
        Near = "near",
        Medium = "medium",
        Far = "far",
        Negative = "negative",
    }
}

words! {
    Driver {
        Mock = "mock",
        Real = "real",
    }
}

/// Larger amounts are mistakes, and their sums would overflow.
const MOST: f64 = 1e13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A number is a JSON number, and so on.
    Typed,
    /// Any value may also be text, as in a spreadsheet's cell.
    Loose,
}

pub trait FieldValue: Sized {
    const WANTED: &'static str;

    fn read(value: &Value, reading: Reading) -> Option<Self>;

    /// Whether a cell that holds this text has no value.
    fn is_blank(text: &str) -> bool {
        ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
    }

    fn known(value: &Value, reading: Reading) -> Result<Option<Self>, InvalidInput> {
        if value.is_null() || cell(value, reading).is_some_and(Self::is_blank) {
            return Ok(None);
        }
        let wrong = || invalid!("must be {}, not {}", Self::WANTED, clip(&value.to_string(), 60));
        Self::read(value, reading).map(Some).ok_or_else(wrong)
    }
}

fn cell(value: &Value, reading: Reading) -> Option<&str> {
    value.as_str().filter(|_| reading == Reading::Loose).map(str::trim)
}

/// A number, perhaps with a dollar sign, a decimal comma or commas between thousands.
///
/// `1,234` is a thousand and more where a whole number is wanted. Elsewhere it has two readings, so it is refused,
/// as is `12.000` for a whole number.
fn number(value: &Value, reading: Reading, whole: bool) -> Option<f64> {
    let Some(text) = cell(value, reading) else { return value.as_f64() };
    let text = text.trim_matches('$').replace([' ', '\u{a0}', '\u{202f}'], "");
    let groups: Vec<&str> = text.split('.').next()?.split(',').collect();
    let grouped = !groups[0].trim_start_matches('-').starts_with('0')
        && groups[0].trim_start_matches('-').len() <= 3
        && groups[1..].iter().all(|group| group.len() == 3);
    let dotted = text.split_once('.').is_some_and(|(head, rest)| head.len() <= 3 && head != "0" && rest.len() == 3);
    let is_ambiguous = if whole { dotted } else { grouped && groups.len() == 2 && !text.contains('.') };
    if is_ambiguous {
        return None;
    }
    let plain = if grouped && !text.split_once('.').is_some_and(|(_, rest)| rest.contains(',')) { "" } else { "." };
    text.replace(',', plain).parse().ok().filter(|number: &f64| number.is_finite())
}

impl FieldValue for String {
    const WANTED: &'static str = "text or a number";

    fn read(value: &Value, _: Reading) -> Option<Self> {
        match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    // An arm may well be called `none`.
    fn is_blank(text: &str) -> bool {
        text.is_empty()
    }
}

impl FieldValue for bool {
    const WANTED: &'static str = "true or false";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        if value.is_boolean() || reading == Reading::Typed {
            return value.as_bool();
        }
        match String::read(value, reading)?.trim().to_lowercase().as_str() {
            "true" | "t" | "1" | "1.0" | "yes" | "y" | "pass" | "passed" | "success" => Some(true),
            "false" | "f" | "0" | "0.0" | "no" | "n" | "fail" | "failed" | "failure" => Some(false),
            _ => None,
        }
    }
}

impl FieldValue for f64 {
    const WANTED: &'static str = "a number from 0 to 10^13, such as 1234.5";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        number(value, reading, false).filter(|amount| (0.0..=MOST).contains(amount))
    }
}

impl FieldValue for u64 {
    const WANTED: &'static str = "a whole number from 0 to 10^13";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        let count = number(value, reading, true)?;
        ((0.0..=MOST).contains(&count) && count.fract() == 0.0).then_some(count as Self)
    }
}

impl FieldValue for Vec<String> {
    const WANTED: &'static str = "a list of names";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        let Some(text) = cell(value, reading) else {
            return value.as_array()?.iter().map(|item| String::read(item, reading)).collect();
        };
        let items =
            text.trim_matches(['[', ']']).split([',', ';', '|']).map(|item| item.trim().trim_matches(['"', '\'']));
        let listed = || items.filter(|item| !item.is_empty()).map(str::to_owned).collect();
        Some(serde_json::from_str(text).unwrap_or_else(|_| listed()))
    }
}

impl FieldValue for BTreeMap<String, f64> {
    const WANTED: &'static str = "an object of names and numbers";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        if let Some(text) = cell(value, reading) {
            return Self::read(&serde_json::from_str(text).ok().filter(Value::is_object)?, reading);
        }
        let known = |score: &Value| !score.is_null() && !cell(score, reading).is_some_and(Self::is_blank);
        let score = |score| number(score, reading, false).filter(|score| score.abs() <= MOST);
        let scores = value.as_object()?.iter().filter(|(_, value)| known(value));
        scores.map(|(name, value)| Some((name.clone(), score(value)?))).collect()
    }
}

impl FieldValue for DateTime<Utc> {
    const WANTED: &'static str = "a time such as 2026-10-01T09:30:00Z";

    fn read(value: &Value, reading: Reading) -> Option<Self> {
        let text = String::read(value, reading)?;
        let with_fraction = || {
            Self::from_timestamp_micros(
                (text.parse::<f64>().ok().filter(|seconds| (1e8..1e10).contains(seconds))? * 1e6) as i64,
            )
        };
        time::parse(&text, chrono_tz::UTC, None).ok().or_else(with_fraction)
    }
}

impl FieldValue for Distance {
    const WANTED: &'static str = "taught, near, medium, far or negative";

    fn read(value: &Value, _: Reading) -> Option<Self> {
        value.as_str()?.trim().to_lowercase().parse().ok()
    }
}

impl FieldValue for Driver {
    const WANTED: &'static str = "mock or real";

    fn read(value: &Value, _: Reading) -> Option<Self> {
        value.as_str()?.trim().to_lowercase().parse().ok()
    }
}

impl FieldValue for Value {
    const WANTED: &'static str = "any value";

    fn read(value: &Value, _: Reading) -> Option<Self> {
        Some(value.clone())
    }
}
