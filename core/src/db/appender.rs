//! On PostgreSQL and MariaDB, the task that makes one statement, and so one commit, of the log rows
//! that arrive together. If it fails, they all fail.

use std::sync::Arc;
use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement, sea_query};
use tokio::time::timeout;

use super::Insert;
use super::queue::{Queue, Reply, Request};
use crate::Result;

const MOST_ROWS: usize = 32;
/// A larger row goes alone, so that no statement passes a server's limit for the sake of others.
const MOST_SHARED_BYTES: usize = 64 << 10;
/// After this the next rows go ahead on another connection, in case this one has gone silent.
const LONGEST_TURN: Duration = Duration::from_millis(250);

/// One row to insert.
pub(crate) struct NewRow {
    pub insert: Arc<Insert>,
    pub values: Vec<sea_query::Value>,
}

pub(super) struct Appender(Queue<(NewRow, Reply<()>)>);

impl NewRow {
    pub(crate) fn statement(self) -> Statement {
        self.insert.statement(self.values)
    }

    pub(super) fn is_small(&self) -> bool {
        let size = |value: &sea_query::Value| match value {
            sea_query::Value::String(Some(text)) => text.len(),
            _ => 0,
        };
        self.values.iter().map(size).sum::<usize>() <= MOST_SHARED_BYTES
    }
}

impl Appender {
    pub(super) fn start(writers: DatabaseConnection, patience: Duration) -> Self {
        let (queue, mut requests) = Queue::<(NewRow, _)>::new(patience);
        tokio::spawn(async move {
            let mut arrived = Vec::new();
            while requests.recv_many(&mut arrived, MOST_ROWS).await > 0 {
                let mut waiting = Vec::from_iter(arrived.drain(..).filter_map(Request::claim));
                // Rows from before and after a change to their DocType have different columns.
                while let Some(insert) = waiting.first().map(|(row, _)| row.insert.clone()) {
                    let alike = waiting.extract_if(.., |(row, _)| row.insert == insert).collect();
                    let writing = tokio::spawn(write(writers.clone(), insert, alike));
                    let _ = timeout(LONGEST_TURN, writing).await;
                }
            }
        });
        Self(queue)
    }

    pub(super) async fn append(&self, row: NewRow) -> Result<()> {
        self.0.ask(|reply| (row, reply)).await
    }
}

async fn write(writers: DatabaseConnection, insert: Arc<Insert>, rows: Vec<(NewRow, Reply<()>)>) {
    let (rows, members): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let statement = insert.statement(rows.into_iter().flat_map(|row| row.values).collect());
    super::trace(&statement);
    let outcome: Result<()> = writers.execute_raw(statement).await.map(drop).map_err(Into::into);
    for member in members {
        let _ = member.send(outcome.clone());
    }
}
