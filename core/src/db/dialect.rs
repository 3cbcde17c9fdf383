//! Where queries and values differ between the three databases.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use sea_orm::DatabaseBackend::{MySql, Postgres, Sqlite};
use sea_orm::sea_query::{
    self, Expr, ExprTrait, Func, NullOrdering, OnConflict, Order, Query, SelectStatement,
};
use sea_orm::{ConnectionTrait, DbBackend, Statement};

use super::{Cells, Conn, sqlite};
use crate::meta::Storage;
use crate::value::{from_float, to_float};
use crate::{Result, Value};

/// MariaDB's comparison by code point, in which trailing spaces count.
pub(super) const EXACT_COLLATION: &str = "utf8mb4_nopad_bin";

#[derive(Clone, Copy)]
pub(crate) struct Dialect(pub(super) DbBackend);

/// What is held until the transaction ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lock {
    None,
    /// Keeps out only an exclusive lock.
    Shared,
    Exclusive,
}

impl Dialect {
    /// The most values that one statement is given, below each database's own limit.
    pub(crate) const MOST_VALUES: usize = 30_000;

    /// SQLite's one writer excludes all others, so it needs no locks.
    pub(crate) fn has_concurrent_writers(self) -> bool {
        self.0 != Sqlite
    }

    /// Locks the rows that a statement selects.
    pub(crate) fn locking(self, select: &SelectStatement, lock: Lock) -> Statement {
        let mut statement = self.0.build(select);
        statement.sql.push_str(match (self.0, lock) {
            (Sqlite, _) | (_, Lock::None) => "",
            (_, Lock::Exclusive) => " FOR UPDATE",
            (Postgres, Lock::Shared) => " FOR KEY SHARE",
            (_, Lock::Shared) => " LOCK IN SHARE MODE",
        });
        statement
    }

    /// Locks a name, on every node. On MariaDB a name must once have been held exclusively before
    /// it can be shared.
    pub(crate) async fn hold(self, conn: &Conn, name: &str, lock: Lock) -> Result<()> {
        const TABLE: &str = "synapse_lock";
        let statement = match (self.0, lock) {
            (Sqlite, _) | (_, Lock::None) => return Ok(()),
            (Postgres, _) => {
                let suffix = if lock == Lock::Shared { "_shared" } else { "" };
                let sql = format!("SELECT pg_advisory_xact_lock{suffix}(hashtextextended($1, 0))");
                Statement::from_sql_and_values(Postgres, sql, [name.into()])
            }
            (_, Lock::Shared) => self.locking(
                Query::select().column("name").from(TABLE).and_where(Expr::col("name").eq(name)),
                lock,
            ),
            (_, Lock::Exclusive) => {
                let touch = OnConflict::column("name").update_column("name").to_owned();
                self.0.build(
                    Query::insert()
                        .into_table(TABLE)
                        .columns(["name"])
                        .values_panic([name.into()])
                        .on_conflict(touch),
                )
            }
        };
        conn.execute_raw(statement).await?;
        Ok(())
    }

    /// The SQL twin of [`fold`](crate::fold). Its result compares by code point.
    pub(crate) fn fold(self, text: Expr) -> Expr {
        match self.0 {
            // ICU lowers these two by their context. Every other letter has one lower case.
            Postgres => Expr::cust_with_expr(
                r#"lower(translate($1, 'İΣ', 'iσ') COLLATE "und-x-icu") COLLATE "C""#,
                text,
            ),
            MySql => Expr::cust_with_expr(
                format!("LOWER(? COLLATE utf8mb4_uca1400_ai_ci) COLLATE {EXACT_COLLATION}"),
                text,
            ),
            _ => Func::cust(sqlite::functions::FOLD).arg(text).into(),
        }
    }

    /// Sorts with NULL lowest, which only PostgreSQL must be told.
    pub(crate) fn order(self, select: &mut SelectStatement, by: Expr, descending: bool) {
        let (order, nulls) = if descending {
            (Order::Desc, NullOrdering::Last)
        } else {
            (Order::Asc, NullOrdering::First)
        };
        match self.0 {
            Postgres => select.order_by_expr_with_nulls(by, order, nulls),
            _ => select.order_by_expr(by, order),
        };
    }

    /// Whether an index that gives the start of an order leaves only its ties to be sorted.
    pub(crate) fn sorts_ties_alone(self) -> bool {
        self.0 != MySql
    }

    pub(crate) fn encode(self, storage: Storage, value: &Value) -> sea_query::Value {
        match value {
            Value::Int(number) => (*number).into(),
            Value::Decimal(number) if self.0 == Sqlite => to_float(*number).into(),
            Value::Decimal(number) => (*number).into(),
            Value::Text(text) | Value::Sealed(text) => text.as_str().into(),
            // The same text as the driver would make, but without parsing a format first.
            Value::Date(date) if self.0 == Sqlite => date.to_string().into(),
            Value::Datetime(moment) if self.0 == Sqlite => moment.naive_utc().to_string().into(),
            Value::Time(time) if self.0 == Sqlite => time.to_string().into(),
            Value::Date(date) => (*date).into(),
            Value::Datetime(moment) => moment.naive_utc().into(),
            Value::Time(time) => (*time).into(),
            Value::Null => match storage {
                Storage::Integer => sea_query::Value::BigInt(None),
                Storage::Decimal => sea_query::Value::Decimal(None),
                Storage::Date => sea_query::Value::ChronoDate(None),
                Storage::Datetime => sea_query::Value::ChronoDateTime(None),
                Storage::Time => sea_query::Value::ChronoTime(None),
                _ => sea_query::Value::String(None),
            },
        }
    }

    /// A value as part of a statement's text. SQLite compares times as text, so it must be spelled
    /// just as a bound one is.
    pub(crate) fn literal(self, value: &Value) -> Expr {
        Expr::Constant(match value {
            Value::Datetime(moment) => moment.naive_utc().to_string().into(),
            Value::Time(time) => time.to_string().into(),
            Value::Decimal(number) => (*number).into(),
            _ => self.encode(Storage::Text, value),
        })
    }

    pub(crate) fn decode(self, storage: Storage, row: &Cells, index: usize) -> Result<Value> {
        Ok(match storage {
            Storage::Integer => row.get::<Option<i64>>(index)?.into(),
            Storage::Decimal if self.0 == Sqlite => {
                row.get::<Option<f64>>(index)?.map(from_float).transpose()?.into()
            }
            Storage::Decimal => row.decimal(index)?.map(|number| number.normalize()).into(),
            Storage::Date => row.temporal(index, |text| text.parse::<NaiveDate>().ok())?.into(),
            Storage::Datetime => {
                row.temporal(index, parse_moment)?.map(|moment| moment.and_utc()).into()
            }
            Storage::Time => row.temporal(index, |text| text.parse::<NaiveTime>().ok())?.into(),
            _ => row.get::<Option<String>>(index)?.into(),
        })
    }

    /// Lets this process keep the indexes of a long import in memory.
    pub(crate) async fn widen_cache(self, conn: &Conn) -> Result<()> {
        if self.0 == Sqlite {
            conn.execute_unprepared("PRAGMA cache_size = -64000").await?;
        }
        Ok(())
    }

    /// Refreshes the statistics by which queries are planned. The servers do that by themselves.
    pub(crate) async fn analyze(self, conn: &Conn) -> Result<()> {
        if self.0 == Sqlite {
            // The mask means: every table, not only those that this connection has used, and whole.
            conn.execute_unprepared("PRAGMA optimize = 0x10002").await?;
        }
        Ok(())
    }
}

fn parse_moment(text: &str) -> Option<NaiveDateTime> {
    let (date, time) = text.split_once([' ', 'T'])?;
    Some(NaiveDateTime::new(date.parse().ok()?, time.parse().ok()?))
}
