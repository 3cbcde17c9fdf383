//! Changing a DocType on a live site.

use std::sync::Arc;

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait};

use super::doctypes::load_metas;
use super::state;
use super::transact::SCHEMA_LOCK;
use crate::db::Lock;
use crate::meta::{FOUNDATION, slot};
use crate::permission::ADMINISTRATOR;
use crate::store::{self, DOC, Plan};
use crate::{Conn, Document, Error, FieldType, Meta, Result, Tx, calendar, fold};

impl Tx {
    /// A reader takes no lock, so it fails if a column changes type under it. If a DocType has
    /// changed or is changing, this waits for that, moves on to the outcome, and returns true.
    #[doc(hidden)]
    pub async fn catch_up(&mut self) -> Result<bool> {
        if self.is_writable() {
            return Ok(false);
        }
        let now = state::generation(self.site.db()).await?;
        if now.is_unsettled {
            drop(self.site.write().await?);
        } else if now.schema == self.config.generation.schema {
            return Ok(false);
        }
        *self = self.site.read().await?;
        Ok(true)
    }

    /// Applies what this transaction has written about a DocType, to the schema and to its table.
    pub(crate) async fn redefine(&mut self, doctype: &str) -> Result<()> {
        if FOUNDATION.contains(&doctype) {
            return Err(Error::invalid(format!("{doctype} cannot be customised.")));
        }
        if self.is_schema_frozen {
            return Err(Error::invalid(
                "A DocType cannot change in a dry run, a batch, a script or a call that may need approval. Make this change in a call of its own, or in the desk.",
            ));
        }
        self.dialect().hold(&self.conn, SCHEMA_LOCK, Lock::Exclusive).await?;
        let mut schema = self.schema().clone();
        // One that still awaits its table has no documents that an earlier look has not covered.
        let old = schema.stored(doctype).filter(|_| !self.tables.is_awaited(doctype)).cloned();
        let new = load_metas(&self.conn, self.site.registry(), &schema, Some(doctype)).await?.pop();
        if let Some(old) = &old {
            self.check_documents_survive(old, new.as_ref()).await?;
        }
        match new {
            Some(meta) => {
                if schema.find(doctype).is_none() {
                    check_no_namesake(&self.conn, &meta).await?;
                }
                self.warnings.extend(
                    meta.warnings.iter().map(|warning| format!("DocType {doctype}: {warning}")),
                );
                schema.put([meta]);
                self.reshape(old.as_deref(), schema.get(doctype)?).await?;
            }
            None => schema.remove(doctype),
        }
        self.reconfigure(Some(schema)).await
    }

    async fn reshape(&mut self, old: Option<&Meta>, new: &Arc<Meta>) -> Result<()> {
        match Plan::for_table(&self.conn, new).await? {
            Some(plan) if !self.dialect().ddl_commits() => {
                plan.run(&self.conn, self.zone()).await?
            }
            plan => self.tables.note(new, plan.is_some()),
        }
        self.conn.set_schema_tag(rand::random());
        if self.tables.is_awaited(&new.name) {
            Ok(())
        } else {
            settle_rows(&self.conn, old, new).await
        }
    }

    /// Stored documents would be hidden or stranded if their DocType became another kind.
    async fn check_documents_survive(&self, old: &Meta, new: Option<&Meta>) -> Result<()> {
        let kind = |meta: &Meta| {
            let parent = meta.tree.map(|tree| meta.fields[tree.parent].name.clone());
            (meta.is_child, meta.is_single, meta.is_virtual, parent)
        };
        match new {
            Some(new) if kind(old) == kind(new) && (new.is_submittable || !old.is_submittable) => {
                store::check_values_fit(&self.conn, self.schema(), old, new, self.zone()).await
            }
            Some(_) if self.has_documents(old).await? => Err(Error::invalid(
                "it has documents, so istable, issingle, is_virtual, is_tree and nsm_parent_field cannot change, nor is_submittable be turned off.",
            )),
            _ => remove_unsaved_single(&self.conn, old).await,
        }
    }

    /// A Single that was never saved counts as none.
    pub(crate) async fn has_documents(&self, meta: &Meta) -> Result<bool> {
        if meta.is_virtual {
            return Ok(false);
        }
        let mut saved = store::select(meta);
        saved
            .column((DOC, "name"))
            .and_where(Expr::col((DOC, "modified_by")).is_not_null())
            .limit(1);
        Ok(self.conn.query_one(&saved).await?.is_some())
    }
}

/// A deleted DocType leaves its table, and databases disagree on whether case tells two apart.
async fn check_no_namesake(conn: &Conn, new: &Meta) -> Result<()> {
    let (tables, wanted) = (conn.dialect().tables(conn).await?, new.table.to_string());
    match tables.iter().find(|table| **table != wanted && fold(table) == fold(&wanted)) {
        Some(table) => Err(Error::invalid(format!(
            "an earlier DocType has left the table {table}. Spell the name as it was, or choose another."
        ))),
        None => Ok(()),
    }
}

/// What the rows need once the table has its new shape.
pub(super) async fn settle_rows(conn: &Conn, old: Option<&Meta>, new: &Arc<Meta>) -> Result<()> {
    store::fill_empty_numbers(conn, old, new).await?;
    if new.is_single && !new.is_virtual {
        remove_unsaved_single(conn, new).await?;
        if store::load_one(conn, new, &new.name).await?.is_none() {
            store::insert(conn, &unsaved_single(new)?).await?;
        }
    }
    store::search_index::refresh(conn, new).await
}

async fn remove_unsaved_single(conn: &Conn, meta: &Meta) -> Result<()> {
    store::delete_where(conn, meta, Expr::col("modified_by").is_null()).await.map(drop)
}

/// A Single has its row from the start, so that it reads, locks and lists like any document. The
/// row has no `modified_by`, and follows the defaults, until it is first saved.
fn unsaved_single(meta: &Arc<Meta>) -> Result<Document> {
    let mut doc = Document::empty(meta);
    for field in meta.columns().filter(|field| field.kind != FieldType::Password) {
        doc.values[field.slot] = field.fixed_default()?;
    }
    doc.values[slot::NAME] = meta.name.as_str().into();
    doc.values[slot::OWNER] = ADMINISTRATOR.into();
    doc.values[slot::CREATION] = calendar::now().into();
    doc.values[slot::MODIFIED] = doc.at(slot::CREATION).clone();
    Ok(doc)
}
