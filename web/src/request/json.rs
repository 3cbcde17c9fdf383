//! JSON from strangers, parsed with limits on its nesting and on the number of its values.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 64;

/// Two bytes of text can make a value, which takes a hundred bytes of memory.
pub(crate) const MOST_VALUES: usize = 250_000;

/// serde_json reads a string under such a key as JSON of its own, each time that a `Value` is
/// deserialized, and starts counting depth afresh.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// It grows with the text, so that raising `max_body_bytes` raises this too.
pub(crate) fn most_values(text: &[u8]) -> usize {
    MOST_VALUES.max(text.len() / 32)
}

/// Parses `json`, which sits inside `depth` arrays and objects of its message.
pub(crate) fn parse(json: &[u8], depth: usize) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    let value = Nested { depth, values: &Cell::new(0), most_values: most_values(json) }
        .deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

#[derive(Clone, Copy)]
struct Nested<'a> {
    depth: usize,
    /// How many the whole text has had so far.
    values: &'a Cell<usize>,
    most_values: usize,
}

impl Nested<'_> {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH {
            return Err(E::custom(format_args!("nesting is over the limit of {MAX_DEPTH} levels")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Nested<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        let most = self.most_values;
        if self.values.replace(self.values.get() + 1) == most {
            return Err(Error::custom(format_args!("the text is over the limit of {most} values")));
        }
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Nested<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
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

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(inner)? {
            array.push(item);
        }
        array.shrink_to_fit();
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        // Gathered first, since a map that grows keeps room for up to three times its entries.
        let mut object = Vec::new();
        while let Some(key) = entries.next_key::<String>()? {
            if key.starts_with(RESERVED_KEYS) {
                return Err(Error::custom(format_args!("keys may not start with {RESERVED_KEYS}")));
            }
            object.push((key, entries.next_value_seed(inner)?));
        }
        Ok(Map::from_iter(object).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_those_of_serde_json() {
        let json = br#"{"b": [null, true, -1, 18446744073709551615, 0.1, "\u00e9[{"], "a": {}}"#;
        let expected: Value = serde_json::from_slice(json).unwrap();
        assert_eq!(parse(json, 0).unwrap().to_string(), expected.to_string());
    }

    #[test]
    fn the_limit_counts_the_levels_around_the_value() {
        let deepest = "[".repeat(MAX_DEPTH) + "]".repeat(MAX_DEPTH).as_str();
        assert!(parse(deepest.as_bytes(), 0).is_ok());
        assert!(parse(deepest.as_bytes(), 1).is_err());
    }

    #[test]
    fn nesting_cannot_hide_in_a_string() {
        let json = br#"{"\u0024serde_json::private::RawValue": "[[]]"}"#;
        assert!(serde_json::from_slice::<Value>(json).unwrap().is_array());
        assert!(parse(json, 0).is_err());
    }
}
