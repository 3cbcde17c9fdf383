//! The counters of naming series. They roll back with the write, and never go down.

use sea_orm::sea_query::{Expr, ExprTrait, InsertStatement, OnConflict, Query};

use super::backlog::Counter;
use crate::{Conn, Error, Result};

const TABLE: &str = "synapse_series";

/// Takes the next number. The counter stays locked until the transaction ends.
pub(crate) async fn next_in_series(conn: &Conn, prefix: &str) -> Result<i64> {
    let counted = conn.backlog(|backlog| {
        let counter = Some(backlog.counter(prefix)).filter(|counter| counter.is_exact)?;
        counter.number += 1;
        counter.is_unwritten = true;
        Some(counter.number)
    });
    if let Some(number) = counted.flatten() {
        return Ok(number);
    }
    let number = take_next(conn, prefix).await?;
    let exact = Counter { number, is_exact: true, is_unwritten: false };
    conn.backlog(|backlog| *backlog.counter(prefix) = exact);
    Ok(number)
}

async fn take_next(conn: &Conn, prefix: &str) -> Result<i64> {
    let mut take = upsert(prefix, 1, Expr::col((TABLE, "current")).add(1_i64));
    // sea-query leaves RETURNING out for MariaDB, which is then asked.
    let row = match conn.row(take.returning_col("current")).await? {
        Some(row) => Some(row),
        None => {
            conn.row(
                Query::select()
                    .column("current")
                    .from(TABLE)
                    .and_where(Expr::col("prefix").eq(prefix)),
            )
            .await?
        }
    };
    row.ok_or_else(|| Error::internal("a series counter vanished"))?.get(0)
}

/// Makes sure that `number` is not given out again.
pub(crate) async fn advance_series(conn: &Conn, prefix: &str, number: i64) -> Result<()> {
    let noted = conn.backlog(|backlog| {
        let counter = backlog.counter(prefix);
        counter.number = Ord::max(counter.number, number);
        counter.is_unwritten = true;
    });
    if noted.is_none() {
        conn.write_rows(&advance(prefix, number)).await?;
    }
    Ok(())
}

pub(super) fn advance(prefix: &str, number: i64) -> InsertStatement {
    let current = || Expr::col((TABLE, "current"));
    let highest = Expr::case(current().lt(number), number).finally(current());
    upsert(prefix, number, highest.into())
}

fn upsert(prefix: &str, first: i64, otherwise: Expr) -> InsertStatement {
    Query::insert()
        .into_table(TABLE)
        .columns(["prefix", "current"])
        .values_panic([prefix.into(), first.into()])
        .on_conflict(OnConflict::column("prefix").value("current", otherwise).to_owned())
        .to_owned()
}
