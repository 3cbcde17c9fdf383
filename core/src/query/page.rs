//! Choosing, sorting and paging the rows of a list.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::NaiveDateTime;
use sea_orm::sea_query::{Expr, ExprTrait, Func, SelectStatement};

use super::filters::joined_rows;
use super::links::{Links, Source};
use super::{Query, long_texts};
use crate::meta::{Naming, slot};
use crate::store::DOC;
use crate::text::quote;
use crate::{
    Actor, Cells, Error, Field, FieldAccess, Format, Meta, Object, Result, Table, Tx, Value,
};

/// Within what each database takes in a statement.
const MOST_FIELDS: usize = 1000;

#[non_exhaustive]
pub struct Page {
    pub fields: Arc<[String]>,
    pub rows: Vec<Row>,
    /// Whether rows past the limit exist.
    pub has_more: bool,
}

pub struct Row {
    fields: Arc<[String]>,
    values: Vec<Value>,
}

impl Row {
    /// The value of a field. One that was not asked for is null.
    pub fn get(&self, field: &str) -> &Value {
        self.fields
            .iter()
            .position(|name| name == field)
            .map_or(&Value::Null, |at| &self.values[at])
    }

    pub fn show(&self, format: Format) -> Object {
        self.fields
            .iter()
            .cloned()
            .zip(self.values.iter().map(|value| value.show(format)))
            .collect()
    }
}

impl Page {
    /// From the rows of a statement that was given a [`limit`].
    pub(super) fn read(
        fields: Arc<[String]>,
        found: &[Cells],
        limit: Option<u32>,
        decode: impl Fn(&Cells) -> Result<Vec<Value>>,
    ) -> Result<Self> {
        let kept = found.iter().take(limit.map_or(usize::MAX, |limit| limit as usize));
        let rows = kept.map(|row| Ok(Row { fields: fields.clone(), values: decode(row)? }));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        Ok(Self { has_more: found.len() > rows.len(), fields, rows })
    }
}

/// One row more than was asked for tells whether there are more.
pub(super) fn limit(select: &mut SelectStatement, limit: Option<u32>, start: u32) {
    select.limit(u64::from(limit.unwrap_or(u32::MAX)) + 1).offset(start.into());
}

pub(super) async fn fetch(
    tx: &Tx,
    actor: &Actor,
    meta: &Meta,
    access: &FieldAccess,
    mut select: SelectStatement,
    query: &Query,
    joined: Option<&Table>,
) -> Result<Page> {
    let (dialect, mut links) = (tx.dialect(), Links::new(tx, actor, "shown"));
    let mut resolve = |path: &str| match joined.zip(path.split_once('.')) {
        Some((table, (first, path))) if first == table.field.name => {
            links.resolve(joined_rows(), table.require_child()?, access, path)
        }
        _ => links.resolve(DOC.into(), meta, access, path),
    };
    let names = chosen_fields(meta, access, &query.fields);
    if names.len() > MOST_FIELDS {
        return Err(Error::input(format!("A list may have at most {MOST_FIELDS} fields.")));
    }
    let sources = names.iter().map(|name| resolve(name)).collect::<Result<Vec<_>>>()?;
    let order = order(meta, access, query.order_by.as_deref())?;
    let needs_bound = !dialect.sorts_ties_alone() && order[0] == ("modified", true);
    let matches = needs_bound.then(|| select.clone());
    for (path, descending) in order {
        let source = resolve(path)?;
        if source.field.slot == slot::NAME && matches!(source.meta.naming, Naming::Autoincrement) {
            dialect.order(&mut select, Func::char_length(source.column()).into(), descending);
        }
        dialect.order(&mut select, source.sort_key(dialect), descending);
    }
    links.join(&mut select, &DOC.into());
    if joined.is_some() {
        dialect.order(&mut select, Expr::col((joined_rows(), "idx")), false);
        links.join(&mut select, &joined_rows());
    }
    limit(&mut select, query.limit, query.start);

    let decode = |row: &Cells| {
        let storages = sources.iter().map(|source| source.field.kind.storage());
        storages.enumerate().map(|(at, storage)| dialect.decode(storage, row, at)).collect()
    };
    let names = names.into_iter().map(str::to_owned).collect();
    let is_bounded = actor.user().is_some() && sources.iter().any(long_texts::is_long);
    let rows = match query.limit.filter(|_| is_bounded) {
        Some(limit) => {
            let read = |columns| rows(tx, select.clone(), columns, matches.clone(), query);
            Box::pin(long_texts::read_within_bounds(&sources, limit, read)).await?
        }
        None => {
            rows(tx, select, sources.iter().map(Source::column).collect(), matches, query).await?
        }
    };
    Page::read(names, &rows, query.limit, decode)
}

async fn rows(
    tx: &Tx,
    mut page: SelectStatement,
    columns: Vec<Expr>,
    matches: Option<SelectStatement>,
    query: &Query,
) -> Result<Vec<Cells>> {
    page.exprs(columns);
    match matches.zip(query.limit) {
        Some((matches, limit)) => latest(tx, matches, page, limit, query.start).await,
        None => tx.conn.rows(&page).await,
    }
}

/// The rows of a `page` that has the latest first, where the database would sort all its `matches`.
/// An index tells how far back the page reaches, and only rows since then are sorted.
async fn latest(
    tx: &Tx,
    mut matches: SelectStatement,
    page: SelectStatement,
    limit: u32,
    start: u32,
) -> Result<Vec<Cells>> {
    let modified = || Expr::col((DOC, "modified"));
    tx.dialect().order(&mut matches, modified(), true);
    matches.expr(modified()).limit(1).offset(u64::from(start) + u64::from(limit));
    let last = tx.conn.row(&matches).await?;
    if let Some(since) = last.map(|row| row.get::<Option<NaiveDateTime>>(0)).transpose()?.flatten()
    {
        let mut bounded = page.clone();
        let rows = tx.conn.rows(bounded.and_where(modified().gte(since))).await?;
        // Fewer means that rows have gone in between, and older ones belong in their place.
        if rows.len() > limit as usize {
            return Ok(rows);
        }
    }
    tx.conn.rows(&page).await
}

fn chosen_fields<'m>(meta: &'m Meta, access: &FieldAccess, asked: &'m [String]) -> Vec<&'m str> {
    let readable = |is_wanted: &dyn Fn(&Field) -> bool| -> Vec<&'m str> {
        let fields = meta.fields.iter().filter(|field| access.can_read(field) && is_wanted(field));
        fields.map(|field| field.name.as_str()).collect()
    };
    let mut names = match asked.is_empty() {
        true if meta.is_child => {
            readable(&|field| !field.is_standard || matches!(field.slot, slot::NAME | slot::IDX))
        }
        true => {
            let title = readable(&|field| Some(&field.name) == meta.title_field.as_ref());
            [vec!["name"], title, vec!["docstatus"]].concat()
        }
        false => Vec::new(),
    };
    let mut every = readable(&|_| true);
    for name in asked {
        match name.as_str() {
            "*" => names.append(&mut every),
            name => names.push(name),
        }
    }
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(*name));
    names
}

/// Each name in an `order_by`, once, with whether it descends.
pub(super) fn sort_terms(order_by: Option<&str>) -> Result<Vec<(&str, bool)>> {
    let (mut terms, mut seen) = (Vec::new(), HashSet::new());
    for term in order_by.unwrap_or_default().split(',').filter(|term| !term.trim().is_empty()) {
        let (name, descending) = match term.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [name] => (name, false),
            [name, direction] if direction.eq_ignore_ascii_case("asc") => (name, false),
            [name, direction] if direction.eq_ignore_ascii_case("desc") => (name, true),
            _ => {
                return Err(Error::input(format!(
                    "order_by: {} is not a field name followed by asc or desc.",
                    quote(term.trim())
                )));
            }
        };
        if seen.insert(name) {
            terms.push((name, descending));
        }
    }
    Ok(terms)
}

/// The name comes last, so that the order is total.
fn order<'m>(
    meta: &'m Meta,
    access: &FieldAccess,
    order_by: Option<&'m str>,
) -> Result<Vec<(&'m str, bool)>> {
    let mut keys = sort_terms(order_by)?;
    if keys.is_empty() {
        let usual = &meta.fields[meta.sort_field];
        keys.push(match usual {
            _ if meta.is_child => ("idx", false),
            // An order would tell something of a field that the actor may not read.
            _ if !access.can_read(usual) => ("modified", true),
            _ => (usual.name.as_str(), meta.sort_descending),
        });
    }
    if !keys.iter().any(|(name, _)| *name == "name") {
        keys.push(("name", false));
    }
    Ok(keys)
}
