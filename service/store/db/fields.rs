//! Reading the JSON objects that callers supplied: records and annotations.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value, value::RawValue};
use sqlx::{
    Decode, Postgres, Type,
    error::BoxDynError,
    postgres::{PgTypeInfo, PgValueRef},
    types::Json,
};

/// Parsers give up at 128 levels, and a reply wraps an object in a few more.
const MAX_DEPTH: usize = 100;

/// An object in which whatever lies too deep for a reply is a string that holds its JSON. Only rows from before the
/// limit on depth have any.
pub(in crate::store) struct Fields(Map<String, Value>);

impl From<Fields> for Map<String, Value> {
    fn from(fields: Fields) -> Self {
        fields.0
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        // Parsed by itself, so that the levels around it do not count towards the parser's limit.
        let text = <&RawValue>::deserialize(source)?.get();
        serde_json::from_str(&flattened(text)).map(Self).map_err(D::Error::custom)
    }
}

pub(in crate::store) fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Map<String, Value>, D::Error> {
    Fields::deserialize(source).map(Into::into)
}

impl Type<Postgres> for Fields {
    fn type_info() -> PgTypeInfo {
        Json::<Self>::type_info()
    }
}

impl<'r> Decode<'r, Postgres> for Fields {
    fn decode(value: PgValueRef<'r>) -> Result<Self, BoxDynError> {
        Json::<Self>::decode(value).map(|json| json.0)
    }
}

/// Quotes each list and object that is deeper than `MAX_DEPTH`. `json` is valid.
fn flattened(json: &str) -> String {
    let (mut flat, mut copied) = (String::with_capacity(json.len()), 0);
    let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
    for (at, byte) in json.bytes().enumerate() {
        match (in_string, byte) {
            (true, _) if is_escaped => is_escaped = false,
            (true, b'\\') => is_escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') => {
                if depth == MAX_DEPTH {
                    flat += &json[std::mem::replace(&mut copied, at)..at];
                }
                depth += 1;
            }
            (false, b']' | b'}') => {
                depth -= 1;
                if depth == MAX_DEPTH {
                    flat += &Value::from(&json[std::mem::replace(&mut copied, at + 1)..=at]).to_string();
                }
            }
            _ => {}
        }
    }
    flat + &json[copied..]
}
