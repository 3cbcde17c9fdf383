//! Reading a caller's JSON as the value of a field. Nothing is rounded, cut or guessed.

use chrono::{NaiveTime, SubsecRound};
use chrono_tz::Tz;
use rust_decimal::prelude::ToPrimitive;

use super::{Value, number};
use crate::meta::Storage;
use crate::text::quote;
use crate::{Error, Field, FieldType, Json, Result, calendar};

impl Field {
    /// Reads `json` as a value of this field. An error names the field.
    pub(crate) fn parse(&self, json: &Json, zone: Tz) -> Result<Value> {
        if self.is_blank(json) {
            return Ok(self.kind.empty());
        }
        let value = self.read(json, zone).ok_or_else(|| {
            let given = match json {
                _ if self.kind == FieldType::Password => "this value".into(),
                Json::String(text) => quote(text),
                Json::Array(_) => "a list".into(),
                Json::Object(_) => "an object".into(),
                other => other.to_string(),
            };
            Error::input(format!("{given} is not {}.", self.expected())).on(&self.name)
        })?;
        self.accept(value)
    }

    pub(crate) fn is_blank(&self, json: &Json) -> bool {
        let is_free_text = self.kind.storage().is_text() && !self.kind.is_link();
        match json {
            Json::Null => true,
            Json::String(text) if is_free_text => text.is_empty(),
            Json::String(text) => text.trim_start().is_empty(),
            _ => false,
        }
    }

    /// Checks that a value fits this field's type, and gives its one stored form.
    pub(crate) fn accept(&self, value: Value) -> Result<Value> {
        let at_field = |error: Error| error.on(&self.name);
        match (self.kind.storage(), value) {
            (_, Value::Null) => Ok(self.kind.empty()),
            (Storage::Text | Storage::LongText, Value::Text(text)) => {
                if text.contains('\0') {
                    return Err(at_field(Error::input("text cannot hold the NUL character.")));
                }
                Ok(match self.choice(&text) {
                    Some(choice) if choice != text => choice.into(),
                    _ if text.is_empty() => Value::Null,
                    _ => Value::Text(text),
                })
            }
            (Storage::Integer, Value::Int(number)) if self.kind.holds(number) => Ok(number.into()),
            (Storage::Decimal, value @ (Value::Int(_) | Value::Decimal(_))) => {
                let number = value.as_decimal().unwrap_or_default();
                number::within_limits(number).map(Value::Decimal).map_err(at_field)
            }
            (Storage::Date, value @ Value::Date(_)) => Ok(value),
            (Storage::Datetime, Value::Datetime(moment)) => Ok(moment.trunc_subsecs(6).into()),
            (Storage::Time, Value::Time(time)) => Ok(time.trunc_subsecs(6).into()),
            (_, value @ Value::Sealed(_)) if self.kind == FieldType::Password => Ok(value),
            _ => Err(at_field(Error::input(format!("the value must be {}.", self.expected())))),
        }
    }

    fn read(&self, json: &Json, zone: Tz) -> Option<Value> {
        let text = || json.as_str().map(str::trim);
        Some(match self.kind.storage() {
            Storage::Text | Storage::LongText => Value::Text(self.read_text(json)?),
            Storage::Integer => match json {
                Json::Bool(flag) if self.kind == FieldType::Check => (*flag).into(),
                _ => number::parse_decimal(json).filter(|n| n.is_integer())?.to_i64()?.into(),
            },
            Storage::Decimal => number::parse_decimal(json)?.into(),
            Storage::Date => match text()?.split_once([' ', 'T']) {
                Some((date, time)) if calendar::parse_time(time) == Some(NaiveTime::MIN) => {
                    calendar::parse_date(date)?.into()
                }
                _ => calendar::parse_date(text()?)?.into(),
            },
            Storage::Datetime => calendar::parse_datetime(text()?, zone)?.into(),
            Storage::Time => calendar::parse_time(text()?)?.into(),
            Storage::Rows | Storage::None => return None,
        })
    }

    fn read_text(&self, json: &Json) -> Option<String> {
        let is_name = self.kind.is_link() || self.kind == FieldType::Select;
        match json {
            Json::String(text) if is_name => Some(text.trim().to_owned()),
            Json::String(text) => Some(text.clone()),
            // Names and choices can be all digits.
            Json::Number(number) if is_name && !number.is_f64() => Some(number.to_string()),
            Json::Array(_) | Json::Object(_) if self.kind.is_json() => Some(json.to_string()),
            _ => None,
        }
    }

    fn expected(&self) -> &'static str {
        match (self.kind, self.kind.storage()) {
            (FieldType::Check, _) => "0 or 1",
            (FieldType::Int, _) => "a whole number between -2147483648 and 2147483647",
            (_, Storage::Integer) => "a whole number of at most 15 digits",
            (_, Storage::Decimal) => "a number written like 1234.5, of at most 15 digits",
            (_, Storage::Date) => "a date written YYYY-MM-DD or DD-MM-YYYY",
            (_, Storage::Datetime) => {
                "a time that exists in the site's zone, written YYYY-MM-DD HH:MM:SS (to the microsecond)"
            }
            (_, Storage::Time) => "a time written HH:MM:SS",
            (_, Storage::Rows) => "a list of rows",
            _ => "text",
        }
    }
}
