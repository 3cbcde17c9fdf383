//! The permission rule as the start of a statement, for what a [`Query`](crate::Query) cannot say.

use sea_orm::sea_query::{Expr, SelectStatement};

use crate::permission::Rule;
use crate::{Actor, Meta, Query, Result, Right, Tx};

#[doc(hidden)]
impl Tx {
    /// Selects nothing yet from the documents that the actor may read. The caller names in `fields`
    /// every column that it goes on to use, and is refused if the actor may not read one of them.
    pub fn select(&self, actor: &Actor, doctype: &str, fields: &[&str]) -> Result<SelectStatement> {
        let meta = self.readable_doctype(actor, doctype)?;
        let select = self.matching(actor, meta, &Query::default())?;
        let access = self.field_access(actor, meta);
        fields.iter().try_for_each(|field| access.readable(meta, field).map(drop))?;
        Ok(select)
    }

    /// Sorts such a statement in the way that a DocType's indexes serve on every database.
    pub fn sort(&self, select: &mut SelectStatement, field: &'static str, descending: bool) {
        self.dialect().order(select, Expr::col(field), descending);
    }

    /// Whether the rule leaves out no document, so that a count of them all tells the actor nothing
    /// that they could not count themself.
    pub fn may_read_all(&self, actor: &Actor, doctype: &Meta) -> Result<bool> {
        let meta = self.readable_doctype(actor, &doctype.name)?;
        Ok(self.access(actor, meta).rule(Right::Read)? == Rule::Always)
    }
}
