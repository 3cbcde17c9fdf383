//! A transaction on the writing connection, whose statements run either through sqlx or in place.
//!
//! It begins and ends on sqlx's thread, since both can wait for the disk.

use std::sync::atomic::{AtomicUsize, Ordering};

use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, sqlx,
};
use tokio::sync::watch;

use super::in_place::{self, Attempt};
use super::raw::Twin;
use crate::db::Cells;

pub(super) struct WritingConnection {
    /// Of one connection, which is replaced after a failure.
    pool: DatabaseConnection,
    twin: watch::Receiver<Twin>,
}

pub(in crate::db) struct Transaction {
    pub driver: DatabaseTransaction,
    twin: Twin,
    /// Statements that sqlx was given and was not seen to finish. Nothing may overtake them.
    unfinished: AtomicUsize,
}

impl WritingConnection {
    pub(super) async fn open(
        pool: SqlitePoolOptions,
        options: SqliteConnectOptions,
    ) -> Result<Self, sqlx::Error> {
        let (latest, twin) = watch::channel(Twin::default());
        let pool = pool.after_connect(move |connection, _| {
            let latest = latest.clone();
            Box::pin(async move {
                let twin = Twin::of(connection, in_place::set_up).await?;
                latest.send_replace(twin);
                Ok(())
            })
        });
        Ok(Self { pool: pool.connect_with(options.serialized(true)).await?.into(), twin })
    }

    pub(super) async fn begin(&self) -> Result<Transaction, DbErr> {
        let immediate = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        };
        let driver = self.pool.begin_with_options(immediate).await?;
        Ok(Transaction { driver, twin: self.twin.borrow().clone(), unfinished: 0.into() })
    }

    /// After some failures, such as a full disk, SQLite ends the transaction by itself while sqlx
    /// still counts it as open. A new connection starts from a known state.
    pub(super) async fn discard(&self) {
        if let Ok(used) = self.pool.get_sqlite_connection_pool().acquire().await {
            let _ = used.close().await;
        }
    }

    pub(super) fn pool(&self) -> DatabaseConnection {
        self.pool.clone()
    }
}

impl Transaction {
    /// Every statement for [`driver`](Self::driver) goes through here.
    pub(in crate::db) async fn track<T>(
        &self,
        statement: impl Future<Output = Result<T, DbErr>>,
    ) -> Result<T, DbErr> {
        self.unfinished.fetch_add(1, Ordering::AcqRel);
        // sqlx reports a failure before it has tidied up after it.
        statement.await.inspect(|_| _ = self.unfinished.fetch_sub(1, Ordering::AcqRel))
    }

    pub(in crate::db) fn query_in_place(&self, all: &[Statement]) -> Attempt<Vec<Vec<Cells>>> {
        self.in_place(|connection| in_place::query(connection, all))
    }

    /// In place if it can be. Gives the number of rows written.
    pub(in crate::db) async fn execute(&self, statement: Statement) -> Result<u64, DbErr> {
        match self.in_place(|connection| in_place::execute(connection, &statement))? {
            Some(rows) => Ok(rows),
            None => Ok(self.track(self.driver.execute_raw(statement)).await?.rows_affected()),
        }
    }

    pub(super) async fn command(&self, sql: &str) -> Result<(), DbErr> {
        self.execute(Statement::from_string(DbBackend::Sqlite, sql)).await.map(drop)
    }

    fn in_place<T>(&self, work: impl FnOnce(&rusqlite::Connection) -> Attempt<T>) -> Attempt<T> {
        if self.unfinished.load(Ordering::Acquire) > 0 {
            return Ok(None);
        }
        self.twin.lock().as_ref().map_or(Ok(None), work)
    }
}
