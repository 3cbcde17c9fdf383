//! Keeping the search index in step with the documents, in the transaction that writes them.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{self, Expr, ExprTrait, OnConflict, Query};

use super::Backlog;
use super::scan::Scan;
use crate::app::Nature;
use crate::attached::ATTACHED;
use crate::db::{Dialect, Insert};
use crate::meta::{Storage, slot};
use crate::search::words;
use crate::{Conn, Document, Field, FieldType, Meta, Result, Value, secret};

pub(crate) const TOKENS: &str = "synapse_search_token";
const COLUMNS: [&str; 4] = ["doctype", "name", "field", "token"];
/// Says of each DocType which fields its tokens were made from.
const SHAPES: &str = "synapse_search_doctype";

/// A document's name, and one of its fields with the value.
type Entry<'a> = (&'a str, &'a Field, &'a Value);

/// The name, title and search fields. None for a DocType that has no index.
pub(crate) fn indexed_fields(meta: &Meta) -> Vec<&Field> {
    let is_searched = meta.require_documents().is_ok()
        && !meta.is_single
        && matches!(meta.controller.nature, Nature::Data | Nature::Configuration)
        && !ATTACHED.iter().any(|attached| attached.doctype == meta.name);
    let is_chosen = |field: &&Field| {
        field.slot == slot::NAME
            || meta.search_fields.contains(&field.slot)
            || Some(&field.name) == meta.title_field.as_ref()
    };
    // These are not typed as they are stored.
    let has_words = |field: &&Field| {
        field.kind != FieldType::Check && field.kind.storage() != Storage::Datetime
    };
    meta.columns().take_while(|_| is_searched).filter(is_chosen).filter(has_words).collect()
}

/// Follows one write. It costs nothing unless an indexed field has changed.
pub(super) async fn follow(
    conn: &Conn,
    before: Option<&Document>,
    after: Option<&Document>,
) -> Result<()> {
    let Some(meta) = after.or(before).map(Document::meta) else { return Ok(()) };
    let mut fields = indexed_fields(meta);
    if let Some((before, after)) = before.zip(after).filter(|(a, b)| a.name() == b.name()) {
        fields.retain(|field| before.at(field.slot) != after.at(field.slot));
    }
    if let Some(before) = before.filter(|_| !fields.is_empty()) {
        remove(conn, meta, &[before.name().to_owned()], &fields).await?;
    }
    let Some(after) = after else { return Ok(()) };
    let entries = fields.iter().map(|field| (after.name(), *field, after.at(field.slot)));
    add(conn, meta, entries.collect()).await
}

/// Follows `field` being given one value in all these documents.
pub(super) async fn follow_many(
    conn: &Conn,
    meta: &Meta,
    names: &[String],
    field: &Field,
    value: &Value,
) -> Result<()> {
    for names in names.chunks(1000) {
        remove(conn, meta, names, &[field]).await?;
        add(conn, meta, names.iter().map(|name| (name.as_str(), field, value)).collect()).await?;
    }
    Ok(())
}

/// Makes a DocType's tokens again, unless they were made from the fields that it has now. The shape
/// is recorded last, since on MariaDB an upgrade can stop half way.
pub(crate) async fn refresh(conn: &Conn, meta: &Meta) -> Result<()> {
    let fields = indexed_fields(meta);
    if fields.is_empty() {
        return Ok(());
    }
    let kinds: Vec<_> = fields.iter().map(|field| (&field.name, field.kind.name())).collect();
    let shape = secret::digest(&serde_json::json!([words::VERSION, kinds]).to_string());
    let is_its = || Expr::col("doctype").eq(&meta.name);
    let recorded = Query::select().column("shape").from(SHAPES).and_where(is_its()).take();
    if let Some(row) = conn.query_one(&recorded).await? {
        if row.try_get_by_index::<String>(0)? == shape {
            return Ok(());
        }
        conn.execute(Query::delete().from_table(SHAPES).and_where(is_its())).await?;
    }
    conn.execute(Query::delete().from_table(TOKENS).and_where(is_its())).await?;
    let columns = fields.iter().map(|field| (field.column.clone(), field.kind.storage()));
    let mut scan = Scan::new(meta, columns.collect());
    while let Some(rows) = scan.next(conn).await? {
        let mut entries = Vec::new();
        for (name, values) in &rows {
            entries
                .extend(fields.iter().zip(values).map(|(it, value)| (name.as_str(), *it, value)));
        }
        add(conn, meta, entries).await?;
    }
    let mut record = Query::insert();
    record.into_table(SHAPES).columns(["doctype", "shape"]);
    conn.execute(record.values_panic([meta.name.as_str().into(), shape.into()])).await?;
    Ok(())
}

async fn remove(conn: &Conn, meta: &Meta, names: &[String], fields: &[&Field]) -> Result<()> {
    let mut delete = Query::delete();
    delete
        .from_table(TOKENS)
        .and_where(Expr::col("doctype").eq(&meta.name))
        .and_where(Expr::col("name").is_in(names))
        .and_where(Expr::col("field").is_in(fields.iter().map(|field| &field.name)));
    conn.write_rows(&delete).await?;
    Ok(())
}

async fn add(conn: &Conn, meta: &Meta, entries: Vec<Entry<'_>>) -> Result<()> {
    let mut rows = Vec::new();
    for (name, field, value) in entries {
        let tokens = words::tokens(&value.to_text());
        rows.extend(tokens.into_iter().map(|token| (name, field.name.as_str(), token)));
    }
    let cells = |(name, field, token): &(&str, &str, String)| {
        [meta.name.as_str(), name, field, token].map(sea_query::Value::from)
    };
    let wait = |backlog: &mut Backlog| {
        backlog.add(TOKENS, || insert(conn.dialect()).in_bulk(), rows.iter().flat_map(cells));
    };
    if rows.is_empty() || conn.backlog(wait).is_some() {
        return Ok(());
    }
    let insert = insert(conn.dialect());
    for rows in rows.chunks(insert.most_rows()) {
        conn.write_raw(insert.statement(rows.iter().flat_map(cells).collect())).await?;
    }
    Ok(())
}

fn insert(dialect: Dialect) -> Insert {
    // What a row deleted behind the engine's back has left must not refuse a write.
    let keep = OnConflict::columns(COLUMNS).do_nothing_on(["token"]).to_owned();
    let shape = Query::insert().into_table(TOKENS).columns(COLUMNS).on_conflict(keep).to_owned();
    Insert::new(dialect, shape, COLUMNS.len())
}
