//! Free-form JSON, built under a limit. A value can take over a hundred times the memory of its text, so the limits
//! are checked while it is read and not afterwards.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub struct JsonLimit {
    what: &'static str,
    /// Of its strings and keys.
    pub bytes: usize,
    pub values: usize,
    /// Lists and objects, which cost the most.
    pub containers: usize,
}

pub const ANSWER: JsonLimit = JsonLimit { what: "an answer", bytes: 8 << 20, values: 250_000, containers: 25_000 };
pub const RECORD: JsonLimit =
    JsonLimit { what: "a record or an annotation", bytes: 256 << 10, values: 20_000, containers: 5000 };

/// `null` is no answer.
pub fn answer<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Value>, D::Error> {
    Ok(Some(read(source, ANSWER)?).filter(|answer| !answer.is_null()))
}

pub fn record<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Map<String, Value>>, D::Error> {
    match read(source, RECORD)? {
        Value::Null => Ok(None),
        Value::Object(fields) => Ok(Some(fields)),
        _ => Err(D::Error::custom("give a JSON object")),
    }
}

fn read<'de, D: Deserializer<'de>>(source: D, limit: JsonLimit) -> Result<Value, D::Error> {
    Builder { limit, bytes: 0, values: 0, containers: 0, depth: 0 }.deserialize(source)
}

struct Builder {
    limit: JsonLimit,
    bytes: usize,
    values: usize,
    containers: usize,
    depth: usize,
}

impl Builder {
    fn check<E: Error>(&self) -> Result<(), E> {
        let JsonLimit { what, bytes, values, containers } = self.limit;
        let excess = if self.bytes > bytes {
            format!("holds at most {} KiB of text", bytes >> 10)
        } else if self.values > values {
            format!("holds at most {values} values")
        } else if self.containers > containers {
            format!("holds at most {containers} lists and objects")
        } else if self.depth > MAX_DEPTH {
            format!("is nested at most {MAX_DEPTH} deep")
        } else {
            return Ok(());
        };
        Err(E::custom(format!("{what} {excess}")))
    }

    fn enter<E: Error>(&mut self) -> Result<(), E> {
        self.containers += 1;
        self.depth += 1;
        self.check()
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        self.values += 1;
        self.check()?;
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        self.bytes += text.len();
        self.check().map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.depth -= 1;
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut fields = Map::new();
        while let Some(name) = source.next_key::<String>()? {
            // serde_json reads such an object as the JSON in its string, which would then escape these limits.
            if name.starts_with("$serde_json::private::") {
                return Err(A::Error::custom("keys that start with $serde_json::private:: are reserved"));
            }
            self.bytes += name.len();
            self.check()?;
            fields.insert(name, source.next_value_seed(&mut *self)?);
        }
        self.depth -= 1;
        Ok(fields.into())
    }
}
