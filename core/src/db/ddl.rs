//! Where describing and changing tables differs between the three databases.

use std::collections::HashSet;

use sea_orm::DatabaseBackend::{MySql, Postgres, Sqlite};
use sea_orm::sea_query::{ColumnDef, DynIden, Table};
use sea_orm::{ConnectionTrait, QueryResult, Statement};

use super::dialect::EXACT_COLLATION;
use super::{Conn, Dialect};
use crate::meta::Storage;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnType {
    /// Text of any length counts as [`Storage::Text`].
    Of(Storage),
    // Only fixed tables have the rest.
    Boolean,
    Int32,
    Bytes,
}

impl From<Storage> for ColumnType {
    fn from(storage: Storage) -> Self {
        Self::Of(if storage.is_text() { Storage::Text } else { storage })
    }
}

/// A column as the database has it, or should.
#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The most characters that it holds, where the database limits that.
    pub width: Option<usize>,
    pub is_primary: bool,
}

impl Dialect {
    /// Whether DDL commits the transaction that runs it.
    pub(crate) fn ddl_commits(self) -> bool {
        self.0 == MySql
    }

    /// MariaDB can index only text of a limited width. It also limits the sum of a row's widths,
    /// so other text gets none.
    pub(crate) fn indexed_text_has_width(self) -> bool {
        self.0 == MySql
    }

    /// How many indexes a table may have, besides its primary key.
    pub(crate) fn most_indexes(self) -> usize {
        if self.0 == MySql { 63 } else { usize::MAX }
    }

    pub(crate) fn define(self, column: &Column) -> ColumnDef {
        let mut definition = ColumnDef::new(column.name.clone());
        let exact =
            |kind: String| format!("{kind} CHARACTER SET utf8mb4 COLLATE {EXACT_COLLATION}");
        match (column.kind, self.0) {
            (ColumnType::Of(Storage::Integer), _) => definition.big_integer(),
            (ColumnType::Of(Storage::Decimal), _) => definition.decimal_len(21, 9),
            (ColumnType::Of(Storage::Date), _) => definition.date(),
            (ColumnType::Of(Storage::Datetime), MySql) => definition.custom("datetime(6)"),
            (ColumnType::Of(Storage::Datetime), _) => definition.date_time(),
            (ColumnType::Of(Storage::Time), MySql) => definition.custom("time(6)"),
            (ColumnType::Of(Storage::Time), _) => definition.time(),
            (ColumnType::Of(_), MySql) => definition.custom(exact(
                column.width.map_or("longtext".into(), |width| format!("varchar({width})")),
            )),
            (ColumnType::Of(_), Postgres) => definition.custom(r#"text COLLATE "C""#),
            (ColumnType::Of(_), _) => definition.text(),
            (ColumnType::Boolean, _) => definition.boolean(),
            (ColumnType::Int32, _) => definition.integer(),
            (ColumnType::Bytes, MySql) => definition.custom("longblob"),
            (ColumnType::Bytes, _) => definition.blob(),
        };
        definition
    }

    /// Makes the text of the fixed tables compare exactly, as it does on the other two.
    pub(crate) async fn prepare_database(self, conn: &Conn) -> Result<()> {
        if self.0 == MySql {
            conn.execute_unprepared(&format!(
                "ALTER DATABASE CHARACTER SET utf8mb4 COLLATE {EXACT_COLLATION}"
            ))
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn tables(self, conn: &Conn) -> Result<Vec<String>> {
        let sql = match self.0 {
            Postgres => "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
            MySql => {
                "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'"
            }
            _ => "SELECT name FROM sqlite_schema WHERE type = 'table'",
        };
        names(&conn.query_all_raw(Statement::from_string(self.0, sql)).await?)
    }

    /// In their order. A missing table has none.
    pub(crate) async fn columns(self, conn: &Conn, table: &DynIden) -> Result<Vec<Column>> {
        let sql = match self.0 {
            Postgres => {
                "SELECT attname::text, format_type(atttypid, NULL), (SELECT 'key' FROM pg_index \
                 WHERE indrelid = attrelid AND indisprimary AND attnum = ANY(indkey)) FROM pg_attribute \
                 WHERE attrelid = to_regclass(quote_ident($1)) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
            }
            MySql => {
                "SELECT column_name, column_type, IF(column_key = 'PRI', 'key', NULL) FROM information_schema.columns \
                 WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position"
            }
            _ => {
                "SELECT name, lower(type), IIF(pk, 'key', NULL) FROM pragma_table_info(?) ORDER BY cid"
            }
        };
        let describe = |row: &QueryResult| {
            let (name, declared, key): (String, String, Option<String>) =
                row.try_get_many_by_index()?;
            let width = declared
                .strip_prefix("varchar(")
                .and_then(|rest| rest.strip_suffix(')')?.parse().ok());
            let width = width.filter(|_| self.indexed_text_has_width());
            Ok(Column { name, kind: self.column_type(&declared), width, is_primary: key.is_some() })
        };
        self.about(conn, sql, table).await?.iter().map(describe).collect()
    }

    fn column_type(self, declared: &str) -> ColumnType {
        match declared.split(['(', ' ']).next().unwrap_or_default() {
            "integer" if self.0 == Sqlite => Storage::Integer.into(),
            "bigint" => Storage::Integer.into(),
            "integer" | "int" => ColumnType::Int32,
            "real" | "numeric" | "decimal" => Storage::Decimal.into(),
            "date" | "date_text" => Storage::Date.into(),
            "timestamp" | "datetime" | "datetime_text" => Storage::Datetime.into(),
            "time" | "time_text" => Storage::Time.into(),
            "boolean" | "tinyint" => ColumnType::Boolean,
            "bytea" | "varbinary" => ColumnType::Bytes,
            name if name.ends_with("blob") => ColumnType::Bytes,
            _ => Storage::Text.into(),
        }
    }

    pub(crate) async fn indexes(self, conn: &Conn, table: &DynIden) -> Result<HashSet<String>> {
        let sql = match self.0 {
            Postgres => {
                "SELECT relname::text FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = to_regclass(quote_ident($1))"
            }
            MySql => {
                "SELECT index_name FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = ?"
            }
            _ => "SELECT name FROM pragma_index_list(?)",
        };
        names(&self.about(conn, sql, table).await?)
    }

    /// In the order that [`Dialect::order`] sorts by, so that it serves lists too.
    pub(crate) async fn create_index(
        self,
        conn: &Conn,
        table: &DynIden,
        name: &str,
        columns: &[String],
        is_unique: bool,
    ) -> Result<()> {
        let nulls = if self.0 == Postgres { " NULLS FIRST" } else { "" };
        let columns: Vec<_> =
            columns.iter().map(|column| format!("{}{nulls}", self.quote(column))).collect();
        let (unique, name, table) = (
            if is_unique { "UNIQUE " } else { "" },
            self.quote(name),
            self.quote(&table.to_string()),
        );
        conn.execute_unprepared(&format!(
            "CREATE {unique}INDEX {name} ON {table} ({})",
            columns.join(", ")
        ))
        .await?;
        Ok(())
    }

    /// Puts the column `new` in the place of `old`, with no moment at which a crash leaves neither.
    pub(crate) async fn replace_column(
        self,
        conn: &Conn,
        table: &DynIden,
        old: &str,
        new: &str,
    ) -> Result<()> {
        let mut alter = Table::alter().table(table.clone()).drop_column(old.to_owned()).take();
        if !self.ddl_commits() {
            conn.execute(&alter).await?;
            alter = Table::alter().table(table.clone()).take();
        }
        let mut swap = self.0.build(alter.rename_column(new.to_owned(), old.to_owned()));
        if self.0 == MySql {
            // Unless the table is rebuilt, a dropped column counts towards the size of a row for ever.
            swap.sql.push_str(", FORCE");
        }
        conn.execute_raw(swap).await?;
        Ok(())
    }

    /// Makes a self-numbering key go on after the rows that were copied in with their own numbers.
    pub(crate) async fn resume_numbering(
        self,
        conn: &Conn,
        table: &str,
        column: &str,
    ) -> Result<()> {
        if self.0 == Postgres {
            let (quoted_table, quoted_column) = (self.quote(table), self.quote(column));
            let sql = format!(
                "SELECT setval(pg_get_serial_sequence($1, $2), max({quoted_column})) FROM {quoted_table}"
            );
            conn.execute_raw(Statement::from_sql_and_values(
                Postgres,
                sql,
                [quoted_table.into(), column.into()],
            ))
            .await?;
        }
        Ok(())
    }

    /// Reads a whole SQLite file, and fails if any part of it is damaged.
    pub(crate) async fn check_integrity(self, conn: &Conn) -> Result<()> {
        let verdicts: Vec<_> = names(
            &conn
                .query_all_raw(Statement::from_string(Sqlite, "PRAGMA integrity_check(1)"))
                .await?,
        )?;
        if verdicts == ["ok"] { Ok(()) } else { Err(Error::internal(verdicts.concat())) }
    }

    fn quote(self, name: &str) -> String {
        let mark = if self.0 == MySql { "`" } else { "\"" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    async fn about(self, conn: &Conn, sql: &str, table: &DynIden) -> Result<Vec<QueryResult>> {
        Ok(conn
            .query_all_raw(Statement::from_sql_and_values(self.0, sql, [table.to_string().into()]))
            .await?)
    }
}

fn names<C: FromIterator<String>>(rows: &[QueryResult]) -> Result<C> {
    rows.iter().map(|row| Ok(row.try_get_by_index::<String>(0)?)).collect()
}
