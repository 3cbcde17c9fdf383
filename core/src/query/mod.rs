//! Reading: single documents, lists and counts, each under the permission rule.

mod aggregate;
mod filters;
mod link_search;
mod links;
mod long_texts;
mod operator;
mod page;
mod predicate;
mod statement;
mod timespan;

use std::sync::Arc;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, SelectStatement};

pub use self::aggregate::{Aggregation, Interval, Period};
pub(crate) use self::filters::Filters;
pub use self::page::{Page, Row};
use crate::db::Lock;
use crate::store::{self, DOC};
use crate::{Action, Actor, Error, Json, Meta, Result, Right, Tx, Visible, fold};

/// What to list. The forms of `filters` are in the manual's page on filters.
#[derive(Clone, Default)]
pub struct Query {
    /// All of these must hold.
    pub filters: Json,
    /// One of these must hold, if there are any.
    pub or_filters: Json,
    /// `*` stands for every readable field. None at all gives name, title and docstatus. Here, in
    /// filters and in the order, `customer.territory` follows a Link.
    pub fields: Vec<String>,
    /// Such as `posting_date desc, customer`.
    pub order_by: Option<String>,
    pub limit: Option<u32>,
    pub start: u32,
}

impl Query {
    pub fn new(filters: Json, fields: &[&str]) -> Self {
        Self {
            filters,
            fields: fields.iter().map(|&field| field.to_owned()).collect(),
            ..Self::default()
        }
    }
}

impl Tx {
    /// Those that match, whole and in order of name, in one statement for each table.
    #[doc(hidden)]
    pub async fn get_all(
        &self,
        actor: &Actor,
        doctype: &str,
        filters: Json,
    ) -> Result<Vec<Visible>> {
        let meta = self.readable_doctype(actor, doctype)?;
        let mut names = self.matching(actor, meta, &Query::new(filters, &[]))?;
        names.column((DOC, "name"));
        let is_wanted = Expr::col((DOC, "name")).in_subquery(names);
        let snapshot = self.conn.snapshot().await?;
        let conn = snapshot.as_ref().unwrap_or(&self.conn);
        let mut docs = store::load_all(conn, meta, Some(is_wanted)).await?;
        docs.sort_by_cached_key(|doc| fold(doc.name()));
        Ok(docs.into_iter().map(|doc| Visible::new(doc, self.field_access(actor, meta))).collect())
    }

    pub async fn get(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Visible> {
        let meta = self.readable_doctype(actor, doctype)?;
        let mut doc = self.load_for(actor, meta, name, &[], Lock::None).await?;
        doc.complete_if_unsaved(actor.name(), self.zone())?;
        Ok(Visible::new(doc, self.field_access(actor, meta)))
    }

    /// The stored spelling of a name, if there is such a document and the actor may read it.
    pub async fn find(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Option<String>> {
        let meta = self.readable_doctype(actor, doctype)?;
        let Some(mut select) = self.readable_rows(actor, meta)? else { return Ok(None) };
        select.column((DOC, "name")).and_where(store::is_named(self.dialect(), DOC, meta, &[name]));
        self.conn.row(&select).await?.map(|row| row.get(0)).transpose()
    }

    pub async fn list(&self, actor: &Actor, doctype: &str, query: &Query) -> Result<Page> {
        self.list_where(actor, doctype, query, None).await
    }

    pub(crate) async fn list_where(
        &self,
        actor: &Actor,
        doctype: &str,
        query: &Query,
        condition: Option<Expr>,
    ) -> Result<Page> {
        let meta = self.readable_doctype(actor, doctype)?;
        let select = self.matching(actor, meta, query)?.and_where_option(condition).take();
        page::fetch(self, actor, meta, &self.field_access(actor, meta), select, query, None).await
    }

    /// As [`list`](Self::list), but a field such as `items.qty` gives each document once for every
    /// row of that table which passes the filters, or once with nulls if it has none.
    #[doc(hidden)]
    pub async fn list_joined(&self, actor: &Actor, doctype: &str, query: &Query) -> Result<Page> {
        let meta = self.readable_doctype(actor, doctype)?;
        let mut select = self.permitted_rows(actor, meta)?;
        let access = self.field_access(actor, meta);
        let mut starts = query.fields.iter().filter_map(|path| Some(path.split_once('.')?.0));
        let table = starts.find(|start| meta.table(start).is_some());
        let table = table.map(|table| access.readable_table(meta, table)).transpose()?;
        let filters = Filters::new(self, meta, &access).following(actor).joining(table);
        filters.narrow(&mut select, &query.filters, &query.or_filters)?;
        page::fetch(self, actor, meta, &access, select, query, table).await
    }

    /// The number of documents that [`list`](Self::list) would give without a limit.
    pub async fn count(&self, actor: &Actor, doctype: &str, query: &Query) -> Result<i64> {
        let meta = self.readable_doctype(actor, doctype)?;
        let mut select = self.matching(actor, meta, query)?;
        // Never in place: SQLite counts a whole table in one step, which cannot be broken off.
        let row = self.conn.query_one(select.expr(Expr::col(Asterisk).count())).await?;
        Ok(row.ok_or_else(|| Error::internal("a count gave no row"))?.try_get_by_index(0)?)
    }

    /// Lists the rows in one table of one document.
    pub async fn list_rows(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        table: &str,
        query: &Query,
    ) -> Result<Page> {
        let meta = self.readable_doctype(actor, doctype)?;
        let access = self.access(actor, meta);
        let fields = access.fields();
        let table = fields.readable_table(meta, table)?;
        let child = table.require_child()?;
        let name = self.find(actor, doctype, name).await?.ok_or_else(|| access.not_found(name))?;
        // The rule is part of this statement too, in case the parent has changed in between.
        let mut parent = self.readable_rows(actor, meta)?.ok_or_else(|| access.not_found(&name))?;
        parent.column((DOC, "name")).and_where(Expr::col((DOC, "name")).eq(&name));
        let mut select = store::select(child);
        select
            .and_where(Expr::col((DOC, "parent")).in_subquery(parent))
            .and_where(Expr::col((DOC, "parenttype")).eq(&meta.name))
            .and_where(Expr::col((DOC, "parentfield")).eq(&table.field.name));
        let filters = Filters::new(self, child, &fields).following(actor);
        filters.narrow(&mut select, &query.filters, &query.or_filters)?;
        page::fetch(self, actor, child, &fields, select, query, None).await
    }

    pub(crate) fn readable_doctype(&self, actor: &Actor, doctype: &str) -> Result<&Arc<Meta>> {
        let meta = self.schema().get(doctype)?;
        actor.allow(meta, Action::Read)?;
        meta.require_documents().map(|()| meta)
    }

    /// Nothing if the actor may read no document at all.
    fn readable_rows(&self, actor: &Actor, meta: &Meta) -> Result<Option<SelectStatement>> {
        Ok(self.access(actor, meta).rule(Right::Read)?.rows(meta))
    }

    /// The same, but fails where there are none.
    fn permitted_rows(&self, actor: &Actor, meta: &Meta) -> Result<SelectStatement> {
        let denied = || self.access(actor, meta).denied(Right::Read, &meta.name);
        self.readable_rows(actor, meta)?.ok_or_else(denied)
    }

    pub(crate) fn matching(
        &self,
        actor: &Actor,
        meta: &Meta,
        query: &Query,
    ) -> Result<SelectStatement> {
        let (mut select, access) =
            (self.permitted_rows(actor, meta)?, self.field_access(actor, meta));
        let filters = Filters::new(self, meta, &access).following(actor);
        filters.narrow(&mut select, &query.filters, &query.or_filters).map(|()| select)
    }
}
