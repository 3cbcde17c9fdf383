//! Connecting to PostgreSQL and MariaDB.

use std::str::FromStr;
use std::time::Duration;

use sea_orm::sqlx::mysql::MySqlConnectOptions;
use sea_orm::sqlx::pool::PoolOptions;
use sea_orm::sqlx::postgres::PgConnectOptions;
use sea_orm::sqlx::{
    self, AssertSqlSafe, ConnectOptions, Connection, Executor, MySql, Pool, Postgres,
};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use super::appender::Appender;
use super::dialect::EXACT_COLLATION;
use super::{Conn, exchange};
use crate::{Error, Result, SiteOptions};

/// A connection that has rested this long is tried before use, so a restart of the server costs
/// at most the calls that were under way.
const RESTED: Duration = Duration::from_secs(1);

pub(super) struct Server {
    pub writers: DatabaseConnection,
    pub appender: Appender,
    target: Target,
    wait: Duration,
}

pub(super) enum Target {
    Postgres(PgConnectOptions),
    MariaDb(MySqlConnectOptions),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Reading,
    Writing,
}

impl Server {
    /// Also gives the readers.
    pub(super) async fn connect(options: &SiteOptions) -> Result<(DatabaseConnection, Self)> {
        let unusable = |error: sqlx::Error| {
            Error::input(format!(
                "Cannot use the database {}: {error}",
                options.database_without_password()
            ))
        };
        let (target, wait) =
            (Target::parse(&options.database_url).map_err(unusable)?, options.write_wait);
        target.check().await.map_err(unusable)?;
        let size = pool_size(options);
        let (readers, writers) =
            (target.pool(Purpose::Reading, size, wait), target.pool(Purpose::Writing, size, wait));
        let appender = Appender::start(writers.clone(), wait);
        Ok((readers, Self { writers, appender, target, wait }))
    }

    /// Its lock belongs to the session, and so ends with the connection, even in a crash.
    pub(super) async fn ddl_connection(&self) -> Result<Conn> {
        const PATIENCE_SECONDS: u32 = 600;
        let conn = Conn::pool(self.target.pool(Purpose::Writing, 1, self.wait), None);
        let sql = format!(
            "SELECT 1 FROM DUAL WHERE GET_LOCK(CONCAT('synapse ', MD5(DATABASE())), {PATIENCE_SECONDS})"
        );
        let granted = conn.query_one_raw(Statement::from_string(DbBackend::MySql, sql)).await?;
        granted.map(|_| conn).ok_or_else(Error::busy)
    }
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self, sqlx::Error> {
        match url.split_once("://").map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => {
                Ok(Self::Postgres(PgConnectOptions::from_str(url)?.disable_statement_logging()))
            }
            Some("mariadb" | "mysql") => {
                let options = MySqlConnectOptions::from_str(url)?
                    .charset("utf8mb4")
                    .collation(EXACT_COLLATION);
                Ok(Self::MariaDb(options.disable_statement_logging()))
            }
            _ => Err(unsuitable("the URL must start with sqlite:, postgres:// or mariadb://")),
        }
    }

    /// Connects once without a pool, which would keep retrying and then report only a time-out.
    async fn check(&self) -> Result<(), sqlx::Error> {
        match self {
            Self::Postgres(options) => {
                let sql = "SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu' AND getdatabaseencoding() = 'UTF8'";
                probe::<Postgres>(
                    options,
                    sql,
                    "it must be encoded in UTF8, on a server that is built with ICU",
                )
                .await
            }
            Self::MariaDb(options) => {
                let sql = "SELECT 1 FROM information_schema.collations WHERE collation_name = 'uca1400_ai_ci' AND DATABASE() IS NOT NULL";
                probe::<MySql>(
                    options,
                    sql,
                    "the URL must name a database, on MariaDB 10.11 or later",
                )
                .await
            }
        }
    }

    /// Readers cannot write, and a transaction of theirs is a snapshot. Writers see each commit.
    fn pool(&self, purpose: Purpose, size: u32, wait: Duration) -> DatabaseConnection {
        let mode = match purpose {
            Purpose::Reading => "ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            Purpose::Writing => "ISOLATION LEVEL READ COMMITTED",
        };
        let seconds = wait.as_secs().max(1);
        match self {
            Self::Postgres(options) => {
                // A node whose machine dies closes no connection, and would keep its locks for hours.
                let setup = format!(
                    "SET SESSION CHARACTERISTICS AS TRANSACTION {mode}; SET lock_timeout = {}; SET jit = off; \
                     SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_user_timeout = 60000",
                    wait.as_millis().max(1)
                );
                pool::<Postgres>(options.clone(), size, wait, setup).into()
            }
            Self::MariaDb(options) => {
                let setup = format!(
                    "SET SESSION TRANSACTION {mode}; SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', \
                     default_storage_engine = InnoDB, max_sort_length = 4096, \
                     innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}"
                );
                pool::<MySql>(options.clone(), size, wait, setup).into()
            }
        }
    }
}

/// Half of the connections read, and half write.
pub(super) fn pool_size(options: &SiteOptions) -> u32 {
    (options.max_connections / 2).max(1)
}

type Options<D> = <<D as sqlx::Database>::Connection as Connection>::Options;

fn unsuitable(reason: &str) -> sqlx::Error {
    sqlx::Error::InvalidArgument(reason.to_owned())
}

async fn probe<D: sqlx::Database>(
    options: &Options<D>,
    sql: &'static str,
    requirement: &str,
) -> Result<(), sqlx::Error>
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    const PATIENCE: Duration = Duration::from_secs(10);
    let connecting = tokio::time::timeout(PATIENCE, options.connect());
    let mut connection =
        connecting.await.map_err(|_| unsuitable("the server does not answer"))??;
    let is_met = connection.fetch_optional(sql).await?.is_some();
    connection.close().await?;
    if is_met { Ok(()) } else { Err(unsuitable(requirement)) }
}

fn pool<D: sqlx::Database>(options: Options<D>, size: u32, wait: Duration, setup: String) -> Pool<D>
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    PoolOptions::<D>::new()
        .max_connections(size)
        .acquire_timeout(wait)
        .max_lifetime(None)
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                let is_alive = state.idle_for < RESTED || connection.ping().await.is_ok();
                if is_alive {
                    exchange::note_connection();
                }
                Ok(is_alive)
            })
        })
        .after_connect(move |connection, _| {
            let setup = AssertSqlSafe(setup.clone());
            Box::pin(async move {
                connection.execute(setup).await?;
                exchange::note_connection();
                Ok(())
            })
        })
        .connect_lazy_with(options)
}
