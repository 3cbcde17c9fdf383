//! Writing out a connection's [`Backlog`] before any statement that could tell that it has one.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sea_orm::{DbErr, Statement};
use tokio::task::JoinHandle;

use super::Conn;
use crate::db::Cells;
use crate::store::Backlog;
use crate::{Meta, Result};

/// Fewer are written sooner than another thread could be told of them.
const MANY_VALUES: usize = 1000;

#[derive(Default)]
pub(super) struct Waiting {
    backlog: Mutex<Backlog>,
    /// Writes part of the backlog while its caller goes on. Every other statement waits for it.
    writing: tokio::sync::Mutex<Option<JoinHandle<Result<(), DbErr>>>>,
}

impl Waiting {
    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Conn {
    /// While it is open, inserts may wait in the [`Backlog`].
    pub(crate) fn set_backlog_open(&self, is_open: bool) {
        self.waiting.get_or_init(Box::default).backlog().is_open = is_open;
    }

    /// Does nothing unless the backlog is open.
    pub(crate) fn backlog<T>(&self, work: impl FnOnce(&mut Backlog) -> T) -> Option<T> {
        let mut backlog = self.waiting.get()?.backlog();
        backlog.is_open.then(|| work(&mut backlog))
    }

    /// Writes out what waits in the backlog.
    pub(crate) async fn flush(&self) -> Result<(), DbErr> {
        self.start_flush().await?;
        self.settle().await
    }

    /// As [`flush`](Self::flush), but may return as the writing starts. The next statement then
    /// reports a failure.
    pub(crate) async fn start_flush(&self) -> Result<(), DbErr> {
        let Some(waiting) = self.waiting.get() else { return Ok(()) };
        self.settle().await?;
        let mut writing = waiting.writing.lock().await;
        let statements = waiting.backlog().drain(self);
        let values = statements.iter().filter_map(|it| it.values.as_ref()).map(|it| it.0.len());
        if values.sum::<usize>() < MANY_VALUES {
            for statement in statements {
                Box::pin(self.execute_now(statement)).await?;
            }
            return Ok(());
        }
        self.check_usable()?;
        let statements: Vec<_> = statements.into_iter().map(|it| self.announce(it)).collect();
        let handle = self.handle.clone();
        *writing = Some(tokio::spawn(async move {
            for statement in statements {
                handle.execute(statement).await?;
            }
            Ok(())
        }));
        Ok(())
    }

    /// Writes the backlog out, and has it forget what it knows.
    pub(crate) async fn reset_backlog(&self) -> Result<(), DbErr> {
        self.flush().await?;
        self.drop_backlog().await;
        Ok(())
    }

    /// Whether or not its rows have been written.
    pub(super) async fn drop_backlog(&self) {
        if let Some(waiting) = self.waiting.get() {
            let _ = self.settle().await;
            waiting.backlog().clear();
        }
    }

    /// Runs a query that reads one DocType's table alone, so that other rows can go on waiting.
    pub(crate) async fn read_table(&self, meta: &Meta, query: Statement) -> Result<Vec<Cells>> {
        if self.waiting.get().is_some_and(|waiting| waiting.backlog().has_rows_of(meta)) {
            self.start_flush().await?;
        }
        self.settle().await?;
        Ok(self.query_now(vec![query]).await?.pop().unwrap_or_default())
    }

    pub(super) async fn make_way_for(&self, sql: &str) -> Result<(), DbErr> {
        if self.waiting.get().is_none() {
            return Ok(());
        }
        match ["SELECT ", "SAVEPOINT ", "RELEASE "].iter().any(|it| sql.starts_with(it)) {
            true => Box::pin(self.flush()).await,
            false => Box::pin(self.reset_backlog()).await,
        }
    }

    async fn settle(&self) -> Result<(), DbErr> {
        let Some(waiting) = self.waiting.get() else { return Ok(()) };
        let mut writing = waiting.writing.lock().await;
        let Some(task) = writing.as_mut() else { return Ok(()) };
        let outcome = task.await.unwrap_or_else(|error| Err(DbErr::Custom(error.to_string())));
        *writing = None;
        outcome.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }
}
