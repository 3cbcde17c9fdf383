//! What belongs to a document without being part of it: comments, Versions, files and shares.
//!
//! Each is reached through its document, under the rights to that document. Only once those are
//! checked is it read or written as the system.

mod comments;
mod files;
mod history;
mod shares;
mod versions;

use sea_orm::sea_query::{Expr, ExprTrait};
use serde_json::json;

pub use self::history::{Happening, History, HistoryEntry};
pub use self::shares::Recipient;
pub use self::versions::{FieldChange, Revision, RowFate, RowRevision};
use crate::{Actor, FieldAccess, Json, Meta, Object, Page, Query, Result, Tx};

/// A DocType whose documents belong to another: they never block its deletion, and go with it.
pub(crate) struct Attached {
    pub doctype: &'static str,
    pub doctype_field: &'static str,
    pub name_field: &'static str,
}

const VERSION: Attached =
    Attached { doctype: "Version", doctype_field: "ref_doctype", name_field: "docname" };
const SHARE: Attached =
    Attached { doctype: "DocShare", doctype_field: "share_doctype", name_field: "share_name" };
pub(crate) const COMMENT: Attached = Attached {
    doctype: "Comment",
    doctype_field: "reference_doctype",
    name_field: "reference_name",
};
pub(crate) const FILE: Attached = Attached {
    doctype: "File",
    doctype_field: "attached_to_doctype",
    name_field: "attached_to_name",
};

pub(crate) const ATTACHED: [Attached; 4] = [VERSION, SHARE, COMMENT, FILE];

impl Attached {
    /// The values `keys`, and those that say whose it is.
    fn of(&self, meta: &Meta, name: &str, keys: Json) -> Object {
        let mut object = if let Json::Object(keys) = keys { keys } else { Object::new() };
        object.insert(self.doctype_field.into(), meta.name.as_str().into());
        object.insert(self.name_field.into(), name.into());
        object
    }

    /// The condition that it is this document's, whose `name` is in its stored spelling.
    pub(crate) fn belongs_to(&self, meta: &Meta, name: &str) -> Expr {
        Expr::col(self.doctype_field).eq(&meta.name).and(Expr::col(self.name_field).eq(name))
    }
}

/// A document that an actor may read.
struct Subject<'t> {
    meta: &'t Meta,
    name: String,
    access: FieldAccess,
}

impl Subject<'_> {
    /// The filter on a field's name that it is empty, or names a field that the actor may know.
    fn known_fields(&self) -> Json {
        let known = |meta: &Meta, prefix: String| -> Vec<Json> {
            let fields = meta.fields.iter().filter(|field| self.access.may_know(field));
            fields.map(|field| format!("{prefix}{}", field.name).into()).collect()
        };
        let tables = self.meta.tables.iter().filter(|table| self.access.can_read_rows(table));
        let in_rows = tables.filter_map(|table| {
            Some(known(table.child.as_ref()?, format!("{}.", table.field.name)))
        });
        let all = known(self.meta, String::new()).into_iter().chain(in_rows.flatten());
        json!(["in", Json::from_iter(all.chain([Json::Null]))])
    }
}

impl Tx {
    /// What one document has of a `kind`, newest first. The caller has checked the right to it.
    pub(crate) async fn list_attached(
        &self,
        kind: &Attached,
        (meta, name): (&Meta, &str),
        query: Query,
    ) -> Result<Page> {
        let query = Query { order_by: Some("creation desc, name desc".into()), ..query };
        self.list_where(&Actor::system(), kind.doctype, &query, Some(kind.belongs_to(meta, name)))
            .await
    }

    async fn subject(&self, actor: &Actor, doctype: &str, name: &str) -> Result<Subject<'_>> {
        let found = self.find(actor, doctype, name).await?;
        let meta = self.schema().get(doctype)?;
        let access = self.access(actor, meta);
        Ok(Subject {
            meta,
            name: found.ok_or_else(|| access.not_found(name))?,
            access: access.fields(),
        })
    }
}
