//! The statements that calls are mostly made of. On SQLite they run on the calling thread if they can.

use futures_util::future::BoxFuture;
use sea_orm::{ConnectionTrait, DbErr, Statement, StatementBuilder};
use tokio::task::consume_budget;

use super::{Conn, Handle};
use crate::Result;
use crate::db::Cells;

impl Conn {
    /// A statement that also writes must be fit for [`write_rows`](Self::write_rows).
    pub fn rows(&self, query: &impl StatementBuilder) -> BoxFuture<'_, Result<Vec<Cells>>> {
        self.rows_raw(self.get_database_backend().build(query))
    }

    pub(crate) fn rows_raw(&self, query: Statement) -> BoxFuture<'_, Result<Vec<Cells>>> {
        Box::pin(async move { Ok(self.rows_of_each(vec![query]).await?.pop().unwrap_or_default()) })
    }

    /// For a query that gives one row at most.
    pub async fn row(&self, query: &impl StatementBuilder) -> Result<Option<Cells>> {
        Ok(self.rows(query).await?.pop())
    }

    /// For a statement that names each row that it writes, since it is not broken off however long
    /// it takes. Gives their number.
    pub fn write_rows(&self, statement: &impl StatementBuilder) -> BoxFuture<'_, Result<u64>> {
        self.write_raw(self.get_database_backend().build(statement))
    }

    pub(crate) fn write_raw(&self, statement: Statement) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            self.make_way_for(&statement.sql).await?;
            Ok(self.execute_now(statement).await?)
        })
    }

    /// Outside a transaction, these queries all see one state.
    pub(crate) async fn rows_of_each(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Cells>>> {
        for query in &queries {
            self.make_way_for(&query.sql).await?;
        }
        self.query_now(queries).await
    }

    pub(super) async fn query_now(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Cells>>> {
        // Work that never waits must still let other tasks have its thread now and then.
        consume_budget().await;
        self.check_usable()?;
        let queries: Vec<_> = queries.into_iter().map(|query| self.announce(query)).collect();
        let attempt = match &*self.handle {
            Handle::Pool(_, Some(readers)) => readers.query(&queries),
            Handle::Lease(lease) => lease.transaction().query_in_place(&queries),
            _ => Ok(None),
        };
        match self.note_failure(attempt)? {
            Some(rows) => Ok(rows),
            None => Box::pin(self.query_by_driver(queries)).await,
        }
    }

    async fn query_by_driver(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Cells>>> {
        let snapshot = if queries.len() > 1 { self.snapshot().await? } else { None };
        let (conn, mut all) = (snapshot.as_ref().unwrap_or(self), Vec::new());
        for query in queries {
            let rows = conn.run(conn.send_query(query)).await?;
            all.push(rows.into_iter().map(Cells::from).collect());
        }
        Ok(all)
    }

    pub(super) async fn execute_now(&self, statement: Statement) -> Result<u64, DbErr> {
        self.check_usable()?;
        let statement = self.announce(statement);
        self.note_failure(self.handle.execute(statement).await)
    }
}
