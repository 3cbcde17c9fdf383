//! The floor's log: a table of its own, with no index but its key, and no hashes.

use std::sync::atomic::{AtomicI64, Ordering};

use chrono::Utc;
use sea_orm::sea_query::{ColumnDef, Expr, InsertStatement, Query, Table};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

pub(crate) const LOG_TABLE: &str = "floor_log";

const MOST_IN_A_COMMIT: usize = 256;

type Row = [Expr; 4];
type Waiting = (Row, oneshot::Sender<Result<(), DbErr>>);

/// Gives the rows of concurrent reads one commit.
pub(super) struct SharedCommit(mpsc::UnboundedSender<Waiting>);

impl SharedCommit {
    pub(super) async fn start(writer: DatabaseConnection) -> Result<Self, DbErr> {
        let mut table = Table::create();
        table
            .table(LOG_TABLE)
            .if_not_exists()
            .col(ColumnDef::new("name").string_len(20).primary_key())
            .col(ColumnDef::new("creation").date_time())
            .col(ColumnDef::new("tool").text())
            .col(ColumnDef::new("payload").text());
        writer.execute(&table).await?;

        let (sender, mut receiver) = mpsc::unbounded_channel::<Waiting>();
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while receiver.recv_many(&mut waiting, MOST_IN_A_COMMIT).await > 0 {
                let (rows, callers): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                let outcome = writer.execute(&insert(rows)).await.map(drop);
                for caller in callers {
                    // Its client may have gone.
                    let _ = caller.send(outcome.clone());
                }
            }
        });
        Ok(Self(sender))
    }

    /// Returns once the row is durable.
    pub(super) async fn write(&self, row: Row) -> Result<(), DbErr> {
        let (caller, outcome) = oneshot::channel();
        self.0.send((row, caller)).expect("the log's task");
        outcome.await.expect("the log's task")
    }
}

pub(super) fn row(tool: &str, arguments: &Value) -> Row {
    [next_name().into(), Utc::now().naive_utc().into(), tool.into(), arguments.to_string().into()]
}

pub(super) fn insert(rows: impl IntoIterator<Item = Row>) -> InsertStatement {
    let mut insert = Query::insert();
    insert.into_table(LOG_TABLE).columns(["name", "creation", "tool", "payload"]);
    for row in rows {
        insert.values_panic(row);
    }
    insert
}

/// Each sorts after the last, which is the cheapest place in an index.
pub(super) fn next_name() -> String {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = Utc::now().timestamp_micros();
    let next = |last: i64| now.max(last + 1);
    format!("{:014x}", next(LAST.update(Ordering::Relaxed, Ordering::Relaxed, next)))
}
