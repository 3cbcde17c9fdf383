//! The text of an insert, built once for any number of rows.

use std::fmt::Write;

use sea_orm::sea_query::{Expr, InsertStatement, Value};
use sea_orm::{DbBackend, Statement};

use super::Dialect;

#[derive(Clone, PartialEq)]
pub(crate) struct Insert {
    backend: DbBackend,
    /// What comes before the rows, and after them.
    head: String,
    tail: String,
    width: usize,
}

impl Insert {
    /// `shape` has `width` columns, and no values.
    pub(crate) fn new(dialect: Dialect, mut shape: InsertStatement, width: usize) -> Self {
        shape.values_panic(std::iter::repeat_n(Expr::val(0), width));
        let text = dialect.0.build(&shape).sql;
        let (head, rest) = text.rsplit_once(" VALUES (").expect("an insert has values");
        let (_, tail) = rest.split_once(')').expect("its row ends");
        Self { backend: dialect.0, head: format!("{head} VALUES "), tail: tail.to_owned(), width }
    }

    /// For many rows, after whose failure the transaction rolls back anyway.
    pub(crate) fn in_bulk(&self) -> Self {
        let mut bulk = self.clone();
        // SQLite would first copy each page, to be able to take back this statement alone.
        if self.backend == DbBackend::Sqlite {
            bulk.head = self.head.replacen("INSERT", "INSERT OR FAIL", 1);
        }
        bulk
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn most_rows(&self) -> usize {
        Dialect::MOST_VALUES / self.width
    }

    /// `values` are those of one or more whole rows.
    pub(crate) fn statement(&self, values: Vec<Value>) -> Statement {
        let mut sql = String::with_capacity(self.head.len() + 4 * values.len() + self.tail.len());
        sql.push_str(&self.head);
        for at in 0..values.len() {
            sql.push_str(match at {
                0 => "(",
                _ if at.is_multiple_of(self.width) => "), (",
                _ => ", ",
            });
            match self.backend {
                DbBackend::Postgres => _ = write!(sql, "${}", at + 1),
                _ => sql.push('?'),
            }
        }
        sql.push(')');
        sql.push_str(&self.tail);
        Statement::from_sql_and_values(self.backend, sql, values)
    }
}
