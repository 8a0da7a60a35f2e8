//! `accept`: the ways in which a function's reply may be right, where one `result` cannot say it.

use super::datum::Datum;
use crate::{domain::InvalidInput, verifier::compare::Matcher};

/// That of `numpy.testing.assert_allclose`.
const RELATIVE_TOLERANCE: f64 = 1e-7;

#[derive(Debug)]
pub struct Condition {
    /// The part of a returned object that is tested, or else all of it.
    field: Option<String>,
    test: Test,
    tolerance: f64,
}

#[derive(Debug)]
enum Test {
    Equals(Datum),
    CloseTo(Datum),
    /// A polynomial's coefficients, from the constant up.
    RootOf(Vec<f64>),
}

impl Condition {
    pub fn list(conditions: &Datum) -> Result<Vec<Self>, InvalidInput> {
        let all = match conditions {
            Datum::List(conditions) if !conditions.is_empty() => conditions.iter().map(Self::read).collect(),
            _ => None,
        };
        all.ok_or_else(|| {
            "`accept` must list objects with one of `equals`, `close_to` and `root_of`, and perhaps `field` and a \
             `tolerance` that is not negative"
                .into()
        })
    }

    fn read(condition: &Datum) -> Option<Self> {
        let Datum::Map(fields) = condition else { return None };
        let (mut field, mut tests, mut tolerance) = (None, Vec::new(), 0.0);
        for (name, value) in fields {
            match (name.as_str(), value) {
                ("field", Datum::Text(name)) => field = Some(name.clone()),
                ("tolerance", _) => tolerance = float(value).filter(|it| it.is_finite() && *it >= 0.0)?,
                ("equals", _) => tests.push(Test::Equals(value.clone())),
                ("close_to", _) => tests.push(Test::CloseTo(value.clone())),
                ("root_of", Datum::List(items)) => {
                    tests.push(Test::RootOf(items.iter().map(float).collect::<Option<_>>()?));
                }
                _ => return None,
            }
        }
        let [test] = tests.try_into().ok()?;
        Some(Self { field, test, tolerance })
    }

    pub fn holds(&self, returned: &Datum, matching: Matcher) -> bool {
        let Some(given) = self.field.as_ref().map_or(Some(returned), |name| returned.get(name)) else { return false };
        match &self.test {
            Test::Equals(expected) => matching.accepts(expected, given),
            Test::CloseTo(expected) => self.is_close(expected, given),
            Test::RootOf(coefficients) => float(given).is_some_and(|x| {
                let terms = coefficients.iter().zip(0..).map(|(factor, power)| factor * x.powf(f64::from(power)));
                terms.sum::<f64>().abs() <= self.tolerance
            }),
        }
    }

    fn is_close(&self, expected: &Datum, given: &Datum) -> bool {
        match (float(expected).zip(float(given)), expected, given) {
            (Some((expected, given)), ..) if expected.is_finite() => {
                (given - expected).abs() <= self.tolerance + RELATIVE_TOLERANCE * expected.abs()
            }
            (_, Datum::List(expected), Datum::List(given)) => {
                expected.len() == given.len() && expected.iter().zip(given).all(|(a, b)| self.is_close(a, b))
            }
            _ => expected == given,
        }
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.test {
            Test::Equals(expected) => write!(f, "{expected}"),
            Test::CloseTo(expected) => write!(f, "{expected} within {}", self.tolerance),
            Test::RootOf(coefficients) => write!(f, "a root of {coefficients:?} within {}", self.tolerance),
        }
    }
}

fn float(datum: &Datum) -> Option<f64> {
    if let Datum::Number(number) = datum { number.parse().ok() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_condition_accepts_what_it_says_and_no_more() {
        for (condition, right, wrong) in [
            (r#"{"field": "a", "equals": 1}"#, r#"[{"a": 1.0, "b": 2}]"#, r#"[1, {"a": 2}, {"b": 1}]"#),
            (r#"{"close_to": ["f", 1], "tolerance": 0.5}"#, r#"[["f", 1.5]]"#, r#"[["i", 1], ["f", 1.6], ["f"]]"#),
            (r#"{"close_to": 1e9}"#, "[1000000099]", r#"[1000000101, NaN, Infinity, "1e9", null]"#),
            (r#"{"close_to": Infinity, "tolerance": 1}"#, "[Infinity]", "[1, -Infinity]"),
            (r#"{"root_of": [-4, 0, 1], "tolerance": 0.01}"#, "[2, -2.001]", "[2.01, 0, NaN, Infinity, [2], null]"),
        ] {
            let condition = Condition::read(&Datum::parse(condition).unwrap()).unwrap();
            for (values, holds) in [(right, true), (wrong, false)] {
                let Datum::List(values) = Datum::parse(values).unwrap() else { panic!("{values}") };
                let matching = Matcher::new(None, None).unwrap();
                values.iter().for_each(|it| assert_eq!(condition.holds(it, matching), holds, "{it} for {condition}"));
            }
        }
    }

    #[test]
    fn a_condition_that_is_unclear_is_refused() {
        for list in ["[]", "[{}]", r#"[{"equals": 1, "close_to": 1}]"#, r#"[{"equals": 1, "tolerence": 1}]"#] {
            assert!(Condition::list(&Datum::parse(list).unwrap()).is_err(), "{list}");
        }
    }
}
