//! The order of a delete.

use super::steps::notify;
use super::{Edit, blockers};
use crate::app::Nature;
use crate::attached::{ATTACHED, FILE};
use crate::text::quote;
use crate::{Action, Change, Document, Error, Event, Result, Tx, store};

pub(super) async fn run(tx: &mut Tx, edit: Edit) -> Result<Change> {
    let Edit { actor, doc, input, .. } = edit;
    check_deletable(&doc)?;
    for table in doc.meta.tables.iter().filter(|table| !doc.tables[table.field.slot].is_empty()) {
        input.access.allow_rows(table, Action::Delete)?;
    }
    let change = Change::deleted(doc);
    let doc = change.latest();
    if let Some(ceiling) = &actor.ceiling {
        ceiling.allow_change(&change)?;
    }
    let matched = tx.watched_matches(&actor, doc).await?;
    notify(tx, &actor, Some(doc), doc, &[Event::OnTrash, Event::OnChange]).await?;
    if doc.meta.is_tree() {
        store::remove_from_tree(&tx.conn, doc).await?;
    }
    blockers::check_delete(tx, &actor, doc).await?;
    store::delete(&tx.conn, doc).await?;
    delete_attached(tx, doc).await?;
    tx.note(&actor, &change, matched).await?;
    notify(tx, &actor, Some(doc), doc, &[Event::AfterDelete]).await?;
    Ok(change)
}

pub(super) fn check_deletable(doc: &Document) -> Result<()> {
    let what = format!("{} {}", doc.meta.name, quote(doc.name()));
    if doc.meta.is_single {
        return Err(Error::invalid(format!("{what} is the only one, and cannot be deleted.")));
    }
    if doc.docstatus() == 1 {
        return Err(Error::invalid(format!("{what} is submitted. Cancel it before deleting it.")));
    }
    Ok(())
}

async fn delete_attached(tx: &mut Tx, doc: &Document) -> Result<()> {
    for attached in &ATTACHED {
        let meta = tx.schema().get(attached.doctype)?.clone();
        let belongs = attached.belongs_to(&doc.meta, doc.name());
        if attached.doctype == FILE.doctype {
            store::file_bytes::delete(&tx.conn, &meta, belongs.clone()).await?;
        }
        if store::delete_where(&tx.conn, &meta, belongs).await? > 0
            && meta.controller.nature == Nature::Configuration
        {
            tx.reconfigure(None).await?;
        }
    }
    Ok(())
}
