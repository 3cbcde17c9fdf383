//! What a database's error means to the caller.

use rusqlite::ffi;
use sea_orm::sqlx::error::DatabaseError;
use sea_orm::sqlx::mysql::MySqlDatabaseError;
use sea_orm::sqlx::postgres::PgDatabaseError;
use sea_orm::{DbErr, RuntimeErr, SqlErr, sqlx};

use crate::{Error, ErrorKind};

#[derive(PartialEq, Eq)]
enum Cause {
    Duplicate,
    /// A deadlock or a serialization failure. The same work can succeed at once.
    Collision,
    /// A lock or a connection was not free in time.
    Wait,
    Disconnected,
    DiskFull,
    Other,
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        let meaning = match cause(&error) {
            Cause::Duplicate => {
                Self::conflict("A name, or a value that must be unique, is already in use.")
            }
            Cause::Collision => Self::busy().retryable(),
            Cause::Wait => Self::busy(),
            Cause::Disconnected => Self::new(
                ErrorKind::Busy,
                "The database cannot be reached. Nothing was changed; try again shortly.",
            ),
            Cause::DiskFull => Self::new(
                ErrorKind::Busy,
                "The database's disk is full. Nothing was changed; try again once it has room.",
            ),
            Cause::Other => return Self::internal(error),
        };
        meaning.with_detail(error)
    }
}

/// Where the connection is lost in a commit, nobody on this side knows whether it took effect.
pub(super) fn at_commit(error: DbErr) -> Error {
    if cause(&error) != Cause::Disconnected {
        return error.into();
    }
    let message = "The connection to the database was lost while saving. Check whether the change is there before you repeat it.";
    Error::new(ErrorKind::Unconfirmed, message).with_detail(error)
}

fn cause(error: &DbErr) -> Cause {
    match error {
        _ if matches!(error.sql_err(), Some(SqlErr::UniqueConstraintViolation(_))) => {
            Cause::Duplicate
        }
        DbErr::ConnectionAcquire(_) => Cause::Wait,
        DbErr::Conn(_) => Cause::Disconnected,
        DbErr::Exec(RuntimeErr::SqlxError(error)) | DbErr::Query(RuntimeErr::SqlxError(error)) => {
            match &**error {
                sqlx::Error::Database(error) => reported_cause(error.as_ref()),
                sqlx::Error::AnyDriverError(error) => (error.downcast_ref::<rusqlite::Error>())
                    .and_then(rusqlite::Error::sqlite_extended_error_code)
                    .map_or(Cause::Other, sqlite_cause),
                sqlx::Error::Io(_) | sqlx::Error::Tls(_) => Cause::Disconnected,
                _ => Cause::Other,
            }
        }
        _ => Cause::Other,
    }
}

fn reported_cause(error: &dyn DatabaseError) -> Cause {
    if let Some(error) = error.try_downcast_ref::<PgDatabaseError>() {
        return match error.code() {
            "40001" | "40P01" => Cause::Collision,
            "55P03" => Cause::Wait,
            "53100" => Cause::DiskFull,
            // Connection exceptions, and the server shutting down or ending the session.
            code if code.starts_with("08") || code.starts_with("57P") => Cause::Disconnected,
            _ => Cause::Other,
        };
    }
    if let Some(error) = error.try_downcast_ref::<MySqlDatabaseError>() {
        return match error.number() {
            1213 | 1020 => Cause::Collision,
            1205 => Cause::Wait,
            1021 | 1114 => Cause::DiskFull,
            1053 | 1927 => Cause::Disconnected,
            _ => Cause::Other,
        };
    }
    error.code().and_then(|code| code.parse().ok()).map_or(Cause::Other, sqlite_cause)
}

fn sqlite_cause(code: i32) -> Cause {
    match code {
        ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY => Cause::Duplicate,
        ffi::SQLITE_FULL => Cause::DiskFull,
        // The low byte of an extended result code is its primary code.
        _ if code & 0xff == ffi::SQLITE_BUSY => Cause::Wait,
        _ => Cause::Other,
    }
}
