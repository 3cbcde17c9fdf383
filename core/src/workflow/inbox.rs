//! The documents that wait for one user's action.
//!
//! The database narrows them by permission, state and owner. Conditions are worked out here, on a
//! bounded number of documents for each page.

use std::collections::BTreeSet;
use std::sync::Arc;

use sea_orm::sea_query::{Expr, ExprTrait};

use super::{Transition, Workflow, Workflows};
use crate::meta::slot;
use crate::permission::Rule;
use crate::store::{self, DOC};
use crate::{Action, Actor, Document, Error, Field, Meta, Result, Right, Tx, Value, fold};

const MOST_EXAMINED: usize = 1000;

#[derive(Default)]
#[non_exhaustive]
pub struct Inbox {
    /// In order of DocType and name.
    pub waiting: Vec<Waiting>,
    /// Where the next page starts, if there may be more. Acting on this page does not move it.
    pub next: Option<String>,
}

#[non_exhaustive]
pub struct Waiting {
    pub doctype: String,
    pub name: String,
    /// These two are null where their field is hidden.
    pub title: Value,
    pub state: Value,
    pub modified: Value,
    pub actions: Vec<String>,
}

impl Waiting {
    /// The `from` of a page that starts with this document.
    pub fn cursor(&self) -> String {
        cursor(&self.doctype, &self.name)
    }
}

/// No DocType's name has a slash.
fn cursor(doctype: &str, name: &str) -> String {
    format!("{doctype}/{name}")
}

/// A document with the values that its workflow reads, and whether the user has the rights that
/// each transition takes.
type Candidate = (Document, Vec<bool>);

#[doc(hidden)]
impl Tx {
    /// Lists up to `limit` documents on which the user could apply a workflow action now. `from` is
    /// the `next` of the page before. A page can be short, or empty, and still have a `next`.
    pub async fn workflow_inbox(
        &self,
        actor: &Actor,
        only: Option<&Meta>,
        from: Option<&str>,
        limit: u32,
    ) -> Result<Inbox> {
        let from = from
            .map_or(Some(("", "")), |from| from.split_once('/').filter(|_| !from.contains('\0')));
        let (first_doctype, first_name) =
            from.ok_or_else(|| Error::input("That is not where a page of the inbox starts."))?;
        let (mut inbox, mut allowance) = (Inbox::default(), MOST_EXAMINED);
        let workflows = self.settings::<Workflows>().await?;
        for (doctype, workflow) in workflows.0.range(first_doctype.to_owned()..) {
            let meta = self.schema().get(doctype)?;
            if only.is_some_and(|only| only.name != meta.name)
                || actor.allow(meta, Action::Read).is_err()
            {
                continue;
            }
            let first = if doctype == first_doctype { first_name } else { "" };
            for candidate in workflow.candidates(self, actor, meta, first, allowance + 1).await? {
                let place = cursor(doctype, candidate.0.name());
                if allowance == 0 {
                    return Ok(Inbox { next: Some(place), ..inbox });
                }
                allowance -= 1;
                let Some(waiting) = workflow.waiting(self, actor, candidate) else { continue };
                if inbox.waiting.len() == limit as usize {
                    return Ok(Inbox { next: Some(place), ..inbox });
                }
                inbox.waiting.push(waiting);
            }
        }
        Ok(inbox)
    }
}

impl Workflow {
    async fn candidates(
        &self,
        tx: &Tx,
        actor: &Actor,
        meta: &Arc<Meta>,
        first: &str,
        limit: usize,
    ) -> Result<Vec<Candidate>> {
        let Ok(field) = self.state_field(meta) else { return Ok(Vec::new()) };
        let rules = self.transitions.iter().map(|it| self.rule(tx, actor, meta, field, it));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        let any = rules.iter().cloned().fold(Rule::Never, Rule::or);
        let Some(mut select) = tx.access(actor, meta).rule(Right::Read)?.and(any).rows(meta) else {
            return Ok(Vec::new());
        };

        let conditions =
            self.transitions.iter().filter_map(|it| it.condition.as_ref()?.as_ref().ok());
        let mut names: BTreeSet<_> = conditions.flat_map(|condition| condition.fields()).collect();
        names.extend(["name", "owner", "modified", "docstatus", &field.name]);
        names.extend(meta.title_field.as_deref());
        let fields: Vec<_> = meta.columns().filter(|field| names.contains(&*field.name)).collect();
        let tables: Vec<_> =
            meta.children().filter(|(table, _)| names.contains(&*table.name)).collect();
        let has_rows = tables.iter().map(|(table, child)| {
            let mut rows = sea_orm::sea_query::Query::select();
            rows.expr(Expr::cust("1")).from_as(child.table.clone(), "row");
            Rule::Where(Expr::exists(
                rows.and_where(store::is_row_of("row", DOC, meta, [*table])).take(),
            ))
        });
        let tests: Vec<_> = rules.into_iter().chain(has_rows).collect();

        let dialect = tx.dialect();
        let key = store::folded(dialect, DOC, &meta.fields[slot::NAME]);
        select
            .columns(fields.iter().map(|field| (DOC, field.column.clone())))
            .exprs(store::verdict_columns(&tests))
            .and_where(key.clone().gte(fold(first)))
            .limit(limit as u64);
        dialect.order(&mut select, key, false);
        let decode = |row| {
            let mut doc = Document { is_new: false, ..Document::empty(meta) };
            for (index, field) in fields.iter().enumerate() {
                doc.values[field.slot] = dialect.decode(field.kind.storage(), row, index)?;
            }
            let mut verdicts = store::verdicts(&tests, row, fields.len())?;
            // All that a condition can ask of a table is whether it is empty.
            for ((table, child), has_rows) in
                tables.iter().zip(verdicts.split_off(self.transitions.len()))
            {
                doc.tables[table.slot].extend(has_rows.then(|| Document::empty(child)));
            }
            Ok((doc, verdicts))
        };
        tx.conn.rows(&select).await?.iter().map(decode).collect()
    }

    /// Holds for the documents on which the actor could use `transition`, its condition aside.
    fn rule(
        &self,
        tx: &Tx,
        actor: &Actor,
        meta: &Meta,
        field: &Field,
        transition: &Transition,
    ) -> Result<Rule> {
        if !transition.is_for(actor) || matches!(transition.condition, Some(Err(_))) {
            return Ok(Rule::Never);
        }
        let state = &self.states[transition.from];
        let spelling = field.choice(&state.name).unwrap_or(&state.name);
        let mut is_there = (Expr::col((DOC, field.column.clone())).eq(spelling))
            .and(Expr::col((DOC, "docstatus")).eq(state.docstatus));
        if transition.bars_own(actor) {
            is_there = is_there.and(Expr::col((DOC, "owner")).ne(actor.name()));
        }
        Ok(Rule::Where(is_there)
            .and(tx.access(actor, meta).rule_for_all(self.effect(transition).1)?))
    }

    fn waiting(&self, tx: &Tx, actor: &Actor, (doc, has_rights): Candidate) -> Option<Waiting> {
        let available = self.available(tx, actor, &doc);
        let actions: Vec<_> = (self.transitions.iter().zip(has_rights))
            .filter(|(transition, has_rights)| {
                *has_rights && available.iter().any(|it| std::ptr::eq(*it, *transition))
            })
            .map(|(transition, _)| transition.action.clone())
            .collect();
        let access = tx.field_access(actor, &doc.meta);
        let shown = |name: Option<&str>| {
            let field = name.and_then(|name| access.readable(&doc.meta, name).ok());
            field.map(|field| doc.at(field.slot).clone()).unwrap_or_default()
        };
        (!actions.is_empty()).then(|| Waiting {
            doctype: doc.meta.name.clone(),
            name: doc.name().to_owned(),
            title: shown(doc.meta.title_field.as_deref()),
            state: shown(Some(&self.field)),
            modified: shown(Some("modified")),
            actions,
        })
    }
}
