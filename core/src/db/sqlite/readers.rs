//! The connections on which queries are tried in place.
//!
//! None is held across a wait, so there are never more than there are threads, and a short query
//! never queues behind a long one.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Connection;
use sea_orm::Statement;

use super::in_place::{self, Attempt, failure};
use crate::db::Cells;

pub(in crate::db) struct Readers {
    file: PathBuf,
    wait: Duration,
    /// `None` once they are closed.
    idle: Mutex<Option<Vec<Connection>>>,
}

impl Readers {
    pub(super) fn new(file: PathBuf, wait: Duration) -> Self {
        Self { file, wait, idle: Mutex::new(Some(Vec::new())) }
    }

    /// All the statements see one state.
    pub(in crate::db) fn query(&self, all: &[Statement]) -> Attempt<Vec<Vec<Cells>>> {
        let Some(idle) = self.idle().as_mut().map(Vec::pop) else { return Ok(None) };
        let connection = idle.map_or_else(|| self.open(), Ok).map_err(failure)?;
        let mark = |sql| connection.prepare_cached(sql).and_then(|mut it| it.raw_execute());
        // A connection that fails is dropped, and its transaction with it.
        mark("BEGIN").map_err(failure)?;
        let rows = in_place::query(&connection, all)?;
        mark("COMMIT").map_err(failure)?;
        if let Some(idle) = self.idle().as_mut() {
            idle.push(connection);
        }
        Ok(rows)
    }

    pub(in crate::db) fn close(&self) {
        *self.idle() = None;
    }

    fn idle(&self) -> MutexGuard<'_, Option<Vec<Connection>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let mut connection = super::open_existing(&self.file, self.wait)?;
        // Every commit empties a reader's cache, so a large one would only take memory.
        connection.execute_batch("PRAGMA query_only = on; PRAGMA cache_size = -500")?;
        in_place::set_up(&mut connection).map(|()| connection)
    }
}
