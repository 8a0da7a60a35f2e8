//! Whether a program's output counts as the expected one.

use std::collections::BTreeSet;

use crate::{
    domain::task::Match,
    verifier::compare::{Matcher, all_match_in_any_order, all_match_in_order, normalize},
};

impl Matcher {
    pub fn accepts_text(self, expected: &str, given: &str) -> bool {
        let same = |expected: &&str, given: &&str| self.same_line(expected, given);
        match self.kind {
            Some(Match::Exact) => expected == given,
            Some(Match::Normalized) => self.same_line(&normalize(expected), &normalize(given)),
            Some(Match::Tokens) => {
                expected.split_whitespace().eq(given.split_whitespace()) || self.same_line(expected, given)
            }
            Some(Match::Set) => {
                let members = |text| Vec::from_iter(lines(text).collect::<BTreeSet<_>>());
                all_match_in_any_order(members(expected), members(given), same)
            }
            _ => all_match_in_order(lines(expected), lines(given), same),
        }
    }

    fn same_line(self, expected: &str, given: &str) -> bool {
        let same_token = |a: &&str, b: &&str| a == b || self.same_number(a, b);
        expected == given
            || (self.tolerance.is_some() && all_match_in_order(tokens(expected), tokens(given), same_token))
    }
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
            (Some(Tokens), None, "a 1\nb", &[" a\t1 b\n"], &["A 1 b", "a 01 b", "a1 b"]),
            (Some(Tokens), Some(0.1), "1\n2", &["1.05 2"], &["1.2 2", "1"]),
            (Some(Set), None, "a\nb", &["b\na\n"], &["a", "a\nb\nc"]),
            (None, Some(0.1), "x=(1, 2)", &["x=(1.05,  2e0)"], &["x=(1.2, 2)", "y=(1, 2)", "x=(nan, 2)", "x=(1, 2) 3"]),
            (None, Some(1e-6), "70000000000000001", &["70000000000000001.0"], &["7e+16", "70000000000000000.0"]),
            (None, Some(1e-6), "70000000000000000", &["7e+16"], &["70000000000000001.0", "7.000000000000001e+16"]),
            (None, Some(1e-6), "6.02e23", &["6.0200000000000006e+23"], &["6.03e23"]),
            (None, Some(0.1), "nan inf", &["NaN inf"], &["0 inf", "nan -inf", "nan\ninf"]),
        ] {
            let matching = Matcher::new(kind, tolerance).unwrap();
            right.iter().for_each(|given| assert!(matching.accepts_text(expected, given), "{given:?}"));
            wrong.iter().for_each(|given| assert!(!matching.accepts_text(expected, given), "{given:?}"));
        }
    }

    #[test]
    fn a_number_may_be_within_either_tolerance() {
        let matching = |kind, absolute| Matcher::new(kind, absolute).unwrap().with_relative_tolerance(Some(1e-6));
        for (kind, absolute, expected, right, wrong) in [
            (None, None, "-2e9", "-2000001999.5", "-2000002001"),
            (None, None, "0", "0.0", "1e-9"),
            (None, Some(1e-3), "0 1000000", "0.001 1000001", "0.001 1000001.1"),
            (None, None, "inf", "inf", "1e308"),
            (Some(Exact), None, "1000000", "1000000", "1000000.1"),
        ] {
            let matching = matching(kind, absolute).unwrap();
            assert!(matching.accepts_text(expected, right) && !matching.accepts_text(expected, wrong), "{expected}");
        }
    }
}
