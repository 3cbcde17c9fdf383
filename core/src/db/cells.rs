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

    /// Only the servers have such a type.
    pub(super) fn decimal(&self, index: usize) -> Result<Option<Decimal>> {
        match &self.0 {
            Source::Driver(row) => Ok(row.try_get_by_index(index)?),
            Source::InPlace(_) => Err(Error::internal("SQLite has no decimals")),
        }
    }
}
