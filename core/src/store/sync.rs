//! Bringing a table in line with its DocType.
//!
//! A sync works from what the database has, so one that was interrupted can simply be run again. No
//! value is ever lost: a removed field keeps its column, and a type changes only if every value can.

use chrono_tz::Tz;
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{ColumnDef, Index, Table};

use super::convert;
use super::layout::{Layout, OURS, WantedColumn, WantedIndex};
use crate::db::{Column, Dialect};
use crate::{Conn, Error, ErrorKind, Meta, Result};

/// The DDL that a table needs, in the order in which it runs.
pub(crate) struct Plan<'m> {
    meta: &'m Meta,
    is_new: bool,
    obsolete_indexes: Vec<String>,
    added: Vec<WantedColumn<'m>>,
    /// Each with what it is now.
    changed: Vec<(Column, WantedColumn<'m>)>,
    new_indexes: Vec<WantedIndex<'m>>,
}

impl<'m> Plan<'m> {
    /// Nothing if the table is as it should be.
    pub(crate) async fn for_table(conn: &Conn, meta: &'m Meta) -> Result<Option<Self>> {
        if meta.is_virtual {
            return Ok(None);
        }
        let dialect = conn.dialect();
        let layout = Layout::of(dialect, meta);
        let columns = dialect.columns(conn, &meta.table).await?;
        let mut indexes = if columns.is_empty() {
            Default::default()
        } else {
            dialect.indexes(conn, &meta.table).await?
        };

        let (mut added, mut changed) = (Vec::new(), Vec::new());
        for wanted in layout.columns {
            match columns.iter().find(|column| column.name == wanted.column.name) {
                None => added.push(wanted),
                Some(found) if !suits(found, &wanted) => changed.push((found.clone(), wanted)),
                Some(_) => {}
            }
        }
        let is_retyped = |name: &String| {
            changed
                .iter()
                .any(|(found, wanted)| found.name == *name && found.kind != wanted.column.kind)
        };
        let can_stay = |name: &str| {
            layout
                .indexes
                .iter()
                .any(|index| index.name == name && !index.columns.iter().any(is_retyped))
        };
        let obsolete_indexes: Vec<_> =
            indexes.extract_if(|name| name.starts_with(OURS) && !can_stay(name)).collect();
        let new_indexes: Vec<_> =
            layout.indexes.into_iter().filter(|index| !indexes.contains(&index.name)).collect();

        let is_done = added.is_empty()
            && changed.is_empty()
            && obsolete_indexes.is_empty()
            && new_indexes.is_empty();
        Ok((!is_done).then_some(Self {
            meta,
            is_new: columns.is_empty(),
            obsolete_indexes,
            added,
            changed,
            new_indexes,
        }))
    }

    /// `zone` is the site's, in which a date becomes a time.
    pub(crate) async fn run(self, conn: &Conn, zone: Tz) -> Result<()> {
        let (dialect, meta) = (conn.dialect(), self.meta);
        let alter = || Table::alter().table(meta.table.clone()).take();
        for (found, wanted) in &self.changed {
            convert::check(conn, meta, found, wanted.field, zone).await?;
        }
        for name in self.obsolete_indexes {
            conn.execute(Index::drop().name(name).table(meta.table.clone())).await?;
        }
        if self.is_new {
            let mut create = Table::create().table(meta.table.clone()).take();
            self.added.iter().for_each(|wanted| _ = create.col(define(dialect, wanted)));
            conn.execute(&create).await?;
        } else {
            for wanted in &self.added {
                conn.execute(alter().add_column(define(dialect, wanted))).await?;
            }
        }
        for (found, wanted) in &self.changed {
            if found.kind == wanted.column.kind {
                conn.execute(alter().modify_column(define(dialect, wanted))).await?;
            } else {
                retype(conn, meta, found, wanted, zone).await?;
            }
        }
        for index in &self.new_indexes {
            if let Some(field) = index.needed_by.filter(|_| !self.is_new) {
                convert::refill_key(conn, meta, field).await?;
            }
            create_index(conn, meta, index).await?;
        }
        Ok(())
    }
}

pub(crate) async fn sync_table(conn: &Conn, meta: &Meta, zone: Tz) -> Result<()> {
    match Plan::for_table(conn, meta).await? {
        Some(plan) => plan.run(conn, zone).await,
        None => Ok(()),
    }
}

fn suits(found: &Column, wanted: &WantedColumn) -> bool {
    found.kind == wanted.column.kind
        && match (found.width, wanted.column.width) {
            (Some(width), _) => wanted.field.length.is_some_and(|length| length <= width),
            (None, wanted) => wanted.is_none(),
        }
}

fn define(dialect: Dialect, wanted: &WantedColumn) -> ColumnDef {
    let mut definition = dialect.define(&wanted.column);
    if wanted.column.is_primary {
        definition.not_null().primary_key();
    } else if !wanted.default.is_null() {
        definition.default(dialect.literal(&wanted.default));
    }
    definition
}

/// Fills a new column beside the old one, and only then swaps them.
async fn retype(
    conn: &Conn,
    meta: &Meta,
    found: &Column,
    wanted: &WantedColumn<'_>,
    zone: Tz,
) -> Result<()> {
    const SPARE: &str = ":converted";
    let dialect = conn.dialect();
    let alter = || Table::alter().table(meta.table.clone()).take();
    if dialect.columns(conn, &meta.table).await?.iter().any(|column| column.name == SPARE) {
        conn.execute(alter().drop_column(SPARE)).await?;
    }
    let spare = WantedColumn {
        column: Column { name: SPARE.into(), ..wanted.column.clone() },
        default: wanted.default.clone(),
        ..*wanted
    };
    conn.execute(alter().add_column(define(dialect, &spare))).await?;
    convert::copy(conn, meta, found, SPARE, wanted.field, zone).await?;
    dialect.replace_column(conn, &meta.table, &found.name, SPARE).await
}

async fn create_index(conn: &Conn, meta: &Meta, index: &WantedIndex<'_>) -> Result<()> {
    let unique_for = index.needed_by.filter(|field| field.unique);
    let created = conn.dialect().create_index(
        conn,
        &meta.table,
        &index.name,
        &index.columns,
        unique_for.is_some(),
    );
    created.await.map_err(|error| match unique_for {
        Some(field) if error.kind() == ErrorKind::Conflict => Error::invalid(format!(
            "field {:?}: it cannot become unique while documents share a value.",
            field.name
        )),
        _ => error,
    })
}
