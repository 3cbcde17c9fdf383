//! What a connection stands on, and the one way by which its statements reach sqlx.

use std::sync::Arc;

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseExecutor, DatabaseTransaction, DbErr, Statement,
    TransactionTrait,
};
use tokio::task::consume_budget;

use crate::db::exchange;
use crate::db::sqlite::{Lease, Readers};

pub(super) enum Handle {
    Pool(DatabaseConnection, Option<Arc<Readers>>),
    Snapshot(DatabaseTransaction),
    Transaction(DatabaseTransaction),
    Lease(Lease),
}

pub(super) async fn begin(pool: &DatabaseConnection) -> Result<DatabaseTransaction, DbErr> {
    let pool = pool.clone();
    exchange::on_pool(async move { pool.begin().await }).await
}

impl Handle {
    pub(super) fn executor(&self) -> DatabaseExecutor<'_> {
        match self {
            Self::Pool(pool, _) => pool.into(),
            Self::Snapshot(transaction) | Self::Transaction(transaction) => transaction.into(),
            Self::Lease(lease) => (&lease.transaction().driver).into(),
        }
    }

    /// Only here may the [`executor`](Self::executor) be given a statement.
    pub(super) async fn send<T, F>(
        self: &Arc<Self>,
        statement: impl FnOnce(Arc<Self>) -> F,
    ) -> Result<T, DbErr>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, DbErr>> + Send + 'static,
    {
        let sending = statement(self.clone());
        match &**self {
            Self::Pool(..) => exchange::on_pool(sending).await,
            Self::Snapshot(_) | Self::Transaction(_) => exchange::on_own(sending).await,
            Self::Lease(lease) => lease.transaction().track(sending).await,
        }
    }

    /// On SQLite, in place if it can be. Gives the number of rows written.
    pub(super) async fn execute(self: &Arc<Self>, statement: Statement) -> Result<u64, DbErr> {
        consume_budget().await;
        match &**self {
            Self::Lease(lease) => lease.transaction().execute(statement).await,
            _ => {
                let sent = self.send(async move |on| on.executor().execute_raw(statement).await);
                Ok(sent.await?.rows_affected())
            }
        }
    }
}
