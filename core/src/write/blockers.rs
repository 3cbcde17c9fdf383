//! Finding the documents whose Links stand in the way of a delete or a cancel.

use std::collections::BTreeSet;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait};

use crate::app::Nature;
use crate::attached::ATTACHED;
use crate::store::{self, DOC};
use crate::text::{fold, quote};
use crate::{Actor, Document, Error, Field, FieldType, Meta, Result, Table, Tx};

/// How many blockers are looked for. One is enough to refuse; a few help to put it right.
const MOST: usize = 5;

/// A document that links to the one in question, from `field` or from that field in `table`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Blocker {
    doctype: String,
    name: String,
    table: Option<String>,
    field: String,
}

impl Blocker {
    /// Naming it would otherwise tell what a hidden field holds.
    fn shows_its_link_to(&self, tx: &Tx, actor: &Actor) -> bool {
        let Some(meta) = tx.schema().stored(&self.doctype) else { return false };
        let access = tx.field_access(actor, meta);
        let holder = match &self.table {
            Some(table) => access.readable_table(meta, table).and_then(Table::require_child),
            None => Ok(meta),
        };
        !access.is_blind && holder.is_ok_and(|holder| access.readable(holder, &self.field).is_ok())
    }
}

pub(super) async fn check_delete(tx: &Tx, actor: &Actor, doc: &Document) -> Result<()> {
    let docstatus = |link: &Field| {
        (link.kind == FieldType::DynamicLink).then(|| Expr::col((DOC, "docstatus")).ne(2_i64))
    };
    let blockers = find(tx, doc, &[], docstatus).await?;
    refuse(tx, actor, doc, blockers, "deleted while other documents link to it").await
}

pub(super) async fn check_cancel(tx: &Tx, actor: &Actor, doc: &Document) -> Result<()> {
    let submitted = |_: &Field| Some(Expr::col((DOC, "docstatus")).eq(1_i64));
    let blockers = find(tx, doc, &doc.meta.controller.cancel_despite, submitted).await?;
    refuse(tx, actor, doc, blockers, "cancelled while submitted documents link to it").await
}

/// Each stored field that can point to a document of `to`, with the condition that it points to `name`.
pub(super) fn references<'t>(
    tx: &'t Tx,
    to: &'t Meta,
    name: &'t str,
) -> impl Iterator<Item = (&'t Meta, &'t Field, Expr)> {
    let holders =
        tx.schema().all().filter(|meta| !meta.is_virtual && meta.controller.nature != Nature::Log);
    holders.flat_map(|meta| meta.columns().map(move |field| (meta.as_ref(), field))).filter_map(
        move |(meta, field)| {
            let points_here = Expr::col((DOC, field.column.clone())).eq(name);
            let condition = match field.kind {
                FieldType::Link if fold(field.link_target()?) == fold(&to.name) => points_here,
                FieldType::DynamicLink => {
                    let holder = meta
                        .field(field.options.as_deref()?)
                        .filter(|holder| !holder.is_virtual)?;
                    points_here.and(store::folded(tx.dialect(), DOC, holder).eq(fold(&to.name)))
                }
                _ => return None,
            };
            Some((meta, field, condition))
        },
    )
}

/// The rows of a removed table are kept, but nobody could change them to lift a block.
fn is_in_a_present_table(tx: &Tx, child: &Meta) -> Expr {
    let tables = tx.schema().all().flat_map(|parent| {
        let holding = parent.children().filter(|(_, meta)| meta.name == child.name);
        holding.map(|(table, _)| {
            Expr::col((DOC, "parenttype"))
                .eq(&parent.name)
                .and(Expr::col((DOC, "parentfield")).eq(&table.name))
        })
    });
    tables.reduce(ExprTrait::or).unwrap_or_else(|| Expr::cust("1 = 0"))
}

async fn find(
    tx: &Tx,
    doc: &Document,
    exempt: &[&'static str],
    docstatus: impl Fn(&Field) -> Option<Expr>,
) -> Result<BTreeSet<Blocker>> {
    let mut blockers = BTreeSet::new();
    let references: Vec<_> = references(tx, &doc.meta, doc.name()).collect();
    for (meta, field, points_here) in references {
        if ATTACHED
            .iter()
            .any(|attached| attached.doctype == meta.name && attached.name_field == field.name)
        {
            continue;
        }
        let [doctype, name] = match meta.is_child {
            true => [Expr::col((DOC, "parenttype")), Expr::col((DOC, "parent"))],
            false => [Expr::val(&meta.name), Expr::col((DOC, "name"))],
        };
        let mut query = store::select(meta);
        query
            .distinct()
            .exprs([doctype.clone(), name.clone()])
            .columns(meta.is_child.then_some((DOC, "parentfield")))
            .and_where(points_here)
            .and_where_option(meta.is_child.then(|| is_in_a_present_table(tx, meta)))
            .and_where_option(docstatus(field))
            .and_where(doctype.clone().is_not_in(exempt.iter().copied()))
            .and_where(doctype.ne(&doc.meta.name).or(name.ne(doc.name())))
            .limit(MOST as u64);
        for row in tx.conn.query_all(&query).await? {
            let (doctype, name) = row.try_get_many_by_index()?;
            let table = meta.is_child.then(|| row.try_get_by_index(2)).transpose()?;
            blockers.insert(Blocker { doctype, name, table, field: field.name.clone() });
        }
        if blockers.len() >= MOST {
            break;
        }
    }
    Ok(blockers)
}

/// Names only the blockers that the actor may read.
async fn refuse(
    tx: &Tx,
    actor: &Actor,
    doc: &Document,
    blockers: BTreeSet<Blocker>,
    what: &str,
) -> Result<()> {
    if blockers.is_empty() {
        return Ok(());
    }
    let mut named = Vec::new();
    for blocker in blockers.iter().filter(|blocker| blocker.shows_its_link_to(tx, actor)) {
        let found = tx.find(actor, &blocker.doctype, &blocker.name).await?;
        named.extend(found.map(|name| format!("{} {}", blocker.doctype, quote(&name))));
    }
    named.dedup();
    named.truncate(MOST);
    let examples =
        if named.is_empty() { String::new() } else { format!(", such as {}", named.join(", ")) };
    Err(Error::invalid(format!(
        "{} {} cannot be {what}{examples}.",
        doc.meta.name,
        quote(doc.name())
    )))
}
