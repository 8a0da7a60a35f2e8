//! Whether a given JSON value counts as the expected one.

use std::collections::BTreeSet;

use serde_json::{Number, Value};
use unicode_normalization::UnicodeNormalization;

use crate::domain::manifest::Match;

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
    let whole = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        whole.parse::<i128>().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    };
    if let (Some(expected), Some(given)) = (whole(expected), whole(given)) {
        return expected.abs_diff(given) <= tolerance as u128;
    }
    let finite = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
    let (Some(expected), Some(given)) = (finite(expected), finite(given)) else { return false };
    // Decimals are rounded on the way to binary. Without this slack, 1.1 would not be within 0.1 of 1.
    let slack = f64::EPSILON * expected.abs().max(given.abs()) + f64::EPSILON * tolerance;
    (expected - given).abs() - slack <= tolerance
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
