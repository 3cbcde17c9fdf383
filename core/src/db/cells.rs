//! One row of a result, whichever way its statement ran.

use rusqlite::types::{FromSql, Value};
use rust_decimal::Decimal;
use sea_orm::{QueryResult, TryGetable};

use crate::{Error, Result};

pub struct Cells(pub(super) Source);

pub(super) enum Source {
    Driver(QueryResult),
    InPlace(Vec<Value>),
}

impl From<QueryResult> for Cells {
    fn from(row: QueryResult) -> Self {
        Self(Source::Driver(row))
    }
}

impl Cells {
    pub fn get<T: TryGetable + FromSql>(&self, index: usize) -> Result<T> {
        match &self.0 {
            Source::Driver(row) => Ok(row.try_get_by_index(index)?),
            Source::InPlace(values) => {
                let value = values.get(index).ok_or_else(|| Error::internal("no such column"))?;
                T::column_result(value.into()).map_err(Error::internal)
            }
        }
    }

    /// SQLite holds these as text, which `parse` reads sooner than a format string would.
    pub(super) fn temporal<T: TryGetable>(
        &self,
        index: usize,
        parse: fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Source::Driver(row) = &self.0 else {
            let read =
                |text: String| parse(&text).ok_or_else(|| Error::internal("not a date or time"));
            return self.get::<Option<String>>(index)?.map(read).transpose();
        };
        Ok(row.try_get_by_index(index)?)
    }

    /// Only the servers have such a type.
    pub(super) fn decimal(&self, index: usize) -> Result<Option<Decimal>> {
        match &self.0 {
            Source::Driver(row) => Ok(row.try_get_by_index(index)?),
            Source::InPlace(_) => Err(Error::internal("SQLite has no decimals")),
        }
    }
}
