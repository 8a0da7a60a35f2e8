//! Whether a program's output, or a function's result, counts as the expected one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::datum::Datum;
use crate::{
    domain::manifest::Match,
    verifier::compare::{Rule, is_near, normalize},
};

/// The one key of the object that stands for a Python set.
const SET: &str = "\0set";

#[derive(Clone, Copy, Debug)]
pub struct Matching {
    kind: Option<Match>,
    tolerance: Option<f64>,
}

impl Matching {
    pub fn new(kind: Option<Match>, tolerance: Option<f64>) -> Result<Self, String> {
        Rule::new(kind, tolerance)?;
        let tolerance = match kind {
            Some(Match::Exact) => None,
            Some(Match::Numeric) => tolerance.or(Some(0.0)),
            _ => tolerance,
        };
        Ok(Self { kind, tolerance })
    }

    pub fn accepts_text(self, expected: &str, given: &str) -> bool {
        let same = |expected: &&str, given: &&str| self.same_line(expected, given);
        match self.kind {
            Some(Match::Exact) => expected == given,
            Some(Match::Normalized) => self.same_line(&normalize(expected), &normalize(given)),
            Some(Match::Set) => {
                let members = |text| Vec::from_iter(lines(text).collect::<BTreeSet<_>>());
                pair_off(members(expected), members(given), same)
            }
            _ => in_step(lines(expected), lines(given), same),
        }
    }

    fn same_line(self, expected: &str, given: &str) -> bool {
        let same_token = |a: &&str, b: &&str| a == b || self.same_number(a, b);
        expected == given || (self.tolerance.is_some() && in_step(tokens(expected), tokens(given), same_token))
    }

    pub fn accepts(self, expected: &Datum, given: &Datum) -> bool {
        match (self.kind, expected, given) {
            (Some(Match::Set), Datum::List(expected), _) => {
                let Some(given) = as_set(given).or(as_list(given)) else { return false };
                let members = |list| {
                    let mut members = sorted(list);
                    members.dedup_by(|a, b| Self { tolerance: None, ..self }.same(a, b));
                    members
                };
                pair_off(members(expected), members(given), |a, b| self.same(a, b))
            }
            _ => self.same(expected, given),
        }
    }

    fn same(self, expected: &Datum, given: &Datum) -> bool {
        use Datum::{List, Map, Number, Text};
        match (expected, given) {
            (Number(expected), Number(given)) => self.same_number(expected, given),
            (Text(a), Text(b)) if self.kind == Some(Match::Normalized) => normalize(a) == normalize(b),
            (List(expected), List(given)) => in_step(expected.iter(), given.iter(), |a, b| self.same(a, b)),
            (List(expected), Map(_)) if self.kind == Some(Match::Set) => {
                as_set(given).is_some_and(|given| pair_off(sorted(expected), sorted(given), |a, b| self.same(a, b)))
            }
            (Map(expected), Map(given)) => {
                let by_key: BTreeMap<_, _> = given.iter().map(|(key, value)| (key, value)).collect();
                expected.len() == given.len()
                    && by_key.len() == given.len()
                    && expected.iter().all(|(key, a)| by_key.get(key).is_some_and(|b| self.same(a, b)))
            }
            _ => expected == given,
        }
    }

    fn same_number(self, expected: &str, given: &str) -> bool {
        let (Some(a), Some(b)) = (exact(expected), exact(given)) else { return false };
        a == b || self.tolerance.is_some_and(|tolerance| is_near(expected, given, tolerance))
    }
}

fn is_integer(number: &str) -> bool {
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// A text that is the same for equal numbers. NaN equals itself.
fn exact(number: &str) -> Option<String> {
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

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end().lines().flat_map(|line| line.trim_end().split('\r')).map(str::trim_end)
}

/// Words, and the punctuation that commonly stands next to a number.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let is_mark = |c: char| ",;:=()[]{}%".contains(c);
    let pieces = line.split_whitespace().flat_map(move |word| word.split_inclusive(is_mark));
    let split = pieces.flat_map(move |piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(is_mark).len())));
    split.filter(|token| !token.is_empty())
}

fn as_list(datum: &Datum) -> Option<&[Datum]> {
    if let Datum::List(items) = datum { Some(items) } else { None }
}

fn as_set(datum: &Datum) -> Option<&[Datum]> {
    datum.get(SET).and_then(as_list)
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

fn in_step<T>(
    mut expected: impl Iterator<Item = T>,
    mut given: impl Iterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) -> bool {
    expected.all(|a| given.next().is_some_and(|b| same(&a, &b))) && given.next().is_none()
}

/// Whether each expected member has a given one of its own, with none left over.
fn pair_off<T>(expected: Vec<T>, given: Vec<T>, same: impl Fn(&T, &T) -> bool) -> bool {
    let mut left = VecDeque::from(given);
    expected.len() == left.len()
        && expected.iter().all(|a| left.iter().position(|b| same(a, b)).and_then(|at| left.remove(at)).is_some())
}

#[cfg(test)]
mod tests {
    use super::{Match::*, *};

    #[test]
    fn text_is_matched_as_each_rule_says() {
        for (kind, tolerance, expected, right, wrong) in [
            (
                None,
                None,
                "a 1\nb\n",
                &["a 1 \r\nb", "a 1\rb\n\n"][..],
                &["a  1\nb", " a 1\nb", "a 1.0\nb", "a 1\n\nb"][..],
            ),
            (None, None, "", &["\n"], &["0"]),
            (Some(Exact), Some(1.0), "1\n", &["1\n"], &["1", "1\r\n", "2\n"]),
            (Some(Normalized), None, "Yes\nNo", &["YES no\n"], &["yesno"]),
            (Some(Set), None, "a\nb", &["b\na\n"], &["a", "a\nb\nc"]),
            (None, Some(0.1), "x=(1, 2)", &["x=(1.05,  2e0)"], &["x=(1.2, 2)", "y=(1, 2)", "x=(nan, 2)", "x=(1, 2) 3"]),
            (None, Some(1e-6), "70000000000000001", &["70000000000000001.0"], &["7e+16", "70000000000000000.0"]),
            (None, Some(1e-6), "70000000000000000", &["7e+16"], &["70000000000000001.0", "7.000000000000001e+16"]),
            (None, Some(1e-6), "6.02e23", &["6.0200000000000006e+23"], &["6.03e23"]),
            (None, Some(0.1), "nan inf", &["NaN inf"], &["0 inf", "nan -inf", "nan\ninf"]),
        ] {
            let matching = Matching::new(kind, tolerance).unwrap();
            right.iter().for_each(|given| assert!(matching.accepts_text(expected, given), "{given:?}"));
            wrong.iter().for_each(|given| assert!(!matching.accepts_text(expected, given), "{given:?}"));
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
            let (matching, expected) = (Matching::new(kind, tolerance).unwrap(), Datum::parse(expected).unwrap());
            for (list, want) in [(right, true), (wrong, false)] {
                for given in as_list(&Datum::parse(list).unwrap()).unwrap() {
                    assert_eq!(matching.accepts(&expected, given), want, "{given} for {expected}");
                }
            }
        }
    }
}
