//! Copying rows by the million, in SQL that all three databases take.

use chrono::{DateTime, Utc};
use sea_orm::DatabaseBackend::{MySql, Postgres, Sqlite};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};

use crate::database::{self, column};

pub(super) async fn connect(url: &str) -> Result<DatabaseConnection, DbErr> {
    let db = database::connect(url, 1).await?;
    if db.get_database_backend() == MySql {
        db.execute_unprepared("SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES'")
            .await?;
    }
    Ok(db)
}

/// A connection that gives up safety for speed, until [`finish`].
pub(super) async fn begin(url: &str) -> Result<DatabaseConnection, DbErr> {
    let db = connect(url).await?;
    let settings = match db.get_database_backend() {
        Postgres => {
            "SET synchronous_commit = off; SET enable_seqscan = off; SET maintenance_work_mem = '512MB'"
        }
        MySql => "SET tmp_table_size = 268435456, max_heap_table_size = 268435456",
        _ => {
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; \
              PRAGMA threads = 2"
        }
    };
    db.execute_unprepared(settings).await?;
    Ok(db)
}

pub(super) async fn finish(db: DatabaseConnection) -> Result<(), DbErr> {
    if db.get_database_backend() == Sqlite {
        // This commit flushes the whole file, which the first run would otherwise wait for.
        db.execute_unprepared("PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL").await?;
    }
    db.close().await
}

/// A table that has only its primary key while rows are added, as when a dump is restored.
pub(super) struct Table<'a> {
    db: &'a DatabaseConnection,
    name: &'a str,
    columns: Vec<String>,
    /// The statements that bring its indexes back.
    indexes: Vec<String>,
}

impl<'a> Table<'a> {
    pub(super) async fn open(db: &'a DatabaseConnection, name: &'a str) -> Result<Self, DbErr> {
        let columns = match db.get_database_backend() {
            Postgres => format!(
                "SELECT column_name::text FROM information_schema.columns WHERE table_name = '{name}'"
            ),
            MySql => format!(r#"SHOW COLUMNS FROM "{name}""#),
            _ => format!("SELECT name FROM pragma_table_info('{name}')"),
        };
        let columns = column(db, 0, &columns).await?;
        Ok(Self { db, name, columns, indexes: drop_indexes(db, name).await? })
    }

    /// Copies the rows that meet `condition`, with SQL for the columns that are to differ.
    pub(super) async fn copy(
        &self,
        changes: &[(&str, &str)],
        condition: &str,
    ) -> Result<(), DbErr> {
        let quoted = Vec::from_iter(self.columns.iter().map(|column| format!(r#""{column}""#)));
        let values = self.columns.iter().zip(&quoted).map(|(column, quoted)| {
            let change = changes.iter().find(|(changed, _)| *changed == column.as_str());
            change.map_or(quoted.as_str(), |(_, value)| *value)
        });
        let (name, values) = (self.name, Vec::from_iter(values).join(", "));
        let sql = format!(
            r#"INSERT INTO "{name}" ({}) SELECT {values} FROM "{name}" WHERE {condition}"#,
            quoted.join(", ")
        );
        self.db.execute_unprepared(&sql).await.map(drop)
    }

    /// Also brings the planner's statistics up to date.
    pub(super) async fn close(self) -> Result<(), DbErr> {
        let analyze = match self.db.get_database_backend() {
            Postgres => "VACUUM ANALYZE",
            MySql => "ANALYZE TABLE",
            _ => "ANALYZE",
        };
        for sql in self.indexes.into_iter().chain([format!(r#"{analyze} "{}""#, self.name)]) {
            self.db.execute_unprepared(&sql).await?;
        }
        Ok(())
    }
}

/// Gives the statements that make them again.
async fn drop_indexes(db: &DatabaseConnection, table: &str) -> Result<Vec<String>, DbErr> {
    let indexes = match db.get_database_backend() {
        MySql => return drop_keys(db, table).await,
        Postgres => format!(
            "SELECT indexname::text, indexdef FROM pg_indexes \
             WHERE tablename = '{table}' AND indexname NOT IN (SELECT conname FROM pg_constraint)"
        ),
        _ => format!(
            "SELECT name, sql FROM sqlite_schema \
             WHERE type = 'index' AND tbl_name = '{table}' AND sql IS NOT NULL"
        ),
    };
    let definitions = column(db, 1, &indexes).await?;
    for name in column::<String>(db, 0, &indexes).await? {
        db.execute_unprepared(&format!(r#"DROP INDEX "{name}""#)).await?;
    }
    Ok(definitions)
}

/// MariaDB tells its indexes as part of the table, and builds them all in one pass over it.
async fn drop_keys(db: &DatabaseConnection, table: &str) -> Result<Vec<String>, DbErr> {
    let definition = column::<String>(db, 1, &format!(r#"SHOW CREATE TABLE "{table}""#)).await?;
    let lines = definition[0].lines().map(|line| line.trim().trim_end_matches(','));
    let (mut drops, mut additions) = (Vec::new(), Vec::new());
    for key in lines.filter(|line| line.starts_with("KEY ") || line.starts_with("UNIQUE KEY ")) {
        drops.extend(key.split('"').nth(1).map(|name| format!(r#"DROP KEY "{name}""#)));
        additions.push(format!("ADD {key}"));
    }
    let alter = |steps: Vec<String>| format!(r#"ALTER TABLE "{table}" {}"#, steps.join(", "));
    db.execute_unprepared(&alter(drops)).await?;
    Ok(vec![alter(additions)])
}

/// SQL for a time within `second`, given SQL for the six digits of its microseconds.
pub(super) fn time(db: &DatabaseConnection, second: DateTime<Utc>, digits: &str) -> String {
    let text = format!("'{}.' || {digits}", second.format("%F %T"));
    match db.get_database_backend() {
        Postgres => format!("CAST({text} AS timestamp)"),
        MySql => text,
        // SQLite compares times as text, and the server writes a fraction without its zeros.
        _ => format!(
            "substr({text}, 1, CASE WHEN {digits} = '000000' THEN 19 \
             WHEN {digits} LIKE '%000' THEN 23 ELSE 26 END)"
        ),
    }
}
