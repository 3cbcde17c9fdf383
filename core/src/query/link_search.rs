//! Searching for the target of a Link: all that the `select` right allows.

use sea_orm::sea_query::{Expr, ExprTrait, LikeExpr, Order};

use super::{Page, Query, page};
use crate::meta::{DEFAULT_LENGTH, slot};
use crate::store::{self, DOC};
use crate::{Actor, Error, Result, Right, Tx, fold};

#[doc(hidden)]
impl Tx {
    /// Lists the documents that hold `text` in their name or a search field, those whose name starts
    /// with it first. It shows and searches nothing else,
    /// and no search field that is hidden from the actor.
    pub async fn search_link(
        &self,
        actor: &Actor,
        doctype: &str,
        text: &str,
        limit: u32,
    ) -> Result<Page> {
        let meta = self.readable_doctype(actor, doctype)?;
        let access = self.access(actor, meta);
        let mut select = (access.rule(Right::Select)?.rows(meta))
            .ok_or_else(|| access.denied(Right::Select, &meta.name))?;
        if text.chars().count() > DEFAULT_LENGTH || text.contains('\0') {
            let message = format!("A search is text of at most {DEFAULT_LENGTH} characters.");
            return Err(Error::input(message));
        }
        let access = access.fields();
        let slots = std::iter::once(&slot::NAME).chain(&meta.search_fields);
        let fields = slots.map(|slot| &meta.fields[*slot]).filter(|field| access.can_read(field));

        let literal = fold(text.trim()).replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let pattern = LikeExpr::new(format!("%{literal}%")).escape('!');
        let matches = (fields.clone().filter(|field| field.kind.is_text()))
            .map(|field| store::folded(self.dialect(), DOC, field).like(pattern.clone()));
        select.and_where_option(matches.reduce(ExprTrait::or));
        let name = store::folded(self.dialect(), DOC, &meta.fields[slot::NAME]);
        let starts = name.like(LikeExpr::new(format!("{literal}%")).escape('!'));
        select.order_by_expr(Expr::case(starts, 0_i64).finally(1_i64).into(), Order::Asc);
        let query = Query {
            fields: fields.map(|field| field.name.clone()).collect(),
            order_by: Some("name".into()),
            limit: Some(limit),
            ..Query::default()
        };
        page::fetch(self, actor, meta, &access, select, &query, None).await
    }
}
