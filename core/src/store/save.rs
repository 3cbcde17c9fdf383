//! Writing documents. An update touches only the rows and columns that changed.

use std::collections::BTreeMap;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{self, Expr, ExprTrait, Query};

use super::texts::{Texts, columns};
use super::{Backlog, search_index};
use crate::change::paired_rows;
use crate::db::{Dialect, NewRow};
use crate::meta::{Storage, slot};
use crate::text::quote;
use crate::{Conn, Document, Error, Field, Meta, Result, Value, fold};

pub(crate) async fn insert(conn: &Conn, doc: &Document) -> Result<()> {
    insert_all(conn, &doc.meta, &[doc]).await?;
    for (table, child) in doc.meta.children() {
        insert_all(conn, child, &doc.tables[table.slot].iter().collect::<Vec<_>>()).await?;
    }
    search_index::follow(conn, None, Some(doc)).await
}

async fn insert_all(conn: &Conn, meta: &Meta, docs: &[&Document]) -> Result<()> {
    let dialect = conn.dialect();
    let insert = &Texts::of(dialect, meta).insert;
    // Only its index checks a row's unique field, and a refusal must come with its own document.
    let may_wait = || !meta.is_child || !meta.columns().any(|it| it.unique && !it.is_standard);
    let wait = |backlog: &mut Backlog| {
        may_wait().then(|| {
            let free = backlog.free_names(meta);
            docs.iter().for_each(|doc| _ = free.remove(&fold(doc.name())));
            let values = docs.iter().flat_map(|doc| row(dialect, meta, doc));
            backlog.add(&meta.table.inner(), || insert.in_bulk(), values);
        })
    };
    if conn.backlog(wait).flatten().is_some() {
        return Ok(());
    }
    for docs in docs.chunks(insert.most_rows()) {
        let values = docs.iter().flat_map(|doc| row(dialect, meta, doc)).collect();
        conn.write_raw(insert.statement(values)).await?;
    }
    Ok(())
}

/// For a document that has no tables.
pub(crate) fn new_row(dialect: Dialect, meta: &Meta, doc: &Document) -> NewRow {
    let insert = Texts::of(dialect, meta).insert.clone();
    NewRow { insert, values: row(dialect, meta, doc).collect() }
}

fn row<'d>(
    dialect: Dialect,
    meta: &'d Meta,
    doc: &'d Document,
) -> impl Iterator<Item = sea_query::Value> + 'd {
    meta.columns().flat_map(move |field| cells(dialect, field, doc.at(field.slot)))
}

pub(crate) async fn update(conn: &Conn, before: &Document, after: &Document) -> Result<()> {
    if !update_columns(conn, before, after, &[]).await? {
        return Err(Error::conflict(format!(
            "{} {} was written again while this change to it was under way.",
            before.meta.name,
            quote(before.name())
        )));
    }
    for (table, child) in after.meta.children() {
        let (mut removed, mut kept, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (name, pair) in paired_rows((Some(before), Some(after)), table.slot) {
            match pair {
                (Some(old), Some(new)) => kept.push((old, new)),
                (None, Some(new)) => added.push(new),
                (_, None) => removed.push(name),
            }
        }
        // In this order, so that a unique value can pass from a removed row to a new one.
        if !removed.is_empty() {
            delete_where(conn, child, Expr::col("name").is_in(removed)).await?;
        }
        update_rows(conn, child, &kept).await?;
        insert_all(conn, child, &added).await?;
    }
    search_index::follow(conn, Some(before), Some(after)).await
}

/// Submitting changes every row's docstatus, and removing one shifts the rest. Each is one statement.
async fn update_rows(conn: &Conn, child: &Meta, rows: &[(&Document, &Document)]) -> Result<()> {
    let idx = |row: &Document| row.at(slot::IDX).as_int().unwrap_or_default();
    let mut moves: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (old, new) in rows {
        update_columns(conn, old, new, &[slot::IDX, slot::DOCSTATUS]).await?;
        if idx(old) != idx(new) || old.docstatus() != new.docstatus() {
            moves.entry((idx(new) - idx(old), new.docstatus())).or_default().push(new.name());
        }
    }
    for ((shift, docstatus), names) in moves {
        let mut update = Query::update();
        update
            .table(child.table.clone())
            .value("idx", Expr::col("idx").add(shift))
            .value("docstatus", docstatus)
            .and_where(Expr::col("name").is_in(names));
        conn.write_rows(&update).await?;
    }
    Ok(())
}

/// Says whether the row was still as in `before`. A lock does not keep out the transaction's own hooks.
async fn update_columns(
    conn: &Conn,
    before: &Document,
    after: &Document,
    except: &[usize],
) -> Result<bool> {
    let changed: Vec<_> = (after.meta.columns())
        .filter(|field| {
            before.at(field.slot) != after.at(field.slot) && !except.contains(&field.slot)
        })
        .flat_map(|field| {
            columns(field).zip(cells(conn.dialect(), field, after.at(field.slot)).map(Expr::from))
        })
        .collect();
    if changed.is_empty() {
        return Ok(true);
    }
    let modified = conn.dialect().encode(Storage::Datetime, before.at(slot::MODIFIED));
    let mut update = Query::update();
    update
        .table(after.meta.table.clone())
        .values(changed)
        .and_where(Expr::col("name").eq(before.name()))
        .and_where(Expr::col("modified").eq(modified));
    Ok(conn.write_rows(&update).await? == 1)
}

pub(crate) async fn delete(conn: &Conn, doc: &Document) -> Result<()> {
    for (_, child) in doc.meta.children() {
        let rows =
            Expr::col("parent").eq(doc.name()).and(Expr::col("parenttype").eq(&doc.meta.name));
        delete_where(conn, child, rows).await?;
    }
    delete_where(conn, &doc.meta, Expr::col("name").eq(doc.name())).await?;
    search_index::follow(conn, Some(doc), None).await
}

pub(crate) async fn delete_where(conn: &Conn, meta: &Meta, condition: Expr) -> Result<u64> {
    let mut delete = Query::delete();
    delete.from_table(meta.table.clone()).and_where(condition);
    Ok(conn.execute(&delete).await?.rows_affected())
}

/// What a value puts in each of its field's [`columns`].
fn cells(
    dialect: Dialect,
    field: &Field,
    value: &Value,
) -> impl Iterator<Item = sea_query::Value> + use<> {
    let key = field.is_keyed().then(|| value.as_text().map(fold).into());
    std::iter::once(dialect.encode(field.kind.storage(), value)).chain(key)
}
