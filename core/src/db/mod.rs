//! Connections and transactions. Nothing outside this module asks which database it is on.

mod allowed_functions;
mod appender;
mod cells;
mod conn;
mod ddl;
mod dialect;
mod exchange;
mod failure;
mod insert;
mod queue;
mod sandbox;
mod server;
mod spelling;
mod sqlite;
mod totals;

use std::path::Path;
use std::sync::Arc;

use sea_orm::sea_query::DynIden;
use sea_orm::{DatabaseConnection, Statement};

pub(crate) use self::appender::NewRow;
pub use self::cells::Cells;
pub use self::conn::Conn;
pub(crate) use self::ddl::{Column, ColumnType};
pub(crate) use self::dialect::{Dialect, Lock};
pub(crate) use self::insert::Insert;
pub use self::sandbox::SqlProtection;
pub(crate) use self::sandbox::{
    Cell, Harvest, LONGEST_HAYSTACK, LONGEST_NEEDLE, LONGEST_TEXT, Sandbox, Shape,
};
use self::server::Server;
use self::sqlite::{Connections, Readers, Writer};
use crate::{Result, SiteOptions, secret};

/// A site's database. Readers have connections of their own, so writers can never use them all up.
pub(crate) struct Database {
    readers: DatabaseConnection,
    in_place: Option<Arc<Readers>>,
    writers: Writers,
    pub reading_connections: u32,
    pub sandbox: Sandbox,
}

enum Writers {
    One(Writer),
    Many(Box<Server>),
}

impl Database {
    /// Only a new site may `create` an SQLite file, so that a lost one is noticed, not replaced.
    pub(crate) async fn connect(options: &SiteOptions, create: bool) -> Result<Self> {
        if let Some(file) = options.sqlite_file() {
            let Connections { pool, readers, writer } =
                sqlite::connect(&file, options.write_wait, create).await?;
            return Ok(Self {
                readers: pool,
                in_place: Some(Arc::new(readers)),
                writers: Writers::One(writer),
                reading_connections: sqlite::READING_THREADS,
                sandbox: Sandbox::new(),
            });
        }
        let (readers, server) = Server::connect(options).await?;
        Ok(Self {
            readers,
            in_place: None,
            writers: Writers::Many(Box::new(server)),
            reading_connections: server::pool_size(options),
            sandbox: Sandbox::new(),
        })
    }

    pub(crate) fn reader(&self) -> Conn {
        Conn::pool(self.readers.clone(), self.in_place.clone())
    }

    pub(crate) async fn begin(&self) -> Result<Conn> {
        match &self.writers {
            Writers::One(writer) => writer.lease().await.map(Conn::lease),
            Writers::Many(server) => Conn::begin(&server.writers).await,
        }
    }

    /// Inserts rows that cannot conflict with anything, and returns once they are all durable.
    pub(crate) async fn append(&self, mut rows: Vec<NewRow>) -> Result<()> {
        match &self.writers {
            Writers::One(writer) => {
                let statements = rows.into_iter().map(NewRow::statement);
                writer.append(statements.inspect(trace).collect()).await
            }
            Writers::Many(server) if matches!(&rows[..], [only] if only.is_small()) => {
                server.appender.append(rows.remove(0)).await
            }
            Writers::Many(_) => {
                let conn = self.begin().await?;
                for row in rows {
                    conn.write_raw(row.statement()).await?;
                }
                conn.commit(false).await
            }
        }
    }

    pub(crate) async fn close(&self) -> Result<()> {
        self.in_place.iter().for_each(|readers| readers.close());
        self.readers.close_by_ref().await?;
        match &self.writers {
            Writers::One(writer) => writer.close().await,
            Writers::Many(server) => Ok(server.writers.close_by_ref().await?),
        }
    }

    /// Where DDL would commit the transaction that ran it, a connection for DDL beside that
    /// transaction. Only one exists at a time, over all nodes.
    pub(crate) async fn ddl_connection(&self) -> Result<Option<Conn>> {
        match &self.writers {
            Writers::Many(server) if self.reader().dialect().ddl_commits() => {
                server.ddl_connection().await.map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// A plain SQLite file that is not a site's database, such as a backup.
pub(crate) struct File(DatabaseConnection);

impl File {
    pub(crate) async fn open(path: &Path, is_writable: bool) -> Result<Self> {
        sqlite::open_file(path, is_writable).await.map(Self)
    }

    pub(crate) async fn begin(&self) -> Result<Conn> {
        Conn::begin(&self.0).await
    }

    pub(crate) async fn close(self) -> Result<()> {
        Ok(self.0.close().await?)
    }
}

/// Without its values, which may be anybody's records.
fn trace(statement: &Statement) {
    tracing::trace!(target: "synapse::sql", sql = statement.sql);
}

/// The name of a table, column or index. One past PostgreSQL's limit is shortened with a hash.
pub(crate) fn identifier(name: &str) -> DynIden {
    const LONGEST: usize = 63;
    const HASH: usize = 10;
    if name.len() <= LONGEST {
        return name.to_owned().into();
    }
    let head = &name[..name.floor_char_boundary(LONGEST - HASH - 1)];
    format!("{head}~{}", &secret::digest(name)[..HASH]).into()
}
