//! Copying the write-ahead log into the database, beside the writer.
//!
//! Left to SQLite, a commit would do all of it now and then, and every call would wait. Here the
//! writer waits only for the last few pages, after which the log starts over.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::task::{JoinHandle, spawn_blocking};

/// How long the writer may wait for readers to leave the log.
const PATIENCE: Duration = Duration::from_millis(20);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// After a long reader has kept the log from starting over.
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(2);
/// Fewer are not worth two more flushes to disk.
const FEWEST_PAGES: i64 = 1000;
const MOST_PAGES: i64 = 12_000;

pub(super) struct Checkpoints {
    log: Arc<Log>,
    /// Gives the number of pages in the log.
    copying: Option<JoinHandle<Option<i64>>>,
    next_look: Instant,
    next_attempt: Instant,
}

struct Log {
    file: PathBuf,
    connection: Mutex<Option<Connection>>,
}

struct Progress {
    is_blocked: bool,
    pages: i64,
    copied: i64,
}

impl Checkpoints {
    pub(super) fn new(file: PathBuf) -> Self {
        let (log, now) = (Arc::new(Log { file, connection: Mutex::default() }), Instant::now());
        Self { log, copying: None, next_look: now, next_attempt: now }
    }

    /// For the writer to call between its transactions.
    pub(super) async fn tend(&mut self) {
        let now = Instant::now();
        if let Some(copied) = self.copying.take_if(|task| task.is_finished())
            && copied.await.is_ok_and(|pages| pages > Some(knob("MOST", MOST_PAGES)))
            && now >= self.next_attempt
        {
            let log = self.log.clone();
            let restart = spawn_blocking(move || log.checkpoint("RESTART")).await;
            if restart.ok().flatten().is_none_or(|progress| progress.is_blocked) {
                self.next_attempt = now + BETWEEN_ATTEMPTS;
            }
        }
        if self.copying.is_none() && now >= self.next_look {
            self.next_look =
                now + Duration::from_millis(knob("LOOK", BETWEEN_LOOKS.as_millis() as i64) as u64);
            let log = self.log.clone();
            self.copying = Some(spawn_blocking(move || log.copy()));
        }
    }

    pub(super) async fn close(self) {
        if let Some(task) = self.copying {
            let _ = task.await;
        }
    }
}

pub(super) fn knob(name: &str, default: i64) -> i64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

impl Log {
    fn copy(&self) -> Option<i64> {
        let Progress { pages, copied, .. } = self.checkpoint("NOOP")?;
        if pages - copied >= knob("FEWEST", FEWEST_PAGES) {
            self.checkpoint("PASSIVE")?;
            if pages > knob("MOST", MOST_PAGES) && knob("TWICE", 1) == 1 {
                // What was written meanwhile is less, and leaves the writer less again.
                self.checkpoint("PASSIVE")?;
            }
        }
        Some(pages)
    }

    /// A failure, as on a full disk, loses nothing: the pages stay in the log.
    fn checkpoint(&self, mode: &str) -> Option<Progress> {
        let mut kept = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || super::open_existing(&self.file, PATIENCE);
        let outcome = kept.take().map_or_else(open, Ok).and_then(|connection| {
            kept.insert(connection).query_row(
                &format!("PRAGMA wal_checkpoint({mode})"),
                [],
                |row| {
                    Ok(Progress {
                        is_blocked: row.get(0)?,
                        pages: row.get(1)?,
                        copied: row.get(2)?,
                    })
                },
            )
        });
        outcome.inspect_err(|error| tracing::warn!(%error, "a checkpoint failed")).ok()
    }
}
