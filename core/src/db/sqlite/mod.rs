//! Opening SQLite: one connection that writes, and others that cannot.

mod checkpoint;
mod exact_sum;
pub(super) mod functions;
mod in_place;
mod raw;
mod readers;
mod transaction;
mod writer;

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use sea_orm::DatabaseConnection;
use sea_orm::sqlx::ConnectOptions;
use sea_orm::sqlx::sqlite::{
    SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous,
};

use self::checkpoint::Checkpoints;
pub(super) use self::raw::HeapLimit;
pub(super) use self::readers::Readers;
use self::transaction::WritingConnection;
pub(super) use self::writer::{Lease, Writer};
use crate::{Error, Result};

/// For queries that are too long to run in place.
pub(super) const READING_THREADS: u32 = 4;

pub(super) struct Connections {
    pub pool: DatabaseConnection,
    pub readers: Readers,
    pub writer: Writer,
}

pub(super) async fn connect(file: &Path, wait: Duration, create: bool) -> Result<Connections> {
    let shared =
        SqliteConnectOptions::new().filename(file).busy_timeout(wait).disable_statement_logging();
    let writing = (shared.clone())
        .create_if_missing(create)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        // A savepoint's journal is never needed after a crash.
        .pragma("temp_store", "memory")
        .pragma("cache_size", "-4000")
        // `Checkpoints` sees to that.
        .pragma("wal_autocheckpoint", "0")
        .pragma("journal_size_limit", "100000000");
    let connection = WritingConnection::open(pool(1), writing).await.map_err(|error| {
        Error::input(format!("Cannot open the database {}: {error}", file.display()))
    })?;
    let reading = shared.pragma("query_only", "on").pragma("cache_size", "-1000");
    Ok(Connections {
        pool: pool(READING_THREADS).connect_lazy_with(reading).into(),
        readers: Readers::new(file.to_owned(), wait),
        writer: Writer::start(connection, Checkpoints::new(file.to_owned()), wait),
    })
}

/// A file with one connection and no write-ahead log, so that it is whole by itself.
pub(super) async fn open_file(file: &Path, is_writable: bool) -> Result<DatabaseConnection> {
    let options = SqliteConnectOptions::new()
        .filename(file)
        .read_only(!is_writable)
        .disable_statement_logging();
    Ok(pool(1).connect_with(options).await.map_err(Error::internal)?.into())
}

fn open_existing(file: &Path, wait: Duration) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(wait)?;
    connection.pragma_update(None, "synchronous", "FULL").map(|()| connection)
}

fn pool(size: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
        .after_connect(|connection, _| Box::pin(functions::register(connection)))
}
