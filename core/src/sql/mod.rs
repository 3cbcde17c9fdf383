//! Queries that an agent writes in SQL.
//!
//! The text that was sent never runs. The guard parses it, and writes a new statement from those
//! parts of the tree that it knows, with its own quoting. In that statement each table stands for
//! the rows and columns that the actor may read. The [sandbox](crate::db::Sandbox) then runs it,
//! and would hold without the guard.

mod expression;
mod from;
mod function;
mod guard;
mod local_time;
mod names;
mod parse;
mod query;
mod rows;
mod tables;

use self::guard::Guard;
use self::names::{Labels, unmarked};
pub use self::rows::SqlRows;
use self::tables::Tables;
use crate::db::Harvest;
use crate::{Actor, DateStyle, Error, ErrorKind, Meta, Result, Site, SqlProtection, Tx};

/// A statement that is ready to run.
pub struct Sql {
    site: Site,
    text: String,
    labels: Labels,
    limit: u32,
}

#[doc(hidden)]
impl Tx {
    /// Checks a SELECT, of which at most `limit` rows are wanted. It may name the DocTypes that the
    /// actor may read and that `admit` does not refuse, as `tab<DocType>`.
    pub fn guard_sql(
        &self,
        actor: &Actor,
        text: &str,
        limit: u32,
        admit: &dyn Fn(&Meta) -> Result<()>,
    ) -> Result<Sql> {
        if self.conn.is_writable() {
            return Err(Error::input(
                "SQL runs on a connection of its own, which cannot see what this call has written. Send the query as a separate call, or use get_list or aggregate here.",
            ));
        }
        let query = parse::query(text)?;
        let guard = Guard::new(self, Tables::new(self, actor, admit));
        // One row more tells whether there are more.
        let (text, labels) = guard.statement(&query, u64::from(limit) + 1)?;
        Ok(Sql { site: self.site.clone(), text, labels, limit })
    }
}

#[doc(hidden)]
impl Site {
    /// `SQLite`, `PostgreSQL` or `MariaDB`.
    pub fn sql_dialect(&self) -> &'static str {
        self.db().dialect().name()
    }

    /// Tries to write and to read in the way that an agent's SQL connects. The error is a sentence
    /// for an administrator.
    pub async fn probe_sql(&self, system: &Actor) -> Result<SqlProtection> {
        system.require_system("try the read-only login")?;
        self.database().sandbox.probe(self.options(), self.db()).await
    }

    /// A statement that has not passed the guard, to test the layer behind it.
    pub fn unguarded_sql(&self, system: &Actor, text: &str, limit: u32) -> Result<Sql> {
        system.require_system("run SQL without the guard")?;
        Ok(Sql { site: self.clone(), text: text.to_owned(), labels: Labels::default(), limit })
    }
}

impl Sql {
    /// What the database gets. It spells out the permission rule, so it is not for the actor.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Gives as many rows as fit into `most_bytes` of JSON, beside the names of the columns.
    pub async fn run(self, dates: DateStyle, most_bytes: usize) -> Result<SqlRows> {
        let limit = self.limit as usize;
        let mut harvest = Harvest::new(limit + 1, most_bytes);
        let sandbox = &self.site.database().sandbox;
        let outcome = sandbox.run(self.site.options(), &self.text, &mut harvest).await;
        let was_stopped = outcome.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => Error::input(unmarked(&error.to_string())),
            _ => error,
        })?;
        let has_more = was_stopped || harvest.rows.len() > limit;
        harvest.rows.truncate(limit);
        let mut rows = SqlRows::of(harvest, &self.labels, dates, most_bytes);
        rows.has_more |= has_more;
        Ok(rows)
    }
}
