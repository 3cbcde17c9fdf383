//! Walking a table in pages, so that memory does not grow with it.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{DynIden, Expr, ExprTrait, Order, Query};

use super::{DOC, select};
use crate::db::{Column, ColumnType};
use crate::meta::Storage;
use crate::{Conn, Error, Meta, Result, Value};

pub(super) struct Scan<'a> {
    meta: &'a Meta,
    columns: Vec<(DynIden, Storage)>,
    after: String,
    /// Keeps PostgreSQL from reusing a statement that it prepared for the column's earlier type.
    tag: u32,
}

impl<'a> Scan<'a> {
    const PAGE: u64 = 500;

    pub(super) fn new(meta: &'a Meta, columns: Vec<(DynIden, Storage)>) -> Self {
        Self { meta, columns, after: String::new(), tag: rand::random() }
    }

    pub(super) fn of(meta: &'a Meta, column: &Column) -> Result<Self> {
        match column.kind {
            ColumnType::Of(storage) => {
                Ok(Self::new(meta, vec![(column.name.clone().into(), storage)]))
            }
            _ => Err(Error::invalid(format!(
                "field {:?}: its column was not made by Synapse.",
                column.name
            ))),
        }
    }

    /// Each row's name and values. Nothing once the table has been read.
    pub(super) async fn next(&mut self, conn: &Conn) -> Result<Option<Vec<(String, Vec<Value>)>>> {
        let mut query = select(self.meta);
        query
            .expr_as(Expr::col((DOC, "name")), format!("name{}", self.tag))
            .columns(self.columns.iter().map(|(column, _)| (DOC, column.clone())))
            .and_where(Expr::col((DOC, "name")).gt(&self.after))
            .order_by((DOC, "name"), Order::Asc)
            .limit(Self::PAGE);
        let mut rows: Vec<(String, _)> = Vec::new();
        for row in conn.rows(&query).await? {
            let values = (self.columns.iter().zip(1..))
                .map(|((_, storage), at)| conn.dialect().decode(*storage, &row, at));
            rows.push((row.get(0)?, values.collect::<Result<_>>()?));
        }
        let Some((last, _)) = rows.last() else { return Ok(None) };
        self.after = last.clone();
        Ok(Some(rows))
    }

    pub(super) async fn set(
        &self,
        conn: &Conn,
        name: &str,
        column: DynIden,
        storage: Storage,
        value: &Value,
    ) -> Result<()> {
        let mut update = Query::update();
        update
            .table(self.meta.table.clone())
            .value(column, conn.dialect().encode(storage, value))
            .and_where(Expr::col("name").eq(name));
        let mut statement = conn.get_database_backend().build(&update);
        statement.sql.push_str(&format!(" /* {} */", self.tag));
        conn.execute_raw(statement).await?;
        Ok(())
    }
}
