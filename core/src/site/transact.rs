//! Running a transaction until it takes.
//!
//! Two things make a transaction start over: a deadlock, and on MariaDB a change to a table. DDL
//! would commit the transaction there, so the first run only validates and notes the tables that it
//! needs. Those are then changed on another connection, with all writers shut out, and a second run
//! commits metadata and data together. The site counts such changes until they are committed, so
//! that after a failure or a crash the next writer, on any node, syncs the tables back to the
//! definitions that hold.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Site;
use super::state::{self, Generation};
use crate::db::Lock;
use crate::{Conn, Error, ErrorKind, Meta, Result, Tx, store};

/// Every write shares it. A change to a DocType holds it alone, so that none works by an old one.
pub(super) const SCHEMA_LOCK: &str = "schema";

const MOST_RUNS: u32 = 10;

type Metas = BTreeMap<String, Arc<Meta>>;

/// A transaction's dealings with tables that it cannot change itself.
#[derive(Default)]
pub(crate) struct Tables {
    /// Changed before this run, to what the last run ended up with.
    prepared: Metas,
    /// Those that differ from their DocType as it now stands.
    differing: Metas,
}

impl Tables {
    pub(super) fn note(&mut self, meta: &Arc<Meta>, differs: bool) {
        if differs {
            self.differing.insert(meta.name.clone(), meta.clone());
        } else {
            self.differing.remove(&meta.name);
        }
    }

    /// A prepared table can differ on the way, until a later document adds a Custom Field, say.
    pub(super) fn is_awaited(&self, doctype: &str) -> bool {
        self.differing.contains_key(doctype) && !self.prepared.contains_key(doctype)
    }

    /// The last step before a commit.
    pub(crate) async fn confirm(&self, conn: &Conn) -> Result<()> {
        if !self.differing.is_empty() {
            return Err(Error::internal(
                "on this database a DocType can change only within Site::transact",
            ));
        }
        if self.prepared.is_empty() { Ok(()) } else { state::count_unfinished_sync(conn, -1).await }
    }
}

/// The runs of one transaction.
#[derive(Default)]
pub(super) struct Runs {
    count: u32,
    needed: Metas,
}

impl Runs {
    /// Changes the tables that earlier runs needed. `tx` holds the schema lock, and has read none.
    pub(super) async fn prepare(&self, tx: &mut Tx, ddl: Option<&Conn>) -> Result<()> {
        let Some(ddl) = ddl.filter(|_| !self.needed.is_empty()) else { return Ok(()) };
        state::count_unfinished_sync(ddl, 1).await?;
        for meta in self.needed.values() {
            let synced = store::sync_table(ddl, meta, tx.zone()).await;
            synced.map_err(|error| error.at(format!("DocType {}", meta.name)))?;
        }
        tx.tables.prepared = self.needed.clone();
        Ok(())
    }

    /// Commits, and gives the result. Gives nothing if the work is to run again.
    pub(super) async fn conclude<T>(
        &mut self,
        mut tx: Tx,
        outcome: Result<T>,
    ) -> Option<Result<T>> {
        let is_for_want_of_tables = !tx.tables.differing.is_empty()
            && outcome.as_ref().err().is_none_or(|error| {
                matches!(error.kind(), ErrorKind::Internal | ErrorKind::Conflict)
            });
        if is_for_want_of_tables {
            self.needed.append(&mut tx.tables.differing);
            drop(tx);
            let error =
                outcome.err().unwrap_or_else(|| Error::internal("a table does not take its shape"));
            return self.retry(error.retryable()).await;
        }
        let outcome = match outcome {
            Ok(result) => tx.commit().await.map(|()| result),
            Err(error) => {
                drop(tx);
                Err(error)
            }
        };
        match outcome {
            Ok(result) => Some(Ok(result)),
            Err(error) => self.retry(error).await,
        }
    }

    /// Waits a random while first, so that two who collided do not do so again.
    pub(super) async fn retry<T>(&mut self, error: Error) -> Option<Result<T>> {
        self.count += 1;
        if !error.is_retryable() || self.count >= MOST_RUNS {
            return Some(Err(error));
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..1 << self.count))).await;
        None
    }
}

impl Site {
    /// Runs `work` in a transaction, and commits unless it fails. After a deadlock it is run again,
    /// so it must have no effect outside the database.
    pub async fn transact<T>(
        &self,
        work: impl AsyncFnOnce(&mut Tx) -> Result<T> + Clone,
    ) -> Result<T> {
        let mut runs = Runs::default();
        let result = loop {
            let concluded = match self.begin_run(&runs).await {
                Ok(mut tx) => {
                    let outcome = work.clone()(&mut tx).await;
                    runs.conclude(tx, outcome).await
                }
                Err(error) => runs.retry(error).await,
            };
            if let Some(result) = concluded {
                break result;
            }
        };
        if result.is_err()
            && !runs.needed.is_empty()
            && let Err(error) = self.bring_up_to_date().await
        {
            tracing::error!(%error, detail = error.detail(), "tables were not synced back; the next write will try");
        }
        result
    }

    /// Begins a transaction that is tried only once, and cannot change a DocType on every database.
    /// Any statement can lose a deadlock, so work that is to be kept belongs in
    /// [`transact`](Self::transact). On SQLite it excludes every other writer until it ends.
    #[doc(hidden)]
    pub async fn write(&self) -> Result<Tx> {
        loop {
            let (tx, generation) = self.begin(Lock::Shared).await?;
            if !generation.is_unsettled {
                return Ok(tx);
            }
            // A change that was still under way would have kept the lock from us.
            drop(tx);
            Box::pin(self.bring_up_to_date()).await?;
        }
    }

    async fn begin_run(&self, runs: &Runs) -> Result<Tx> {
        if runs.needed.is_empty() {
            return self.write().await;
        }
        let ddl = self.database().ddl_connection().await?;
        let (mut tx, _) = self.begin(Lock::Exclusive).await?;
        Box::pin(runs.prepare(&mut tx, ddl.as_ref())).await.map(|()| tx)
    }

    async fn begin(&self, schema: Lock) -> Result<(Tx, Generation)> {
        let conn = self.database().begin().await?;
        conn.dialect().hold(&conn, SCHEMA_LOCK, schema).await?;
        let generation = state::generation(&conn).await?;
        let config = self.config(generation.settings).await?;
        Ok((Tx::new(self.clone(), conn, config), generation))
    }
}
