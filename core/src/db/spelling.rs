//! How each database spells the parts of an agent's query. See [`crate::sql`].

use std::fmt::{self, Display, Write};

use sea_orm::DatabaseBackend::{MySql, Postgres, Sqlite};
use sea_orm::sea_query::{
    Expr, ExprTrait, Func, MysqlQueryBuilder, PostgresQueryBuilder, QueryBuilder, SelectStatement,
    SqlWriter, SqliteQueryBuilder, Value,
};

use super::sqlite::functions::AT_MOST;
use super::{Dialect, LONGEST_TEXT};

impl Dialect {
    pub(crate) fn name(self) -> &'static str {
        match self.0 {
            Postgres => "PostgreSQL",
            MySql => "MariaDB",
            _ => "SQLite",
        }
    }

    /// SQLite would take an unknown name in double quotes for a text.
    pub(crate) fn quoted_name(self, name: &str) -> String {
        let mark = if self.0 == Postgres { "\"" } else { "`" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    pub(crate) fn quoted_text(self, text: &str) -> String {
        let text = text.replace('\'', "''");
        match self.0 {
            Postgres if text.contains('\\') => format!("E'{}'", text.replace('\\', r"\\")),
            MySql => format!("'{}'", text.replace('\\', r"\\")),
            _ => format!("'{text}'"),
        }
    }

    /// Such as `DATE '2030-02-03'`. SQLite keeps dates as text.
    pub(crate) fn typed_text(self, kind: &str, text: &str) -> String {
        match self.0 {
            Sqlite => self.quoted_text(text),
            _ => format!("{kind} {}", self.quoted_text(text)),
        }
    }

    /// SQLite's own cast would make a number of a date: its year.
    pub(crate) fn cast(self, value: &str, kind: &str) -> String {
        match (self.0, kind) {
            (Sqlite, "DATE" | "TIME" | "DATETIME") => format!("{kind}({value})"),
            (Sqlite, "TIMESTAMP") => format!("DATETIME({value})"),
            _ => format!("CAST({value} AS {kind})"),
        }
    }

    pub(crate) fn concatenation(self, texts: &[String]) -> String {
        match self.0 {
            MySql => format!("CONCAT({})", texts.join(", ")),
            _ => format!("(({}))", texts.join(") || (")),
        }
    }

    /// MariaDB can lose sight of an outer WITH entry from inside an inner one. It lets no entry
    /// refer to the row of an outer query, so all of them can as well stand at the top.
    pub(crate) fn needs_a_single_with(self) -> bool {
        self.0 == MySql
    }

    /// Makes a longer text stop the query.
    pub(crate) fn at_most(self, characters: usize, text: String) -> String {
        match self.0 {
            // This is the check behind a column of type varchar(n), whose modifier is n + 4.
            Postgres => format!(
                r#"CAST(pg_catalog."varchar"(CAST({text} AS varchar), {}, false) AS text)"#,
                characters + 4
            ),
            // It cuts the text with a warning, which the sandbox looks for.
            MySql => format!("CAST({text} AS CHAR({characters}))"),
            // A setting holds all its texts to this length.
            _ if characters >= LONGEST_TEXT => text,
            _ => format!("{AT_MOST}({text}, {characters})"),
        }
    }

    pub(crate) fn plus_seconds(self, moment: Expr, seconds: Expr) -> Expr {
        match self.0 {
            Postgres => moment.add(seconds.mul(Expr::cust("INTERVAL '1 second'"))),
            MySql => {
                Func::cust("TIMESTAMPADD").args([Expr::cust("SECOND"), seconds, moment]).into()
            }
            // Its functions drop or round the fraction of a second.
            _ => Expr::cust_with_exprs(
                "datetime(substr(?, 1, 19), (?) || ' seconds') || substr(?, 20)",
                [moment.clone(), seconds, moment],
            ),
        }
    }

    /// A column of a fenced table. From version 17 PostgreSQL's planner follows a bare column
    /// through the fence, and tries the query's conditions on a sample of all the table's values.
    pub(crate) fn without_statistics(self, column: Expr) -> Expr {
        match self.0 {
            Postgres => Func::coalesce([column.clone(), column]).into(),
            _ => column,
        }
    }

    /// An entry of a WITH clause. If it `is_fenced`, the optimiser cannot move a part of the query
    /// around it inside, where that would run on rows that `select` leaves out. A subquery with a
    /// limit is neither merged nor given outer conditions, since that could change its rows.
    pub(crate) fn common_table(
        self,
        name: &str,
        select: &SelectStatement,
        is_fenced: bool,
    ) -> String {
        let (hint, limit) = match (self.0, is_fenced) {
            (MySql, true) => ("", " LIMIT 18446744073709551615"),
            (MySql, false) => ("", ""),
            (Postgres, true) => ("MATERIALIZED ", " OFFSET 0"),
            (_, true) => ("MATERIALIZED ", " LIMIT -1 OFFSET 0"),
            (_, false) => ("NOT MATERIALIZED ", ""),
        };
        let mut text = Inlined { dialect: self, text: String::new() };
        match self.0 {
            Postgres => select.build_collect_into(PostgresQueryBuilder, &mut text),
            MySql => select.build_collect_into(MysqlQueryBuilder, &mut text),
            _ => select.build_collect_into(SqliteQueryBuilder, &mut text),
        }
        format!("{name} AS {hint}({text}{limit})")
    }
}

/// A statement with its values in its text, spelled as they would be bound.
struct Inlined {
    dialect: Dialect,
    text: String,
}

impl SqlWriter for Inlined {
    fn push_param<T: QueryBuilder>(&mut self, value: Value, builder: &T) {
        self.text += &match value {
            Value::String(Some(text)) => self.dialect.quoted_text(&text),
            Value::ChronoDateTime(Some(moment)) => format!("'{moment}'"),
            Value::ChronoTime(Some(time)) => format!("'{time}'"),
            _ => builder.value_to_string(&value),
        };
    }

    fn as_writer(&mut self) -> &mut dyn Write {
        self
    }
}

impl Write for Inlined {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.write_str(text)
    }
}

impl Display for Inlined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
