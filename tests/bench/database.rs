//! Where new databases come from, and whether a commit there reaches the disk.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::time::Instant;

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DbBackend, DbErr, Statement, TryGetable,
};

use crate::report::{median, milliseconds};

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Sqlite,
    /// A shell command that prints the URL of a new database.
    Server(String),
}

pub(crate) struct Database {
    pub source: Source,
    pub name: &'static str,
    pub is_durable: bool,
    settings: String,
}

impl FromStr for Source {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/databases.sh");
        match name {
            "sqlite" => Ok(Self::Sqlite),
            "postgres" | "mariadb" => Ok(Self::Server(format!("'{SCRIPT}' new {name}"))),
            _ => Err(()),
        }
    }
}

impl Source {
    pub(crate) fn all() -> Vec<Self> {
        ["sqlite", "postgres", "mariadb"].iter().flat_map(|name| name.parse()).collect()
    }

    /// Nothing for SQLite, which is in the site's folder.
    pub(crate) fn new_url(&self) -> Result<Option<String>, String> {
        let Self::Server(command) = self else { return Ok(None) };
        let output = Command::new("sh").args(["-c", command]).output().expect("a shell");
        let url = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        output.status.success().then_some(Some(url)).ok_or_else(|| {
            format!(
                "`{command}` gave no database; `tests/databases.sh start durable` starts servers"
            )
        })
    }

    pub(crate) async fn inspect(&self, folder: &Path) -> Result<Database, String> {
        let Some(url) = self.new_url()? else {
            let flush = time_to_flush(folder);
            let settings = format!("WAL, synchronous=FULL; a flush to disk takes {flush:.2} ms");
            return Ok(Database {
                source: self.clone(),
                name: "SQLite",
                is_durable: true,
                settings,
            });
        };
        self.inspect_server(&url).await.map_err(|error| error.to_string())
    }

    async fn inspect_server(&self, url: &str) -> Result<Database, DbErr> {
        let db = connect(url, 1).await?;
        let is_postgres = db.get_database_backend() == DbBackend::Postgres;
        // Each setting, with the values that let a crash lose a commit.
        let (name, asked): (_, &[(&str, &[&str])]) = if is_postgres {
            let settings: &[(&str, &[&str])] = &[
                ("server_version", &[]),
                ("fsync", &["off"]),
                ("synchronous_commit", &["off"]),
                ("full_page_writes", &["off"]),
                ("shared_buffers", &[]),
            ];
            ("PostgreSQL", settings)
        } else {
            let settings: &[(&str, &[&str])] = &[
                ("version", &[]),
                ("innodb_flush_log_at_trx_commit", &["0", "2"]),
                ("innodb_doublewrite", &["0", "OFF"]),
                ("innodb_buffer_pool_size", &[]),
            ];
            ("MariaDB", settings)
        };
        let (mut found, mut is_durable) = (Vec::new(), true);
        for (setting, unsafe_values) in asked {
            let sql = match is_postgres {
                true => format!("SHOW {setting}"),
                false => format!("SELECT CAST(@@{setting} AS CHAR)"),
            };
            let value = column::<String>(&db, 0, &sql).await?.concat();
            is_durable &= !unsafe_values.contains(&value.as_str());
            found.push(format!("{setting}={value}"));
        }
        Ok(Database { source: self.clone(), name, is_durable, settings: found.join(", ") })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_durable { "durable" } else { "**NOT DURABLE**" };
        write!(out, "{}, {verdict}: {}", self.name, self.settings)
    }
}

/// A pool that shares no code with Synapse's own.
pub(crate) async fn connect(url: &str, size: u32) -> Result<DatabaseConnection, DbErr> {
    let mut options = ConnectOptions::new(url.replace("mariadb://", "mysql://"));
    options.min_connections(size).max_connections(size);
    options.idle_timeout(None).max_lifetime(None).test_before_acquire(false).sqlx_logging(false);
    options.map_sqlx_sqlite_opts(|sqlite| {
        sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full)
    });
    sea_orm::Database::connect(options).await
}

/// One column of what `sql` selects.
pub(crate) async fn column<T: TryGetable>(
    db: &DatabaseConnection,
    index: usize,
    sql: &str,
) -> Result<Vec<T>, DbErr> {
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), sql)).await?;
    rows.iter().map(|row| row.try_get_by_index(index)).collect()
}

/// In milliseconds. It bounds every figure at one connection, and is near zero on a disk in memory.
fn time_to_flush(folder: &Path) -> f64 {
    let mut file = tempfile::tempfile_in(folder).expect("a temporary file");
    let flush = |_| {
        let started = Instant::now();
        file.write_all(&[1; 4096]).and_then(|()| file.sync_all()).expect("a flush");
        started.elapsed()
    };
    milliseconds(median((0..21).map(flush).collect()))
}
