//! Where a statement runs: on a pool, in a snapshot, or in a write transaction.

mod backlog;
mod handle;
mod quick;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DbBackend, DbErr, ExecResult, QueryResult, Statement,
};
use sea_orm_migration::MigratorTrait;
use synapse_migrations::Migrator;

use self::backlog::Waiting;
use self::handle::Handle;
use super::sqlite::{Lease, Readers};
use super::{Dialect, exchange, failure, trace};
use crate::{Error, Result};

/// A sea-orm connection for the fixed tables. Documents are reached through [`Tx`](crate::Tx).
pub struct Conn {
    handle: Arc<Handle>,
    /// After a failed statement a database may have rolled back any part of the transaction.
    has_failed: AtomicBool,
    /// Stands for the shape of the tables. See [`Conn::set_schema_tag`].
    schema_tag: Option<i64>,
    /// Only an import has one.
    waiting: OnceLock<Box<Waiting>>,
}

impl Conn {
    fn new(handle: Handle) -> Self {
        Self {
            handle: Arc::new(handle),
            has_failed: AtomicBool::new(false),
            schema_tag: None,
            waiting: OnceLock::new(),
        }
    }

    pub(super) fn pool(pool: DatabaseConnection, readers: Option<Arc<Readers>>) -> Self {
        Self::new(Handle::Pool(pool, readers))
    }

    pub(super) fn lease(lease: Lease) -> Self {
        Self::new(Handle::Lease(lease))
    }

    pub(super) async fn begin(pool: &DatabaseConnection) -> Result<Self> {
        Ok(Self::new(Handle::Transaction(handle::begin(pool).await?)))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        Dialect(self.get_database_backend())
    }

    pub(crate) fn is_writable(&self) -> bool {
        matches!(*self.handle, Handle::Transaction(_) | Handle::Lease(_))
    }

    /// sqlx keeps a prepared statement, with its column types, for as long as its text is the same.
    /// A tag in the text keeps one from being reused after a column has changed type.
    pub(crate) fn set_schema_tag(&mut self, tag: i64) {
        self.schema_tag = Some(tag).filter(|_| self.get_database_backend() != DbBackend::Sqlite);
    }

    /// A connection on which several reads see one state. Nothing if this is in a transaction already.
    pub(crate) async fn snapshot(&self) -> Result<Option<Self>> {
        let Handle::Pool(pool, _) = &*self.handle else { return Ok(None) };
        Ok(Some(Self {
            schema_tag: self.schema_tag,
            ..Self::new(Handle::Snapshot(handle::begin(pool).await?))
        }))
    }

    /// With `alone`, nothing else runs on top of this transaction before it is durable.
    pub(crate) async fn commit(self, alone: bool) -> Result<()> {
        self.flush().await?;
        if self.is_writable() && self.has_failed.into_inner() {
            return Err(Error::internal("a transaction with a failed statement cannot commit"));
        }
        let in_use = || Error::internal("a transaction that is still writing cannot commit");
        match Arc::into_inner(self.handle).ok_or_else(in_use)? {
            Handle::Lease(lease) => lease.commit(alone).await,
            Handle::Transaction(transaction) => {
                exchange::on_own(transaction.commit()).await.map_err(failure::at_commit)
            }
            Handle::Pool(..) | Handle::Snapshot(_) => Ok(()),
        }
    }

    /// This is the one way on after a failed statement. Where the database has dropped the whole
    /// transaction, the savepoint has gone with it, and this fails too.
    pub(crate) async fn roll_back_to(&self, savepoint: &str) -> Result<()> {
        self.drop_backlog().await;
        let sql = format!("ROLLBACK TO SAVEPOINT {savepoint}");
        let outcome = self.send_unprepared(sql).await;
        self.has_failed.store(outcome.is_err(), Ordering::Relaxed);
        Ok(outcome.map(drop)?)
    }

    /// Gives the fixed tables the migrations that they lack, or only so many of them.
    pub(crate) async fn migrate(&self, steps: Option<u32>) -> Result<(), DbErr> {
        self.handle.send(async move |on| Migrator::up(on.executor(), steps).await).await
    }

    async fn send_unprepared(&self, sql: String) -> Result<ExecResult, DbErr> {
        self.handle.send(async move |on| on.executor().execute_unprepared(&sql).await).await
    }

    async fn send_query(&self, query: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.handle.send(async move |on| on.executor().query_all_raw(query).await).await
    }

    /// Every prepared statement passes here once, on its way to the database.
    fn announce(&self, mut statement: Statement) -> Statement {
        trace(&statement);
        if let Some(tag) = self.schema_tag {
            statement.sql.push_str(&format!(" /* {tag} */"));
        }
        statement
    }

    fn check_usable(&self) -> Result<(), DbErr> {
        if self.is_writable() && self.has_failed.load(Ordering::Relaxed) {
            return Err(DbErr::Custom("an earlier statement of this transaction failed".into()));
        }
        Ok(())
    }

    async fn run<T>(&self, statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
        self.check_usable()?;
        self.note_failure(statement.await)
    }

    fn note_failure<T>(&self, outcome: Result<T, DbErr>) -> Result<T, DbErr> {
        outcome.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }
}

#[async_trait::async_trait]
impl ConnectionTrait for Conn {
    fn get_database_backend(&self) -> DbBackend {
        self.handle.executor().get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.make_way_for(&statement.sql).await?;
        let statement = self.announce(statement);
        self.run(self.handle.send(async move |on| on.executor().execute_raw(statement).await)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.make_way_for(sql).await?;
        self.run(self.send_unprepared(sql.to_owned())).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.make_way_for(&statement.sql).await?;
        let statement = self.announce(statement);
        self.run(self.handle.send(async move |on| on.executor().query_one_raw(statement).await))
            .await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.make_way_for(&statement.sql).await?;
        self.run(self.send_query(self.announce(statement))).await
    }
}
