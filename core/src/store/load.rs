//! Reading documents with their rows.

use std::collections::HashMap;
use std::sync::Arc;

use sea_orm::sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};

use super::{DOC, Texts, is_named};
use crate::db::{Dialect, Lock};
use crate::meta::slot;
use crate::permission::Rule;
use crate::{Cells, Conn, Document, Field, FieldType, Meta, Result, Value};

/// A statement on the DocType's table that selects nothing yet.
pub(crate) fn select(meta: &Meta) -> SelectStatement {
    Query::select().from_as(meta.table.clone(), DOC).take()
}

/// A column that is text where `condition` holds and NULL elsewhere: a boolean on any database.
fn yes_if(condition: Expr) -> Expr {
    Expr::case(condition, Expr::col((DOC, "name"))).into()
}

pub(crate) async fn load_one(
    conn: &Conn,
    meta: &Arc<Meta>,
    name: &str,
) -> Result<Option<Document>> {
    Ok(load_checked(conn, meta, name, &[], Lock::None).await?.map(|(doc, _)| doc))
}

/// Loads a document and, in the same statement, says which of `rules` it passes.
pub(crate) async fn load_checked(
    conn: &Conn,
    meta: &Arc<Meta>,
    name: &str,
    rules: &[Rule],
    lock: Lock,
) -> Result<Option<(Document, Vec<bool>)>> {
    // A statement that has waited for a lock sees that row anew, but not the others that rules read.
    let reads_other_rows = verdict_columns(rules).next().is_some();
    if lock != Lock::None && reads_other_rows && conn.dialect().has_concurrent_writers() {
        let mut row = select(meta);
        row.column((DOC, "docstatus")).and_where(is_named(conn.dialect(), DOC, meta, &[name]));
        conn.rows_raw(conn.dialect().locking(&row, lock)).await?;
    }
    let (dialect, is_it) = (conn.dialect(), is_named(conn.dialect(), DOC, meta, &[name]));
    let mut own = select_columns(dialect, meta);
    own.and_where(is_it.clone()).exprs(verdict_columns(rules));
    let rows = meta.children().map(|(table, child)| {
        let stored_name = select(meta).column((DOC, "name")).and_where(is_it.clone()).take();
        let is_its = Expr::col((DOC, "parent")).eq(stored_name);
        dialect.locking(&select_rows(dialect, meta, table, child, is_its), Lock::None)
    });
    let queries = std::iter::once(dialect.locking(&own, lock)).chain(rows).collect();
    let mut found = conn.rows_of_each(queries).await?.into_iter();
    let Some(own) = found.next().and_then(|mut rows| rows.pop()) else { return Ok(None) };
    let mut doc = decode(dialect, meta, &own)?;
    for ((table, child), rows) in meta.children().zip(found) {
        let rows = rows.into_iter().map(|row| decode(dialect, child, &row));
        doc.tables[table.slot] = rows.collect::<Result<_>>()?;
    }
    Ok(Some((doc, verdicts(rules, &own, meta.columns().count())?)))
}

/// Says which of `rules` a stored document passes. A missing one passes none that need a look.
pub(crate) async fn passes(
    conn: &Conn,
    meta: &Meta,
    name: &str,
    rules: &[Rule],
) -> Result<Vec<bool>> {
    let constant = || rules.iter().map(|rule| matches!(rule, Rule::Always)).collect();
    if verdict_columns(rules).next().is_none() {
        return Ok(constant());
    }
    let mut query = select(meta);
    query.exprs(verdict_columns(rules)).and_where(is_named(conn.dialect(), DOC, meta, &[name]));
    conn.row(&query).await?.map_or_else(|| Ok(constant()), |row| verdicts(rules, &row, 0))
}

/// The documents that match, oldest first.
pub(crate) async fn load_all(
    conn: &Conn,
    meta: &Arc<Meta>,
    condition: Option<Expr>,
) -> Result<Vec<Document>> {
    let mut query = select_columns(conn.dialect(), meta);
    query
        .and_where_option(condition)
        .order_by((DOC, "creation"), Order::Asc)
        .order_by((DOC, "name"), Order::Asc);
    let rows = conn.rows(&query).await?;
    let mut docs =
        rows.iter().map(|row| decode(conn.dialect(), meta, row)).collect::<Result<Vec<_>>>()?;
    for docs in docs.chunks_mut(Dialect::MOST_VALUES) {
        load_rows(conn, meta, docs).await?;
    }
    Ok(docs)
}

async fn load_rows(conn: &Conn, meta: &Meta, docs: &mut [Document]) -> Result<()> {
    let parents: HashMap<_, _> =
        docs.iter().enumerate().map(|(at, doc)| (doc.name().to_owned(), at)).collect();
    for (table, child) in meta.children() {
        let is_theirs = Expr::col((DOC, "parent")).is_in(parents.keys());
        for row in conn.rows(&select_rows(conn.dialect(), meta, table, child, is_theirs)).await? {
            let row = decode(conn.dialect(), child, &row)?;
            if let Some(at) = row.at(slot::PARENT).as_text().and_then(|name| parents.get(name)) {
                docs[*at].tables[table.slot].push(row);
            }
        }
    }
    Ok(())
}

fn select_rows(
    dialect: Dialect,
    meta: &Meta,
    table: &Field,
    child: &Meta,
    of_parents: Expr,
) -> SelectStatement {
    select_columns(dialect, child)
        .and_where(of_parents)
        .and_where(Expr::col((DOC, "parenttype")).eq(&meta.name))
        .and_where(Expr::col((DOC, "parentfield")).eq(&table.name))
        .order_by((DOC, "idx"), Order::Asc)
        .take()
}

fn select_columns(dialect: Dialect, meta: &Meta) -> SelectStatement {
    select(meta).expr(Texts::of(dialect, meta).every_column()).take()
}

fn decode(dialect: Dialect, meta: &Arc<Meta>, row: &Cells) -> Result<Document> {
    let mut doc = Document { is_new: false, ..Document::empty(meta) };
    for (index, field) in meta.columns().enumerate() {
        doc.values[field.slot] = match dialect.decode(field.kind.storage(), row, index)? {
            Value::Text(sealed) if field.kind == FieldType::Password => Value::Sealed(sealed),
            value => value,
        };
    }
    Ok(doc)
}

pub(crate) fn verdict_columns(rules: &[Rule]) -> impl Iterator<Item = Expr> {
    rules.iter().filter_map(|rule| match rule {
        Rule::Where(condition) => Some(yes_if(condition.clone())),
        Rule::Always | Rule::Never => None,
    })
}

pub(crate) fn verdicts(rules: &[Rule], row: &Cells, first_column: usize) -> Result<Vec<bool>> {
    let mut next_column = first_column;
    let verdict = |rule: &Rule| match rule {
        Rule::Always => Ok(true),
        Rule::Never => Ok(false),
        Rule::Where(_) => {
            next_column += 1;
            Ok(row.get::<Option<String>>(next_column - 1)?.is_some())
        }
    };
    rules.iter().map(verdict).collect()
}
