//! Gives SQLite [`fold`], since its own `lower` knows only ASCII, and an [`ExactSum`], since its
//! own `sum` rounds. Also confines the connection on which an agent's SQL runs.
//!
//! No index or table refers to the functions, so other tools can still open the database.

use std::borrow::Cow;
use std::time::Instant;

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ffi};
use sea_orm::sqlx::{Error, SqliteConnection};

use super::exact_sum::ExactSum;
use super::in_place;
use super::raw::configure;
use crate::fold;

pub(in crate::db) const FOLD: &str = "synapse_fold";
pub(in crate::db) const SUM: &str = "synapse_sum";
pub(in crate::db) const AT_MOST: &str = "synapse_at_most";

pub(in crate::db) async fn register(connection: &mut SqliteConnection) -> Result<(), Error> {
    configure(connection, define).await
}

pub(super) fn define(connection: &mut Connection) -> rusqlite::Result<()> {
    let pure = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function(FOLD, 1, pure, |call| match text_of(call.get_raw(0)) {
        Some(text) if in_place::is_too_long(&text) => fail(ffi::SQLITE_INTERRUPT),
        text => Ok(text.map(|text| fold(&text))),
    })?;
    connection.create_aggregate_function(SUM, 1, pure, Sum)
}

struct Sum;

impl Aggregate<ExactSum, Option<String>> for Sum {
    fn init(&self, _: &mut Context) -> rusqlite::Result<ExactSum> {
        Ok(ExactSum::default())
    }

    fn step(&self, call: &mut Context, sum: &mut ExactSum) -> rusqlite::Result<()> {
        match call.get_raw(0) {
            ValueRef::Real(number) => sum.add_float(number),
            ValueRef::Integer(number) => sum.add_whole(number),
            ValueRef::Text(total) => sum.add_total(&String::from_utf8_lossy(total)),
            ValueRef::Null | ValueRef::Blob(_) => {}
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, sum: Option<ExactSum>) -> rusqlite::Result<Option<String>> {
        Ok(sum.and_then(ExactSum::total))
    }
}

/// [`AT_MOST`] gives its first argument, unless that has more characters than the second says. It
/// also fails after the `deadline`, since no progress handler runs between the values of one row.
pub(in crate::db) async fn register_at_most(
    connection: &mut SqliteConnection,
    deadline: Instant,
) -> Result<(), Error> {
    let at_most = move |call: &mut Context| {
        let most = call.get::<u32>(1)? as usize;
        if Instant::now() >= deadline {
            fail(ffi::SQLITE_INTERRUPT)
        } else if text_of(call.get_raw(0)).is_some_and(|text| text.chars().count() > most) {
            fail(ffi::SQLITE_TOOBIG)
        } else {
            Ok(ToSqlOutput::Arg(0))
        }
    };
    // If it were deterministic, calls on constants would all be made at the start.
    let flags = FunctionFlags::SQLITE_UTF8;
    configure(connection, |it| it.create_scalar_function(AT_MOST, 2, flags, at_most)).await
}

fn fail<T>(code: i32) -> rusqlite::Result<T> {
    Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))
}

fn text_of(value: ValueRef<'_>) -> Option<Cow<'_, str>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(format!("{number:?}").into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}

/// Lets the connection do nothing but select from the tables of DocTypes. A read-only one could
/// still attach a file or change a pragma.
pub(in crate::db) async fn confine(
    connection: &mut SqliteConnection,
    longest_text: i32,
) -> Result<(), Error> {
    const LONGEST_PATTERN: i32 = 1000;
    const MOST_COLUMNS: i32 = 1000;
    configure(connection, |connection| {
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest_text)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, LONGEST_PATTERN)?;
        connection.set_limit(Limit::SQLITE_LIMIT_COLUMN, MOST_COLUMNS)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        connection.authorizer(Some(authorize))
    })
    .await
}

fn authorize(request: AuthContext) -> Authorization {
    let is_allowed = match request.action {
        AuthAction::Select | AuthAction::Recursive => true,
        // An entry of a WITH clause is reported only if none of its columns is read.
        AuthAction::Read { table_name, column_name } => {
            table_name.starts_with("tab") || column_name.is_empty()
        }
        AuthAction::Function { function_name } => {
            !["load_extension", "fts3_tokenizer"].contains(&function_name)
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}
