//! The project's only unsafe code: reaching past sqlx, to its connections and to SQLite itself.

#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, ffi};
use sea_orm::sqlx::sqlite::LockedSqliteHandle;
use sea_orm::sqlx::{Error, SqliteConnection};

/// Sets up one of sqlx's connections with rusqlite, which has an API for functions and limits.
pub(super) async fn configure(
    connection: &mut SqliteConnection,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<()>,
) -> Result<(), Error> {
    let mut handle = connection.lock_handle().await?;
    // SAFETY: the view is dropped here, while the lock keeps the connection open and unshared.
    let view = unsafe { view_of(&mut handle) };
    view.and_then(|mut view| work(&mut view)).map_err(refused)
}

/// One of sqlx's connections as rusqlite sees it, for as long as sqlx keeps it open.
#[derive(Clone, Default)]
pub(super) struct Twin(Arc<Mutex<Option<Connection>>>);

struct EndOnDrop(Twin);

impl Twin {
    /// The connection must have been opened as `serialized`.
    pub(super) async fn of(
        connection: &mut SqliteConnection,
        set_up: fn(&mut Connection) -> rusqlite::Result<()>,
    ) -> Result<Self, Error> {
        let mut handle = connection.lock_handle().await?;
        // SAFETY: SQLite lets threads share a serialized connection. sqlx drops its hooks before it
        // closes one, and the hook below takes the view and its statements along.
        let view = unsafe { view_of(&mut handle) };
        let view = view.and_then(|mut view| set_up(&mut view).map(|()| view)).map_err(refused)?;
        let twin = Self(Arc::new(Mutex::new(Some(view))));
        let end = EndOnDrop(twin.clone());
        handle.set_rollback_hook(move || {
            let _owned = &end;
        });
        Ok(twin)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Option<Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

/// Flushes the database file to disk. It cannot be opened beside SQLite for that, since closing it
/// again would release every lock that the process has on it.
pub(super) fn sync(connection: &Connection) {
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    // SAFETY: the connection is open and is ours alone. SQLite stores a pointer to its own file
    // object, which lives as long as the connection, and has no methods unless it is open.
    unsafe {
        let (name, request) = (c"main".as_ptr(), ffi::SQLITE_FCNTL_FILE_POINTER);
        ffi::sqlite3_file_control(connection.handle(), name, request, (&raw mut file).cast());
        if let Some(sync) = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync) {
            sync(file, ffi::SQLITE_SYNC_NORMAL);
        }
    }
}

fn refused(error: rusqlite::Error) -> Error {
    Error::Configuration(error.into())
}

/// # Safety
/// The result must be dropped before the connection is closed.
unsafe fn view_of(handle: &mut LockedSqliteHandle) -> rusqlite::Result<Connection> {
    // SAFETY: the handle is that of an open connection, which the view never closes.
    unsafe { Connection::from_handle(handle.as_raw_handle().as_ptr()) }
}

/// While one exists, SQLite may take only so much more memory than it had. The limit holds for the
/// whole process, so it is the last resort against a query that no other limit has stopped.
pub(in crate::db) struct HeapLimit(());

static HEAP_LIMITS: Mutex<usize> = Mutex::new(0);

impl HeapLimit {
    pub(in crate::db) fn new(headroom: i64) -> Self {
        let mut count = HEAP_LIMITS.lock().unwrap_or_else(PoisonError::into_inner);
        if *count == 0 {
            // SAFETY: both take SQLite's own lock, and no pointer.
            unsafe { ffi::sqlite3_hard_heap_limit64(ffi::sqlite3_memory_used() + headroom) };
        }
        *count += 1;
        Self(())
    }
}

impl Drop for HeapLimit {
    fn drop(&mut self) {
        let mut count = HEAP_LIMITS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            // SAFETY: as above. Zero lifts the limit.
            unsafe { ffi::sqlite3_hard_heap_limit64(0) };
        }
    }
}
