//! Whether a given value counts as the expected one, for answer keys and for cases.

use std::collections::{BTreeMap, VecDeque};

use unicode_normalization::UnicodeNormalization;

use super::cases::datum::Datum;
use crate::domain::{InvalidInput, task::Match};

/// The one key of the object that stands for a Python set.
pub(super) const SET: &str = "\0set";
/// Caps the allowance for float rounding when a whole number is expected. Uncapped, it would be 16 at 7e16.
const MAX_WHOLE_SLACK: f64 = 1e-3;

/// A manifest's `match` and tolerances. It reaches into lists and objects, and compares all else exactly.
#[derive(Clone, Copy, Debug)]
pub struct Matcher {
    pub(super) kind: Option<Match>,
    pub(super) tolerance: Option<f64>,
    /// A share of the expected number. Either tolerance is enough.
    relative_tolerance: f64,
    /// An answer may give a number as a string, and cannot hold a Python set.
    is_answer: bool,
}

impl Matcher {
    /// For a case. The tolerance applies under every `match` but `exact`.
    pub fn new(kind: Option<Match>, tolerance: Option<f64>) -> Result<Self, InvalidInput> {
        if tolerance.is_some_and(|tolerance| !tolerance.is_finite() || tolerance < 0.0) {
            return Err("`tolerance` must be a finite number, and not negative".into());
        }
        let tolerance = match kind {
            Some(Match::Exact) => None,
            Some(Match::Numeric) => tolerance.or(Some(0.0)),
            _ => tolerance,
        };
        Ok(Self { kind, tolerance, relative_tolerance: 0.0, is_answer: false })
    }

    pub fn with_relative_tolerance(self, share: Option<f64>) -> Result<Self, InvalidInput> {
        match share {
            Some(share) if !(0.0..1.0).contains(&share) => Err("`relative_tolerance` must be from 0 to under 1".into()),
            Some(share) if self.kind != Some(Match::Exact) => {
                Ok(Self { tolerance: self.tolerance.or(Some(0.0)), relative_tolerance: share, ..self })
            }
            _ => Ok(self),
        }
    }

    /// For an item of an answer key. The tolerance applies only by itself or under `numeric`.
    pub fn for_answer(kind: Option<Match>, tolerance: Option<f64>) -> Result<Self, InvalidInput> {
        let tolerance = Self::new(kind, tolerance)?.tolerance.filter(|_| matches!(kind, None | Some(Match::Numeric)));
        Ok(Self { kind, tolerance, relative_tolerance: 0.0, is_answer: true })
    }

    pub fn accepts(self, expected: &Datum, given: &Datum) -> bool {
        match (self.kind, expected, given) {
            (Some(Match::Set), Datum::List(expected), _) => {
                let Some(given) = self.as_set(given).or(as_list(given)) else { return false };
                let members = |list| {
                    let mut members = sorted(list);
                    members.dedup_by(|a, b| Self { tolerance: None, ..self }.same(a, b));
                    members
                };
                all_match_in_any_order(members(expected), members(given), |a, b| self.same(a, b))
            }
            _ => self.same(expected, given),
        }
    }

    fn same(self, expected: &Datum, given: &Datum) -> bool {
        use Datum::{List, Map, Number, Text};
        match (expected, given) {
            (Number(expected), Number(given)) => self.same_number(expected, given),
            (Number(expected), Text(given)) if self.is_answer => {
                self.tolerance.is_some_and(|tolerance| is_near(expected, given.trim(), tolerance))
            }
            (Text(a), Text(b)) if self.kind == Some(Match::Normalized) => normalize(a) == normalize(b),
            (Text(a), Text(b)) if self.kind == Some(Match::Tokens) => a.split_whitespace().eq(b.split_whitespace()),
            (List(expected), List(given)) => all_match_in_order(expected.iter(), given.iter(), |a, b| self.same(a, b)),
            (List(expected), Map(_)) if self.kind == Some(Match::Set) => self
                .as_set(given)
                .is_some_and(|given| all_match_in_any_order(sorted(expected), sorted(given), |a, b| self.same(a, b))),
            (Map(expected), Map(given)) => {
                let by_key: BTreeMap<_, _> = given.iter().map(|(key, value)| (key, value)).collect();
                expected.len() == given.len()
                    && by_key.len() == given.len()
                    && expected.iter().all(|(key, a)| by_key.get(key).is_some_and(|b| self.same(a, b)))
            }
            _ => expected == given,
        }
    }

    fn as_set(self, datum: &Datum) -> Option<&[Datum]> {
        datum.get(SET).filter(|_| !self.is_answer).and_then(as_list)
    }

    pub(super) fn same_number(self, expected: &str, given: &str) -> bool {
        let (Some(a), Some(b)) = (canonical_number(expected), canonical_number(given)) else { return false };
        let size = || expected.parse::<f64>().ok().filter(|size| size.is_finite()).map_or(0.0, f64::abs);
        let allowed = |absolute: f64| absolute.max(self.relative_tolerance * size());
        a == b || self.tolerance.is_some_and(|absolute| is_near(expected, given, allowed(absolute)))
    }
}

fn is_integer(number: &str) -> bool {
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// A text that is the same for equal numbers. NaN equals itself.
fn canonical_number(number: &str) -> Option<String> {
    let number = match number.split_once('.') {
        Some((whole, zeros)) if is_integer(whole) && zeros.bytes().all(|digit| digit == b'0') => whole,
        _ => number,
    };
    if is_integer(number) {
        return Some(match number.trim_start_matches(['-', '+', '0']) {
            "" => "0".to_owned(),
            digits => format!("{}{digits}", if number.starts_with('-') { "-" } else { "" }),
        });
    }
    // Adding zero turns -0 into 0.
    let float = number.parse::<f64>().ok()? + 0.0;
    Some(if float.fract() == 0.0 { format!("{float:.0}") } else { float.to_string() })
}

fn as_list(datum: &Datum) -> Option<&[Datum]> {
    if let Datum::List(items) = datum { Some(items) } else { None }
}

/// In an order that puts equal members, and near numbers, side by side.
fn sorted(members: &[Datum]) -> Vec<&Datum> {
    let size = |member: &Datum| match member {
        Datum::Number(number) => number.parse().unwrap_or(0.0),
        _ => f64::INFINITY,
    };
    let mut keyed: Vec<_> = members.iter().map(|member| (size(member), member.to_string(), member)).collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    keyed.into_iter().map(|(.., member)| member).collect()
}

pub(super) fn all_match_in_order<T>(
    mut expected: impl Iterator<Item = T>,
    mut given: impl Iterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) -> bool {
    expected.all(|a| given.next().is_some_and(|b| same(&a, &b))) && given.next().is_none()
}

/// Whether each expected member has a given one of its own, with none left over.
pub(super) fn all_match_in_any_order<T>(expected: Vec<T>, given: Vec<T>, same: impl Fn(&T, &T) -> bool) -> bool {
    let mut left = VecDeque::from(given);
    expected.len() == left.len()
        && expected.iter().all(|a| left.iter().position(|b| same(a, b)).and_then(|at| left.remove(at)).is_some())
}

fn is_near(expected: &str, given: &str, tolerance: f64) -> bool {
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
    use serde_json::Value;

    use super::{Match::*, *};

    #[test]
    fn each_rule_accepts_what_it_says_and_no_more() {
        let [exact, normalized, set] =
            [Exact, Normalized, Set].map(|kind| Matcher::for_answer(Some(kind), None).unwrap());
        let numeric = |tolerance| Matcher::for_answer(Some(Numeric), Some(tolerance)).unwrap();
        for (rule, expected, right, wrong) in [
            (exact, "1", r#"[1, 1.0, 1e0]"#, r#"[true, "1", [1], 1.0000000000000002, null]"#),
            (exact, "0", "[-0.0]", "[false, null, 1e-320]"),
            (exact, "9007199254740993", "[9007199254740993]", "[9007199254740992, 9007199254740992.0]"),
            (exact, "-9223372036854775808", "[-9223372036854775808]", "[-9223372036854775809]"),
            (exact, r#"{"a": [1], "b": null}"#, r#"[{"b": null, "a": [1.0]}]"#, r#"[{"a": [1]}]"#),
            (exact, "null", "[null]", r#"["null", "", 0, false, []]"#),
            (normalized, r#""Straße é 1""#, r#"[" STRASSE\n e\u0301\u00a0１"]"#, r#"["strasse e 1", "straßeé1"]"#),
            (normalized, r#"["ΟΔΟΣ", 2]"#, r#"[["οδος", 2.0]]"#, r#"[["οδος", "2"], ["οδος"]]"#),
            (numeric(0.0), "0.3", r#"[0.30000000000000004, " +.3 ", "3e-1"]"#, r#"[0.3000000001, "0.3 m", "", "0,3"]"#),
            (numeric(0.1), "1", "[1.1, 0.9]", r#"[1.1000001, true, null, "NaN", "inf", "1e999", [1]]"#),
            (numeric(0.0), "0", r#"["0.0"]"#, "[1e-300]"),
            (numeric(1.0), "9007199254740993", "[9007199254740994]", r#"[9007199254740995, "9007199254740991.0"]"#),
            (
                numeric(1e-6),
                "70000000000000001",
                r#"["7.0000000000000001e16", "70000000000000000.9999999"]"#,
                r#"[7e16, "7e+16", "70000000000000001.5", "-70000000000000001"]"#,
            ),
            (numeric(0.0), "1000", r#"[999.9999999999999, "0.01e5"]"#, r#"[999.999, "1e-999999999", "1e999999999"]"#),
            (numeric(1e308), "1.7e308", "[1e308]", "[-1.7e308]"),
            (numeric(0.5), r#"[1, "a"]"#, r#"[[1.5, "a"]]"#, r#"[[1, "A"], [1, "a", 1]]"#),
            (set, r#"[1, "a", [2, 3]]"#, r#"[[[2, 3], "a", 1.0, 1]]"#, r#"[[1, "a"], [1, "a", [3, 2]], "a"]"#),
            (set, "[1]", "[[1]]", r#"[{"\u0000set": [1]}]"#),
            (set, r#"[{"a": 1, "b": 2}]"#, r#"[[{"b": 2, "a": 1.0}, {"a": 1, "b": 2}]]"#, r#"[[{"a": 1}]]"#),
        ] {
            let expected: Value = serde_json::from_str(expected).unwrap();
            for (list, want) in [(right, true), (wrong, false)] {
                for given in serde_json::from_str::<Vec<Value>>(list).unwrap() {
                    assert_eq!(
                        rule.accepts(&Datum::from(&expected), &Datum::from(&given)),
                        want,
                        "{rule:?}: {given} for {expected}"
                    );
                }
            }
        }
    }

    #[test]
    fn values_are_matched_as_each_rule_says() {
        let huge = "1".repeat(50);
        for (kind, tolerance, expected, right, wrong) in [
            (None, None, "1", "[1, 1.0]", r#"[true, "1", [1], 1.0000000000000002, NaN]"#),
            (None, None, "[NaN, Infinity, 0]", "[[NaN, Infinity, -0.0]]", "[[0, Infinity, 0], [NaN, -Infinity, 0]]"),
            (None, Some(0.5), &huge, &format!("[{huge}]"), &format!("[{}2]", &huge[1..])),
            (None, Some(0.1), r#"{"a": [1]}"#, r#"[{"a": [1.1]}]"#, r#"[{"a": ["1"]}, {"a": [1], "a": [1]}, {}]"#),
            (None, Some(1e-6), &huge, &format!("[{huge}]"), "[1.1111111111111111e49]"),
            (None, None, "[2, 10]", "[[2, 10]]", r#"[[10, 2], {"\u0000set": [2, 10]}, {}]"#),
            (Some(Set), None, "[2, 10]", r#"[{"\u0000set": [10, 2]}]"#, r#"[{"\u0000set": [2]}, {}]"#),
            (Some(Set), None, r#"{"a": [1, 2]}"#, r#"[{"a": {"\u0000set": [2, 1]}}]"#, r#"[{"a": [2, 1]}]"#),
            (Some(Exact), None, "[1]", "[[1]]", r#"[{"\u0000set": [1]}]"#),
            (Some(Set), None, "[1, [2, 3]]", "[[[2, 3], 1.0, 1]]", "[[1, [3, 2]], [1], 1]"),
        ] {
            let (matching, expected) = (Matcher::new(kind, tolerance).unwrap(), Datum::parse(expected).unwrap());
            for (list, want) in [(right, true), (wrong, false)] {
                for given in as_list(&Datum::parse(list).unwrap()).unwrap() {
                    assert_eq!(matching.accepts(&expected, given), want, "{given} for {expected}");
                }
            }
        }
    }
}
