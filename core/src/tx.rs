//! A transaction, and the configuration that it works with.

use std::sync::Arc;
use std::time::Duration;

use chrono::NaiveDate;
use chrono_tz::Tz;
use tokio::sync::OwnedSemaphorePermit;

use crate::db::{Dialect, Lock};
use crate::meta::Schema;
use crate::site::{Config, Tables, state};
use crate::{
    Actor, Change, Conn, DateStyle, Error, Format, Meta, Result, Site, User, calendar, secret,
};

/// Something read from configuration documents, and cached until one of them changes.
pub trait Settings: Send + Sync + Sized + 'static {
    fn load(tx: &Tx, system: &Actor) -> impl Future<Output = Result<Self>> + Send;
}

/// The engine's interface. One from [`Site::read`] only reads. One from [`Site::transact`] is a
/// transaction, which rolls back unless it is committed and cannot be once a write in it has failed.
pub struct Tx {
    pub(crate) site: Site,
    pub(crate) conn: Conn,
    pub(crate) config: Arc<Config>,
    pub(crate) outdated: Outdated,
    pub(crate) tables: Tables,
    pub(crate) has_failed: bool,
    /// How many writes are under way, each called by a hook of the one before.
    pub(crate) depth: usize,
    /// The depth at which the innermost operation is running, or 0.
    pub(crate) operation_depth: usize,
    /// The documents that hooks have written during the outermost write.
    pub(crate) written_by_hooks: Vec<(String, String)>,
    pub(crate) recorded: Option<Vec<Change>>,
    pub(crate) warnings: Vec<String>,
    /// An app's own DocTypes may be written while it is being installed.
    pub(crate) is_installing: bool,
    pub(crate) is_schema_frozen: bool,
    /// How long the scripts that share one limit have run.
    pub(crate) script_time: Duration,
    /// Taken ahead for the next script.
    pub(crate) script_turn: Option<OwnedSemaphorePermit>,
    /// The turn of the report that this is the snapshot of.
    pub(crate) long_read: Option<OwnedSemaphorePermit>,
    /// How many are open.
    pub(crate) savepoints: usize,
    pinned_today: Option<NaiveDate>,
    is_abandoned: bool,
}

/// Which of the other processes' caches a commit makes obsolete.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outdated {
    Nothing,
    Settings,
    Schema,
}

impl Tx {
    pub(crate) fn new(site: Site, mut conn: Conn, config: Arc<Config>) -> Self {
        conn.set_schema_tag(config.generation.schema);
        Self {
            site,
            conn,
            config,
            outdated: Outdated::Nothing,
            tables: Tables::default(),
            has_failed: false,
            depth: 0,
            operation_depth: 0,
            written_by_hooks: Vec::new(),
            recorded: None,
            warnings: Vec::new(),
            is_installing: false,
            is_schema_frozen: false,
            script_time: Duration::ZERO,
            script_turn: None,
            long_read: None,
            savepoints: 0,
            pinned_today: None,
            is_abandoned: false,
        }
    }

    /// Returns once everything is durable.
    #[doc(hidden)]
    pub async fn commit(self) -> Result<()> {
        if self.is_abandoned {
            return Ok(());
        }
        // A write whose future was dropped never came back up.
        if self.has_failed || self.depth > 0 {
            return Err(Error::internal("a transaction with a failed write cannot commit"));
        }
        self.tables.confirm(&self.conn).await?;
        state::advance_generation(&self.conn, self.outdated).await?;
        // Whoever came next in a shared commit would cache configuration that is not yet durable.
        self.conn.commit(self.outdated != Outdated::Nothing).await
    }

    /// Makes the transaction roll back at its end, although its work succeeds.
    #[doc(hidden)]
    pub fn abandon(&mut self) -> Result<()> {
        if self.outdated == Outdated::Schema {
            return Err(Error::invalid(
                "A call that changes a DocType cannot be held or tried out.",
            ));
        }
        self.is_abandoned = true;
        Ok(())
    }

    /// The number for [`Site::read_at`] that gives configuration at least as new as this.
    #[doc(hidden)]
    pub fn generation(&self) -> i64 {
        self.config.generation.settings
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The transaction's connection, for an app's fixed tables.
    #[doc(hidden)]
    pub fn db(&self) -> &Conn {
        &self.conn
    }

    /// A DocType by its name, in any case.
    pub fn doctype(&self, name: &str) -> Option<&Arc<Meta>> {
        self.schema().find(name)
    }

    /// Every DocType, in order of name.
    pub fn doctypes(&self) -> impl Iterator<Item = &Arc<Meta>> {
        self.schema().all()
    }

    /// A user by their name, in any case, enabled or not.
    pub async fn user(&self, name: &str) -> Result<Option<Arc<User>>> {
        self.config.user(self, name).await
    }

    #[doc(hidden)]
    pub async fn settings<T: Settings>(&self) -> Result<Arc<T>> {
        self.config.settings(self).await
    }

    /// The date in the site's time zone.
    pub fn today(&self) -> NaiveDate {
        self.pinned_today.unwrap_or_else(|| calendar::today(self.zone()))
    }

    pub fn time_zone(&self) -> &'static str {
        self.zone().name()
    }

    /// Shows times in the site's zone, and dates in this style.
    pub fn format(&self, dates: DateStyle) -> Format {
        Format { zone: self.zone(), dates }
    }

    /// Makes the rest of the transaction take this for today's date, in defaults too.
    #[doc(hidden)]
    pub fn pin_today(&mut self, today: NaiveDate) {
        self.pinned_today = Some(today);
    }

    /// Refuses any change to a DocType from here on, for work that may have to be rolled back.
    #[doc(hidden)]
    pub fn freeze_schema(&mut self) {
        self.is_schema_frozen = true;
    }

    /// Whether this is a transaction, and not a read.
    #[doc(hidden)]
    pub fn is_writable(&self) -> bool {
        self.conn.is_writable()
    }

    /// Waits until no other transaction, on any node, holds this name, and holds it to the end.
    /// A database may keep a row for each name, so use few.
    #[doc(hidden)]
    pub async fn hold(&self, name: &str) -> Result<()> {
        self.dialect().hold(&self.conn, &secret::digest(name), Lock::Exclusive).await
    }

    /// What the definitions and workflows written so far ask for, but the engine does not enforce.
    #[doc(hidden)]
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.config.schema
    }

    pub(crate) fn zone(&self) -> Tz {
        self.config.site.zone
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.conn.dialect()
    }

    /// Continues with configuration of its own, so that what is not committed is never shared.
    pub(crate) async fn reconfigure(&mut self, schema: Option<Schema>) -> Result<()> {
        self.outdated =
            self.outdated.max(if schema.is_some() { Outdated::Schema } else { Outdated::Settings });
        self.conn.reset_backlog().await?;
        let schema = schema.map_or_else(|| self.config.schema.clone(), Arc::new);
        self.config = Arc::new(Config::load(&self.conn, self.config.generation, schema).await?);
        Ok(())
    }
}
