//! `hidden/key.json`.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::section::{AnswerRule, AnswerSection};
use crate::{
    domain::{
        InvalidInput, invalid,
        task::Match,
        text::{clip, decode, nearest},
        verdict::{Reason, Results, Status, TestResult},
    },
    verifier::{cases::datum::Datum, compare::Matcher},
};

/// The key's path inside `hidden/`.
pub const KEY_FILE: &str = "key.json";

/// Each item's right value, and how it is compared. `null` means that abstaining is right.
pub struct Key(BTreeMap<String, (Value, Matcher)>);

impl Key {
    pub fn parse(bytes: &[u8], section: &AnswerSection) -> Result<Self, InvalidInput> {
        let values = read_items(bytes).map_err(|cause| invalid!("hidden/{KEY_FILE}: {cause}"))?;
        if let Some(unknown) = section.items.keys().find(|item| !values.contains_key(*item)) {
            let meant = nearest(unknown, values.keys().map(String::as_str));
            let hint = meant.map(|meant| format!("; did you mean {meant:?}?")).unwrap_or_default();
            return Err(invalid!("task.toml: [answer.items] names {unknown:?}, which is not in the key{hint}"));
        }
        Matcher::for_answer(section.matching, section.tolerance)
            .map_err(|cause| invalid!("task.toml: [answer]: {cause}"))?;
        let with_rule = |(item, value): (String, Value)| {
            let own = section.items.get(&item).copied().unwrap_or_default();
            let rule = rule_for(&value, own, section).map_err(|cause| invalid!("task.toml: item {item:?}: {cause}"))?;
            Ok((item, (value, rule)))
        };
        values.into_iter().map(with_rule).collect::<Result<_, InvalidInput>>().map(Self)
    }

    /// One test for each item of the key. Items that the key does not have are ignored.
    pub fn grade(&self, answer: &Value) -> Results {
        let mut results = Results::default();
        if !answer.is_object() {
            results.fault = Some(Reason::InvalidSubmission);
            results.notes.push("the answer must be a JSON object that maps each item to its value".into());
        }
        for (item, (expected, rule)) in &self.0 {
            // One message for every wrong value, so that it does not tell where abstaining is right.
            let (status, message) = match answer.get(item) {
                Some(given) if rule.accepts(&expected.into(), &given.into()) => (Status::Passed, None),
                Some(_) => (Status::Failed, Some("the value is not the expected one")),
                None => (Status::Missing, Some("the item is not in the answer; to abstain, give null")),
            };
            let files = vec![KEY_FILE.to_owned()];
            results.record(item.clone(), TestResult { status, files, message: message.map(str::to_owned) });
        }
        results
    }

    pub fn right_answer(&self) -> Value {
        self.0.iter().map(|(item, (value, _))| (item.clone(), value.clone())).collect()
    }
}

fn rule_for(expected: &Value, own: AnswerRule, all: &AnswerSection) -> Result<Matcher, InvalidInput> {
    if own.tolerance.is_some() && own.matching.is_some_and(|matching| matching != Match::Numeric) {
        return Err("`tolerance` goes only with `match = \"numeric\"`".into());
    }
    let matching = own.matching.or(own.tolerance.map(|_| Match::Numeric)).or(all.matching);
    let rule = Matcher::for_answer(matching, own.tolerance.or(all.tolerance))?;
    match matching {
        _ if expected.is_null() => Ok(rule),
        Some(Match::Numeric) if !is_numeric(expected) => Err("its rule is numeric, but its value is no number".into()),
        Some(Match::Set) if own.matching.is_some() && !expected.is_array() => {
            Err("its rule is `set`, but its value is no list".into())
        }
        _ => Ok(rule),
    }
}

fn is_numeric(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().all(is_numeric),
        Value::Object(fields) => fields.values().all(is_numeric),
        _ => value.is_number(),
    }
}

fn read_items(bytes: &[u8]) -> Result<BTreeMap<String, Value>, InvalidInput> {
    let text = decode(bytes)?;
    let not_an_object = || invalid!("it must be a JSON object that maps each item to its value");
    if !text.trim_start().starts_with('{') {
        return Err(not_an_object());
    }
    // Only this error names a line.
    serde_json::from_str::<IgnoredAny>(&text).map_err(InvalidInput::new)?;
    // A `Datum` keeps both of two fields with one name, and every digit of a number.
    let Datum::Map(fields) = Datum::parse(&text)? else { return Err(not_an_object()) };
    let mut items = BTreeMap::new();
    for (item, json) in fields.into_iter().map(|(item, value)| (item, value.to_string())) {
        let fault = |cause: &str| invalid!("item {:?} {cause}", clip(&item, 200));
        if item.contains('\0') {
            return Err(fault("has a NUL in its name"));
        }
        if has_huge_integer(&json) {
            return Err(fault("holds an integer past 64 bits, which would be rounded; write it as a string"));
        }
        let value = serde_json::from_str(&json).map_err(|error| fault(&format!("cannot be read: {error}")))?;
        if items.insert(item.clone(), value).is_some() {
            return Err(fault("is given twice"));
        }
    }
    if items.is_empty() { Err("it has no items, so every answer would pass".into()) } else { Ok(items) }
}

fn has_huge_integer(json: &str) -> bool {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    let outside_strings = unescaped.split('"').step_by(2);
    outside_strings.flat_map(|part| part.split(|c: char| c.is_whitespace() || ",:[]{}".contains(c))).any(|word| {
        let is_integer = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        is_integer && word.parse::<i64>().is_err() && word.parse::<u64>().is_err()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn key(json: &str, rules: &str) -> Result<Key, InvalidInput> {
        Key::parse(json.as_bytes(), &toml::from_str(rules).unwrap())
    }

    fn statuses(key: &Key, answer: Value) -> Vec<Status> {
        key.grade(&answer).tests.values().map(|test| test.status).collect()
    }

    #[test]
    fn abstaining_is_an_answer_and_leaving_out_is_not() {
        let key = key("\u{feff}{\"a\": null,\r\n\"b\": \"heron\"}", "").unwrap();
        assert_eq!(statuses(&key, key.right_answer()), [Status::Passed; 2]);
        assert_eq!(statuses(&key, json!({"b": "heron", "extra": 1})), [Status::Missing, Status::Passed]);
        let wrong = key.grade(&json!({"a": "guess", "b": null}));
        assert_eq!((wrong.status("a"), &wrong.tests["a"]), (Status::Failed, &wrong.tests["b"]));
        assert!(!format!("{wrong:?}").contains("heron"));
        assert_eq!(key.grade(&json!(["heron"])).fault, Some(Reason::InvalidSubmission));
    }

    #[test]
    fn an_items_rule_wins_and_a_bare_tolerance_touches_only_numbers() {
        let rules = "tolerance = 0.5\nitems.b.match = 'exact'\nitems.d.tolerance = 2\nitems.e.match = 'normalized'";
        let key = key(r#"{"a": 1, "b": 1, "c": "1", "d": 1, "e": "X"}"#, rules).unwrap();
        let answer = json!({"a": 1.5, "b": 1.5, "c": "1.0", "d": 3, "e": "x"});
        assert_eq!(
            statuses(&key, answer),
            [Status::Passed, Status::Failed, Status::Failed, Status::Passed, Status::Passed]
        );
    }

    #[test]
    fn a_key_that_cannot_grade_is_refused_with_its_cause() {
        for (json, rules, cause) in [
            ("{}", "", "no items"),
            ("[1]", "", "JSON object"),
            ("{\"a\": 1}\n{", "", "line 2"),
            (r#"{"a": 1, "a": 1}"#, "", "twice"),
            (r#"{"a": ["\"", 18446744073709551616]}"#, "", "64 bits"),
            (r#"{"year": 1}"#, "items.yaer.match = 'exact'", "did you mean \"year\""),
            (r#"{"a": "one"}"#, "match = 'numeric'", "no number"),
            (r#"{"a": "one"}"#, "items.a.tolerance = 1", "no number"),
            (r#"{"a": "one"}"#, "items.a.match = 'set'", "no list"),
            (r#"{"a": 1}"#, "items.a = { match = 'exact', tolerance = 1 }", "only with"),
            (r#"{"a": 1}"#, "tolerance = -1", "negative"),
            (r#"{"a": 1}"#, "items.a.tolerance = nan", "finite"),
        ] {
            let error = key(json, rules).err().map(String::from).unwrap_or_default();
            assert!(error.contains(cause), "{json} with {rules}: {error}");
        }
        assert!(key(r#"{"a": "\\", "b": "18446744073709551616", "c": 1e30}"#, "").is_ok());
    }
}
