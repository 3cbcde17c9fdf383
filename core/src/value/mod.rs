//! The value of a field.

mod number;
mod parse;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use chrono_tz::Tz;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};

pub(crate) use self::number::{
    decimal_from_text, from_float, parse_decimal, short_decimal, to_float,
};
use crate::Json;
use crate::calendar::{self, DateStyle};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    #[default]
    Null,
    Int(i64),
    Decimal(Decimal),
    Text(String),
    Date(NaiveDate),
    Datetime(DateTime<Utc>),
    Time(NaiveTime),
    /// A Password field as it is stored. See [`Context::password`](crate::Context::password).
    #[doc(hidden)]
    Sealed(String),
}

/// How dates and times are shown. See [`Tx::format`](crate::Tx::format).
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub(crate) zone: Tz,
    pub(crate) dates: DateStyle,
}

impl Value {
    /// Stands in for a secret wherever its presence is worth showing.
    #[doc(hidden)]
    pub const MASK: &str = "********";

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Neither empty nor zero.
    pub fn is_set(&self) -> bool {
        !self.is_null() && !self.as_decimal().is_some_and(|number| number.is_zero())
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Self::Int(number) => Some(Decimal::from(*number)),
            Self::Decimal(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_date(&self) -> Option<NaiveDate> {
        match self {
            Self::Date(date) => Some(*date),
            _ => None,
        }
    }

    pub fn as_datetime(&self) -> Option<DateTime<Utc>> {
        match self {
            Self::Datetime(moment) => Some(*moment),
            _ => None,
        }
    }

    /// The value as callers see it.
    pub fn show(&self, format: Format) -> Json {
        match self {
            Self::Date(date) => calendar::write_date(*date, format.dates).into(),
            Self::Datetime(at) => calendar::write_datetime(*at, format.zone, format.dates).into(),
            _ => self.to_json(),
        }
    }

    /// The value in a form that means the same on every site: ISO dates, and times in UTC.
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Int(number) => (*number).into(),
            Self::Decimal(number) => number::to_json(*number),
            Self::Text(text) => text.as_str().into(),
            Self::Date(date) => calendar::write_date(*date, DateStyle::Iso).into(),
            Self::Datetime(at) => at.to_rfc3339_opts(chrono::SecondsFormat::Micros, true).into(),
            Self::Time(time) => calendar::write_time(*time).into(),
            Self::Sealed(_) => Self::MASK.into(),
        }
    }

    /// The value as text, as in a name.
    pub(crate) fn to_text(&self) -> String {
        match (self.as_decimal(), self.to_json()) {
            (Some(number), _) => number.normalize().to_string(),
            (None, Json::String(text)) => text,
            _ => String::new(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Int, i64 => Int, Decimal => Decimal, &str => Text, String => Text,
    NaiveDate => Date, DateTime<Utc> => Datetime, NaiveTime => Time
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
