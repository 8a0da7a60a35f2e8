//! JSON as Python writes it: integers of any size, `NaN` and `Infinity`, and objects that keep their order.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::domain::InvalidInput;

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Null,
    Bool(bool),
    /// As it was written.
    Number(String),
    Text(String),
    List(Vec<Datum>),
    Map(Vec<(String, Datum)>),
}

impl Datum {
    pub fn parse(json: &str) -> Result<Self, InvalidInput> {
        serde_json::from_str(&tagged(json)).map_err(|error| {
            // Its place is one in the tagged text.
            error.to_string().split(" at line ").next().unwrap_or_default().into()
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A string's content, or a number as it was written.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Number(text) => Some(text),
            _ => None,
        }
    }
}

impl From<&Value> for Datum {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            // Plain decimal, so that `1.0` is spelled as `1` is. Adding zero turns -0 into 0.
            Value::Number(number) => Self::Number(match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) => (float + 0.0).to_string(),
                None => number.to_string(),
            }),
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Object(fields) => Self::Map(fields.iter().map(|(key, value)| (key.clone(), value.into())).collect()),
        }
    }
}

/// Turns each number into a string that starts with `n`, and starts each real string with `s`. serde_json would round
/// or refuse the numbers.
fn tagged(json: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).unwrap_or(rest.len());
        let mut length = word.max(first.len_utf8());
        if first == '"' {
            let mut escaped = false;
            let end = rest.bytes().skip(1).position(|byte| {
                let ends = byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
                ends
            });
            length = end.map_or(rest.len(), |end| end + 2);
            out.extend(["\"s", &rest[1..length]]);
        } else if is_number(&rest[..word]) {
            out.extend(["\"n", &rest[..word], "\""]);
        } else {
            out.push_str(&rest[..length]);
        }
        rest = &rest[length..];
    }
    out
}

fn is_number(word: &str) -> bool {
    matches!(word, "NaN" | "Infinity" | "-Infinity")
        || (word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok())
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(tagged: D) -> Result<Self, D::Error> {
        tagged.deserialize_any(Untag)
    }
}

struct Untag;

impl<'de> Visitor<'de> for Untag {
    type Value = Datum;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Datum, E> {
        Ok(Datum::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Datum, E> {
        Ok(Datum::Bool(value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Datum, E> {
        match text.split_at_checked(1) {
            Some(("n", number)) => Ok(Datum::Number(number.to_owned())),
            Some(("s", text)) => Ok(Datum::Text(text.to_owned())),
            _ => Err(E::custom("expected a value")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Datum, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Datum::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Datum, A::Error> {
        let entries = std::iter::from_fn(|| fields.next_entry().transpose()).map(|entry| match entry? {
            (Datum::Text(key), value) => Ok((key, value)),
            _ => Err(A::Error::custom("a key must be a string")),
        });
        entries.collect::<Result<_, _>>().map(Datum::Map)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |text: &str| Value::from(text);
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => f.write_str(number),
            Self::Text(text) => write!(f, "{}", quoted(text)),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(",")),
            Self::Map(fields) => {
                let fields: Vec<_> = fields.iter().map(|(key, value)| format!("{}:{value}", quoted(key))).collect();
                write!(f, "{{{}}}", fields.join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_the_order_of_keys_survive() {
        let json = r#"{"z":[NaN,-Infinity,1.0,1e999,123456789012345678901234567890],"a":["n1","é\"2\\",true,null]}"#;
        assert_eq!(Datum::parse(json).unwrap().to_string(), json);
    }

    #[test]
    fn what_is_not_json_is_refused() {
        for json in ["", "\"", "\"é", "01", "1.", "-", "nan", "{1: 2}", "[1 2]", "é", &"[".repeat(10_000)] {
            assert!(Datum::parse(json).is_err(), "{json}");
        }
    }
}
