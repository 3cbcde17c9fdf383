//! On SQLite: a read-only connection with an authorizer.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use rusqlite::ffi::{SQLITE_FULL, SQLITE_INTERRUPT, SQLITE_NOMEM, SQLITE_TOOBIG};
use sea_orm::sqlx::error::DatabaseError;
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteError, SqliteRow};
use sea_orm::sqlx::{
    self, AssertSqlSafe, ConnectOptions, Executor, Row, SqlSafeStr, SqliteConnection, Statement,
    TypeInfo, ValueRef,
};
use tokio::sync::OwnedSemaphorePermit;

use super::{Cell, Harvest, LONGEST_TEXT, Shape, Stop};
use crate::db::sqlite::{HeapLimit, functions};

const STEPS_BETWEEN_CHECKS: i32 = 100;
const MOST_MEMORY: i64 = 512 << 20;

pub(super) struct Session {
    pub connection: SqliteConnection,
}

impl Session {
    pub(super) async fn open(file: &Path) -> Result<Self, sqlx::Error> {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .read_only(true)
            // What is sorted or set aside goes to disk once it outgrows the cache.
            .pragma("temp_store", "file")
            .row_buffer_size(1)
            .disable_statement_logging();
        let mut connection = options.connect().await?;
        functions::register(&mut connection).await?;
        functions::confine(&mut connection, LONGEST_TEXT as i32).await?;
        Ok(Self { connection })
    }

    /// The query runs on the connection's own thread, which keeps the `seat` until it has ended.
    pub(super) async fn fetch(
        &mut self,
        sql: &str,
        limit: Duration,
        seat: OwnedSemaphorePermit,
        harvest: &mut Harvest,
    ) -> Result<bool, Stop> {
        let (deadline, reader) = (Instant::now() + limit, Arc::new(()));
        let (is_awaited, held) = (Arc::downgrade(&reader), (seat, HeapLimit::new(MOST_MEMORY)));
        self.connection.lock_handle().await?.set_progress_handler(
            STEPS_BETWEEN_CHECKS,
            move || {
                let _held = &held;
                is_awaited.strong_count() > 0 && Instant::now() < deadline
            },
        );
        functions::register_at_most(&mut self.connection, deadline).await?;
        let text = || AssertSqlSafe(sql.to_owned()).into_sql_str();
        let statement = self.connection.prepare(text()).await?;
        harvest.name_columns(statement.columns())?;
        let mut rows = self.connection.fetch(text());
        while let Some(row) = rows.try_next().await? {
            if harvest.is_full() {
                return Ok(true);
            }
            let cells = (0..row.len()).map(|index| cell(harvest, &row, index));
            harvest.push(cells.collect::<Result<_, _>>()?);
        }
        Ok(false)
    }
}

/// A value has a type here, and a column has none.
fn cell(harvest: &Harvest, row: &SqliteRow, index: usize) -> Result<Option<Cell>, sqlx::Error> {
    let value = row.try_get_raw(index)?;
    let number = |text: String| Some(Cell { shape: Shape::Number, text });
    Ok(match value.type_info().name() {
        _ if value.is_null() => None,
        "INTEGER" => number(row.try_get_unchecked::<i64, _>(index)?.to_string()),
        "REAL" => number(format!("{:e}", row.try_get_unchecked::<f64, _>(index)?)),
        _ => Some(harvest.cell(Shape::TextOrTemporal, row.try_get_unchecked(index)?)),
    })
}

pub(super) fn limit(error: &dyn DatabaseError) -> Option<Stop> {
    match error.try_downcast_ref::<SqliteError>().and(error.code())?.parse().ok()? {
        SQLITE_INTERRUPT => Some(Stop::Time),
        SQLITE_TOOBIG | SQLITE_FULL | SQLITE_NOMEM => Some(Stop::Size),
        _ => None,
    }
}
