//! Running a statement on the calling thread.
//!
//! sqlx hands each statement to a thread of its connection, which costs several times what a
//! look-up by key does. So a query is first tried here, and left to sqlx if it turns out to be long.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::{Null, Value};
use rusqlite::{CachedStatement, Connection, ErrorCode};
use sea_orm::{DbErr, RuntimeErr, Statement, sea_query, sqlx};

use crate::db::cells::{Cells, Source};

/// How long queries may keep a thread that has other calls to serve.
const PATIENCE: Duration = Duration::from_millis(1);
const STEPS_BETWEEN_CHECKS: i32 = 200;
/// Folding a text, and matching it, is a single step however long that takes.
const LONGEST_TEXT: usize = 1000;
const KEPT_STATEMENTS: usize = 128;

thread_local! {
    /// Of the query that this thread is running. sqlx's threads never have one.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// `None` leaves the statements to sqlx. They have had no effect.
pub(in crate::db) type Attempt<T> = Result<Option<T>, DbErr>;

struct Hurry;

impl Hurry {
    fn until(deadline: Instant) -> Self {
        DEADLINE.set(Some(deadline));
        Self
    }
}

impl Drop for Hurry {
    fn drop(&mut self) {
        DEADLINE.set(None);
    }
}

pub(super) fn set_up(connection: &mut Connection) -> rusqlite::Result<()> {
    let is_late = || DEADLINE.get().is_some_and(|deadline| Instant::now() > deadline);
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(is_late))?;
    connection.set_prepared_statement_cache_capacity(KEPT_STATEMENTS);
    // Otherwise a statement is parsed and planned anew for each set of values.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    super::functions::define(connection)
}

/// Gives the rows of each statement. One that writes is never broken off, and must come alone.
pub(super) fn query(connection: &Connection, all: &[Statement]) -> Attempt<Vec<Vec<Cells>>> {
    // After a change to the tables this reads the schema anew, which must not be broken off.
    let probe = connection.prepare_cached("SELECT 1 FROM sqlite_schema WHERE 0");
    probe.and_then(|mut probe| probe.exists([])).map_err(failure)?;
    let deadline = Instant::now() + PATIENCE;
    let rows_of = |statement| {
        let Some(mut prepared) = bound(connection, statement)? else { return Ok(None) };
        let _hurry = prepared.readonly().then(|| Hurry::until(deadline));
        match rows(&mut prepared) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::OperationInterrupted) => {
                // The time may have gone into preparing it again, which would then never end.
                prepared.discard();
                Ok(None)
            }
            rows => rows.map(Some),
        }
    };
    all.iter().map(rows_of).collect::<rusqlite::Result<_>>().map_err(failure)
}

/// Whether a query that meets this text should be left to sqlx.
pub(super) fn is_too_long(text: &str) -> bool {
    text.len() > LONGEST_TEXT && DEADLINE.get().is_some()
}

/// Gives the number of rows written.
pub(super) fn execute(connection: &Connection, statement: &Statement) -> Attempt<u64> {
    let run = |mut prepared: CachedStatement| prepared.raw_execute().map(|rows| rows as u64);
    bound(connection, statement).and_then(|it| it.map(run).transpose()).map_err(failure)
}

pub(super) fn failure(error: rusqlite::Error) -> DbErr {
    DbErr::Exec(RuntimeErr::SqlxError(Arc::new(sqlx::Error::AnyDriverError(error.into()))))
}

fn rows(prepared: &mut CachedStatement) -> rusqlite::Result<Vec<Cells>> {
    let width = prepared.column_count();
    let cells = |row: &rusqlite::Row| {
        let mut values = Vec::with_capacity(width);
        for at in 0..width {
            values.push(Value::try_from(row.get_ref(at)?)?);
        }
        Ok(Cells(Source::InPlace(values)))
    };
    prepared.raw_query().mapped(cells).collect()
}

/// Values are spelled as sqlx spells them. `None` if one is of a kind that is too rare to matter.
fn bound<'c>(
    connection: &'c Connection,
    statement: &Statement,
) -> rusqlite::Result<Option<CachedStatement<'c>>> {
    use sea_query::Value::*;
    let mut prepared = connection.prepare_cached(&statement.sql)?;
    for (value, at) in statement.values.iter().flat_map(|values| &values.0).zip(1_usize..) {
        match value {
            String(text) => prepared.raw_bind_parameter(at, text),
            BigInt(number) => prepared.raw_bind_parameter(at, number),
            Int(number) => prepared.raw_bind_parameter(at, number),
            BigUnsigned(Some(number)) if let Ok(number) = i64::try_from(*number) => {
                prepared.raw_bind_parameter(at, number)
            }
            Double(number) => prepared.raw_bind_parameter(at, number),
            Bool(flag) => prepared.raw_bind_parameter(at, flag),
            ChronoDate(date) => prepared.raw_bind_parameter(at, date),
            ChronoDateTime(moment) => prepared.raw_bind_parameter(at, moment),
            ChronoTime(None) | Decimal(None) => prepared.raw_bind_parameter(at, Null),
            _ => return Ok(None),
        }?;
    }
    Ok(Some(prepared))
}
