//! Copying the write-ahead log into the database, beside the writer.
//!
//! Left to SQLite, a commit would do all of it now and then, and every call would wait. Here the
//! writer waits only for the last few pages, after which the log starts over.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{open_existing, raw};

/// How long the writer may wait for readers to leave the log.
const PATIENCE: Duration = Duration::from_millis(20);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// After a long reader has kept the log from starting over.
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(2);
/// Fewer are not worth more flushes to disk.
const FEWEST_PAGES: i64 = 3000;
const MOST_PAGES: i64 = 20_000;

pub(super) struct Checkpoints {
    log: Arc<Log>,
    /// Says whether the log should start over.
    copying: Option<JoinHandle<Option<bool>>>,
    next_look: Instant,
    next_attempt: Instant,
}

struct Log {
    file: PathBuf,
    connections: Mutex<Option<Connections>>,
}

struct Connections {
    copier: Connection,
    /// A failed flush is reported once to each open file, and the copier must still hear of it.
    flusher: Connection,
}

struct Progress {
    is_blocked: bool,
    pages: i64,
    copied: i64,
}

impl Checkpoints {
    pub(super) fn new(file: PathBuf) -> Self {
        let (log, now) = (Arc::new(Log { file, connections: Mutex::default() }), Instant::now());
        Self { log, copying: None, next_look: now, next_attempt: now }
    }

    /// For the writer to call between its transactions.
    pub(super) async fn tend(&mut self) {
        let now = Instant::now();
        if let Some(copied) = self.copying.take_if(|task| task.is_finished())
            && matches!(copied.await, Ok(Some(true)))
            && now >= self.next_attempt
            && !matches!(self.start(Connections::restart).await, Ok(Some(true)))
        {
            self.next_attempt = now + BETWEEN_ATTEMPTS;
        }
        if self.copying.is_none() && now >= self.next_look {
            self.next_look = now + BETWEEN_LOOKS;
            self.copying = Some(self.start(Connections::copy));
        }
    }

    pub(super) async fn close(self) {
        if let Some(task) = self.copying {
            let _ = task.await;
        }
    }

    /// A failure, as on a full disk, loses nothing: the pages stay in the log.
    fn start(&self, work: fn(&Connections) -> rusqlite::Result<bool>) -> JoinHandle<Option<bool>> {
        let log = self.log.clone();
        spawn_blocking(move || {
            let mut kept = log.connections.lock().unwrap_or_else(PoisonError::into_inner);
            let connections = kept.take().map_or_else(|| log.open(), Ok);
            let outcome = connections.and_then(|connections| work(kept.insert(connections)));
            outcome.inspect_err(|error| tracing::warn!(%error, "a checkpoint failed")).ok()
        })
    }
}

impl Log {
    fn open(&self) -> rusqlite::Result<Connections> {
        let open = || open_existing(&self.file, PATIENCE);
        Ok(Connections { copier: open()?, flusher: open()? })
    }
}

impl Connections {
    fn copy(&self) -> rusqlite::Result<bool> {
        let Progress { pages, mut copied, .. } = self.checkpoint("NOOP")?;
        let is_full = pages > MOST_PAGES;
        // A second pass takes what was written during the first, and leaves the writer less.
        for _ in 0..if is_full { 2 } else { usize::from(pages - copied >= FEWEST_PAGES) } {
            let before = std::mem::replace(&mut copied, self.checkpoint("PASSIVE")?.copied);
            // SQLite flushes only once it has caught up, which would leave it all to the writer.
            if copied > before {
                raw::sync(&self.flusher);
            }
        }
        Ok(is_full)
    }

    /// Says whether the next commit can begin the log anew.
    fn restart(&self) -> rusqlite::Result<bool> {
        Ok(!self.checkpoint("RESTART")?.is_blocked)
    }

    fn checkpoint(&self, mode: &str) -> rusqlite::Result<Progress> {
        self.copier.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| {
            Ok(Progress { is_blocked: row.get(0)?, pages: row.get(1)?, copied: row.get(2)? })
        })
    }
}
