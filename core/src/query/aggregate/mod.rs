//! Counts, sums and the like over the documents that an actor may read.
//!
//! An inner statement, the *facts*, joins and filters. The outer one groups them. Where a table's
//! rows would repeat their document's own values, the facts are first reduced to one for each
//! document in each group.

mod key;
mod metric;

use std::sync::Arc;

use sea_orm::sea_query::{DynIden, Expr, ExprTrait, Query as Sql, SelectStatement};

use self::key::Key;
use self::metric::Metric;
use super::filters::{self, Filters};
use super::links::{Links, Source};
use super::page::{self, Page};
use crate::store::DOC;
use crate::text::{quote, suggest};
use crate::{Actor, Cells, Error, FieldAccess, Json, Meta, Result, Table, Tx, Value};

const MOST_METRICS: usize = 20;
const MOST_KEYS: usize = 8;

/// What to compute. Its result has a column for the period, each key and each metric, in that order.
#[derive(Clone, Default)]
pub struct Aggregation {
    /// As in a [`Query`](crate::Query), but cancelled documents are left out unless a filter names
    /// `docstatus`. A filter on the table that is being summed up leaves out its other rows.
    pub filters: Json,
    pub or_filters: Json,
    /// `count` (of documents), `count:items` (of rows), or `sum`, `avg`, `min` or `max` with a field,
    /// as in `sum:total` and `sum:items.qty`. Its column has `_` for the colon. None gives `count`.
    pub metrics: Vec<String>,
    /// Such as `customer`, `customer.territory`, `items.item_code` and `items.item_code.stock_uom`.
    pub group_by: Vec<String>,
    pub period: Option<Period>,
    /// Columns of the result, such as `sum_total desc`. The period and the keys break ties.
    pub order_by: Option<String>,
    pub limit: Option<u32>,
    pub start: u32,
}

/// Groups by a Date or Datetime. The column `period` holds the first day, in the site's zone.
#[derive(Clone)]
pub struct Period {
    pub field: String,
    pub by: Interval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interval {
    Day,
    /// From Sunday, as in a `timespan` filter.
    Week,
    Month,
    Quarter,
    Year,
}

impl Aggregation {
    pub fn new(filters: Json, group_by: &[&str], metrics: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self { filters, group_by: owned(group_by), metrics: owned(metrics), ..Self::default() }
    }
}

impl std::str::FromStr for Interval {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "day" => Ok(Self::Day),
            "week" => Ok(Self::Week),
            "month" => Ok(Self::Month),
            "quarter" => Ok(Self::Quarter),
            "year" => Ok(Self::Year),
            _ => Err(Error::input(format!(
                "A period is by day, week, month, quarter or year, not by {}.",
                quote(name)
            ))),
        }
    }
}

/// Where the fields of an aggregation come from.
struct Scope<'a> {
    meta: &'a Meta,
    access: &'a FieldAccess,
    links: Links<'a>,
    /// The one table whose rows are joined.
    table: Option<&'a Table>,
}

impl<'a> Scope<'a> {
    fn resolve(&mut self, path: &str) -> Result<Source<'a>> {
        match path.split_once('.').filter(|(first, _)| self.meta.table(first).is_some()) {
            Some((table, path)) => {
                let child = self.rows_of(table)?;
                self.links.resolve(filters::joined_rows(), child, self.access, path)
            }
            None => self.links.resolve(DOC.into(), self.meta, self.access, path),
        }
    }

    fn rows_of(&mut self, name: &str) -> Result<&'a Meta> {
        let table = self.access.readable_table(self.meta, name)?;
        let first = &self.table.get_or_insert(table).field;
        if first.slot != table.field.slot {
            return Err(Error::input(format!(
                "One call can sum up the rows of only one table, not of {} and {name}.",
                first.name
            )));
        }
        Ok(table.require_child()?)
    }
}

impl Tx {
    /// Sums are exact, and a document counts once in a group however many of its rows are there.
    pub async fn aggregate(
        &self,
        actor: &Actor,
        doctype: &str,
        asked: &Aggregation,
    ) -> Result<Page> {
        let (meta, dialect) = (self.readable_doctype(actor, doctype)?.as_ref(), self.dialect());
        let mut facts = self.permitted_rows(actor, meta)?;
        let access = self.field_access(actor, meta);
        let links = Links::new(self, actor, "grouped");
        let mut scope = Scope { meta, access: &access, links, table: None };
        let (keys, metrics) = read_columns(self, &mut scope, asked)?;
        let columns: Arc<[String]> = (keys.iter().map(|key| key.name.clone()))
            .chain(metrics.iter().map(|metric| metric.name.clone()))
            .collect();
        if let Some(at) = (1..columns.len()).find(|at| columns[..*at].contains(&columns[*at])) {
            return Err(Error::input(format!("Two columns would be called {}.", columns[at])));
        }

        let filters = Filters::new(self, meta, &access).following(actor).joining(scope.table);
        filters.narrow(&mut facts, &asked.filters, &asked.or_filters)?;
        if meta.is_submittable && !filters::names("docstatus", [&asked.filters, &asked.or_filters])
        {
            facts.and_where(Expr::col((DOC, "docstatus")).ne(2_i64));
        }
        scope.links.join(&mut facts, &DOC.into());
        scope.links.join(&mut facts, &filters::joined_rows());

        let is_reduced = scope.table.is_some() && metrics.iter().any(Metric::is_of_documents);
        let mut plan = Plan { facts, groups: Sql::select(), is_reduced, count: 0 };
        if is_reduced {
            plan.facts.group_by_col((DOC, "name"));
        }
        let mut sort_keys: Vec<_> = keys.iter().map(|key| key.select(dialect, &mut plan)).collect();
        sort_keys.extend(metrics.iter().map(|metric| vec![metric.select(dialect, &mut plan)]));
        let Plan { facts, mut groups, .. } = plan;
        groups.from_subquery(facts, "facts");
        for (column, descending) in order(asked, &columns, keys.len())? {
            for key in &sort_keys[column] {
                dialect.order(&mut groups, key.clone(), descending);
            }
        }
        page::limit(&mut groups, asked.limit, asked.start);

        let decode = |row: &Cells| -> Result<Vec<Value>> {
            let mut next = keys.len();
            let keys =
                keys.iter().enumerate().map(|(at, key)| dialect.decode(key.storage, row, at));
            keys.chain(metrics.iter().map(|it| it.decode(dialect, row, &mut next))).collect()
        };
        let _turn = self.wait_for_long_read().await?;
        Page::read(columns, &self.conn.rows(&groups).await?, asked.limit, decode)
    }
}

/// The two statements, while their columns are added.
struct Plan {
    facts: SelectStatement,
    groups: SelectStatement,
    /// The facts are grouped too, by document and keys.
    is_reduced: bool,
    count: usize,
}

impl Plan {
    /// Makes `value` a column of the facts, under a name that no field can have.
    fn fact(&mut self, value: Expr) -> Expr {
        self.count += 1;
        let alias = DynIden::from(format!("fact:{}", self.count));
        self.facts.expr_as(value, alias.clone());
        Expr::col(alias)
    }

    /// The same, for a value that must be combined where the facts are reduced.
    fn fact_by(&mut self, combine: impl FnOnce(Expr) -> Expr, value: Expr) -> Expr {
        self.fact(if self.is_reduced { combine(value) } else { value })
    }
}

fn read_columns(
    tx: &Tx,
    scope: &mut Scope,
    asked: &Aggregation,
) -> Result<(Vec<Key>, Vec<Metric>)> {
    if asked.metrics.len() > MOST_METRICS || asked.group_by.len() > MOST_KEYS {
        return Err(Error::input(format!(
            "A call may have at most {MOST_METRICS} metrics, and group by at most {MOST_KEYS} fields."
        )));
    }
    let mut keys = Vec::new();
    if let Some(period) = &asked.period {
        keys.push(Key::period(tx, &scope.resolve(period.field.trim())?, period.by)?);
    }
    for path in asked.group_by.iter().map(|path| path.trim()) {
        keys.push(Key::field(path, &scope.resolve(path)?)?);
    }
    let metrics = (asked.metrics.iter().map(String::as_str))
        .chain(asked.metrics.is_empty().then_some("count"))
        .map(|text| Metric::read(scope, text));
    Ok((keys, metrics.collect::<Result<_>>()?))
}

/// Each column with whether it descends. The keys come last, so that the order is total.
fn order(asked: &Aggregation, columns: &[String], keys: usize) -> Result<Vec<(usize, bool)>> {
    let mut order = Vec::new();
    for (name, descending) in page::sort_terms(asked.order_by.as_deref())? {
        let column = columns.iter().position(|column| *column == name.replace(':', "_"));
        let column = column.ok_or_else(|| {
            let hint = suggest(name, columns.iter().map(String::as_str));
            Error::input(format!("order_by: the result has no column {}.{hint}", quote(name)))
        })?;
        order.push((column, descending));
    }
    order.extend((0..keys).map(|column| (column, false)));
    let mut seen = std::collections::HashSet::new();
    order.retain(|(column, _)| seen.insert(*column));
    Ok(order)
}
