//! Whether a given JSON value counts as the expected one.

use std::collections::BTreeSet;

use serde_json::{Number, Value};
use unicode_normalization::UnicodeNormalization;

use crate::domain::manifest::Match;

/// The most that rounding to binary may excuse beside a whole number. In proportion, it would be 16 beside 7e16.
const MAX_WHOLE_SLACK: f64 = 1e-3;

/// A way to compare. It reaches into lists and objects; what it does not speak of is compared exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// JSON equality, in which `1` is `1.0` but neither `true` nor `"1"`.
    Exact,
    /// Strings are compared without regard to case, white space runs or Unicode compatibility forms.
    Normalized,
    /// Numbers may differ by this much, and may be given as plain numeric strings.
    Numeric(f64),
    /// The order and repeats of the outermost list are ignored.
    Set,
}

impl Rule {
    /// The rule for a manifest's `match` and `tolerance`. A tolerance alone means `numeric`.
    pub fn new(matching: Option<Match>, tolerance: Option<f64>) -> Result<Self, String> {
        if tolerance.is_some_and(|tolerance| !tolerance.is_finite() || tolerance < 0.0) {
            return Err("`tolerance` must be a finite number, and not negative".into());
        }
        Ok(match matching.or(tolerance.map(|_| Match::Numeric)) {
            None | Some(Match::Exact) => Self::Exact,
            Some(Match::Normalized) => Self::Normalized,
            Some(Match::Numeric) => Self::Numeric(tolerance.unwrap_or(0.0)),
            Some(Match::Set) => Self::Set,
        })
    }

    pub fn accepts(self, expected: &Value, given: &Value) -> bool {
        use Value::{Array, Object, String};
        match (self, expected, given) {
            (Self::Set, Array(expected), Array(given)) => {
                let members = |list: &[Value]| list.iter().map(canonical).collect::<BTreeSet<_>>();
                members(expected) == members(given)
            }
            (Self::Exact | Self::Set, ..) => canonical(expected) == canonical(given),
            (_, Array(expected), Array(given)) => {
                expected.len() == given.len() && expected.iter().zip(given).all(|(a, b)| self.accepts(a, b))
            }
            (_, Object(expected), Object(given)) => {
                expected.len() == given.len()
                    && expected.iter().all(|(key, a)| given.get(key).is_some_and(|b| self.accepts(a, b)))
            }
            (Self::Normalized, String(expected), String(given)) => normalize(expected) == normalize(given),
            (Self::Numeric(tolerance), Value::Number(expected), Value::Number(given)) => {
                is_near(&digits(expected), &digits(given), tolerance)
            }
            (Self::Numeric(tolerance), Value::Number(expected), String(given)) => {
                is_near(&digits(expected), given.trim(), tolerance)
            }
            _ => Self::Exact.accepts(expected, given),
        }
    }
}

/// A text that is the same for equal values, and only for them.
fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => digits(number),
        Value::Array(list) => format!("[{}]", list.iter().map(canonical).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let fields: BTreeSet<_> =
                fields.iter().map(|(key, value)| format!("{key:?}:{}", canonical(value))).collect();
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        }
        _ => value.to_string(),
    }
}

/// A number in plain decimal. An integer keeps every digit, and a whole float has no fraction.
fn digits(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        // Adding zero turns -0 into 0.
        Some(float) => (float + 0.0).to_string(),
        None => number.to_string(),
    }
}

pub(super) fn is_near(expected: &str, given: &str, tolerance: f64) -> bool {
    let (Some(wanted), Some(given)) = (Decimal::parse(expected), Decimal::parse(given)) else { return false };
    // Decimals are rounded on the way to binary. Without this slack, 1.1 would not be within 0.1 of 1.
    let slack = f64::EPSILON * wanted.rounded.abs().max(given.rounded.abs()) + f64::EPSILON * tolerance;
    // Only a float is written with an exponent, and it claims no more digits than a float has.
    if wanted.fraction == 0.0 && !expected.contains(['e', 'E']) {
        return wanted.distance(&given) - slack.min(MAX_WHOLE_SLACK) <= tolerance;
    }
    (wanted.rounded - given.rounded).abs() - slack <= tolerance
}

/// A number as it was written, with every digit before the point.
struct Decimal {
    rounded: f64,
    /// With no sign and no leading zero.
    whole: Vec<u8>,
    fraction: f64,
}

impl Decimal {
    fn parse(text: &str) -> Option<Self> {
        let rounded: f64 = text.parse().ok()?;
        let unsigned = text.trim_start_matches(['+', '-']);
        if rounded.abs() < 0.5 {
            return Some(Self { rounded, whole: Vec::new(), fraction: rounded.abs() });
        }
        // Only an integer in plain digits may be too large for a float. An exponent could ask for endless zeros.
        if !rounded.is_finite() && !unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let point = before.len().checked_add_signed(exponent.parse().ok()?)?;
        let digits = [before, after, &"0".repeat(point.saturating_sub(before.len() + after.len()))].concat();
        let (whole, fraction) = digits.split_at(point);
        let fraction = format!("0.{fraction}").parse().ok()?;
        Some(Self { rounded, whole: whole.trim_start_matches('0').into(), fraction })
    }

    /// Subtracts first and rounds afterwards, so that large numbers keep their last digits.
    fn distance(&self, other: &Self) -> f64 {
        if self.rounded.is_sign_negative() != other.rounded.is_sign_negative() {
            return self.rounded.abs() + other.rounded.abs();
        }
        let digit = |number: &Self, place: usize| {
            number.whole.len().checked_sub(place + 1).map_or(0.0, |at| f64::from(number.whole[at] - b'0'))
        };
        let places = (0..self.whole.len().max(other.whole.len())).rev();
        let whole = places.fold(0.0, |sum, place| sum * 10.0 + (digit(self, place) - digit(other, place)));
        (whole + (self.fraction - other.fraction)).abs()
    }
}

pub(super) fn normalize(text: &str) -> String {
    // Going by way of upper case folds ß with ss and ς with σ. It would also fold Turkish ı with i.
    let fold = |letter: char| match letter {
        'ı' => vec![letter],
        _ => letter.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect(),
    };
    text.nfkd().flat_map(fold).nfkc().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::{Rule::*, *};

    #[test]
    fn each_rule_accepts_what_it_says_and_no_more() {
        for (rule, expected, right, wrong) in [
            (Exact, "1", r#"[1, 1.0, 1e0]"#, r#"[true, "1", [1], 1.0000000000000002, null]"#),
            (Exact, "0", "[-0.0]", "[false, null, 1e-320]"),
            (Exact, "9007199254740993", "[9007199254740993]", "[9007199254740992, 9007199254740992.0]"),
            (Exact, "-9223372036854775808", "[-9223372036854775808]", "[-9223372036854775809]"),
            (Exact, r#"{"a": [1], "b": null}"#, r#"[{"b": null, "a": [1.0]}]"#, r#"[{"a": [1]}]"#),
            (Exact, "null", "[null]", r#"["null", "", 0, false, []]"#),
            (Normalized, r#""Straße é 1""#, r#"[" STRASSE\n e\u0301\u00a0１"]"#, r#"["strasse e 1", "straßeé1"]"#),
            (Normalized, r#"["ΟΔΟΣ", 2]"#, r#"[["οδος", 2.0]]"#, r#"[["οδος", "2"], ["οδος"]]"#),
            (Numeric(0.0), "0.3", r#"[0.30000000000000004, " +.3 ", "3e-1"]"#, r#"[0.3000000001, "0.3 m", "", "0,3"]"#),
            (Numeric(0.1), "1", "[1.1, 0.9]", r#"[1.1000001, true, null, "NaN", "inf", "1e999", [1]]"#),
            (Numeric(0.0), "0", r#"["0.0"]"#, "[1e-300]"),
            (Numeric(1.0), "9007199254740993", "[9007199254740994]", r#"[9007199254740995, "9007199254740991.0"]"#),
            (
                Numeric(1e-6),
                "70000000000000001",
                r#"["7.0000000000000001e16", "70000000000000000.9999999"]"#,
                r#"[7e16, "7e+16", "70000000000000001.5", "-70000000000000001"]"#,
            ),
            (Numeric(0.0), "1000", r#"[999.9999999999999, "0.01e5"]"#, r#"[999.999, "1e-999999999", "1e999999999"]"#),
            (Numeric(1e308), "1.7e308", "[1e308]", "[-1.7e308]"),
            (Numeric(0.5), r#"[1, "a"]"#, r#"[[1.5, "a"]]"#, r#"[[1, "A"], [1, "a", 1]]"#),
            (Set, r#"[1, "a", [2, 3]]"#, r#"[[[2, 3], "a", 1.0, 1]]"#, r#"[[1, "a"], [1, "a", [3, 2]], "a"]"#),
        ] {
            let expected: Value = serde_json::from_str(expected).unwrap();
            for (list, want) in [(right, true), (wrong, false)] {
                for given in serde_json::from_str::<Vec<Value>>(list).unwrap() {
                    assert_eq!(rule.accepts(&expected, &given), want, "{rule:?}: {given} for {expected}");
                }
            }
        }
    }
}
