//! How a field stands in one document: what a form needs to offer only what a write would take.

use crate::expression::{Expression, Scope};
use crate::meta::Naming;
use crate::{Document, Field, Format, Table, Visible};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldState {
    /// Its `depends_on` holds, or it has none.
    pub is_shown: bool,
    pub is_required: bool,
    /// Whoever may write the document may change it. For a table: add, remove and move rows.
    pub is_writable: bool,
}

impl Visible {
    /// The state of a field of the document, or of one of its rows. A rule that reads a hidden
    /// field is passed over, because its outcome would tell of that field.
    #[doc(hidden)]
    pub fn state(&self, row: Option<(&Table, &Document)>, field: &Field, at: Format) -> FieldState {
        let doc: &Document = self;
        let part = row.map_or(doc, |(_, row)| row);
        let holds = |part: &Document, rule: &Option<Expression>| {
            let rule = rule.as_ref()?;
            rule.text_for(&self.access, &part.meta, Some(&doc.meta))?;
            Some(rule.holds(Scope { doc: part, parent: doc, user: "", zone: at.zone }))
        };
        let is_open = |part: &Document, field: &Field| {
            self.access.can_write(field)
                && (part.is_new || !field.set_only_once)
                && holds(part, &field.conditional.read_only_if) != Some(true)
        };
        let names_it = matches!(&doc.meta.naming, Naming::Field(name) if *name == field.name);
        let is_fixed = match doc.docstatus() {
            0 => names_it && row.is_none() && !doc.is_new,
            1 => !field.allow_on_submit && !part.is_new,
            _ => true,
        };
        let is_fetched =
            (field.fetch.as_ref()).is_some_and(|rule| !rule.only_if_empty && part.flag(&rule.link));
        FieldState {
            is_shown: holds(part, &field.conditional.shown_if) != Some(false),
            is_required: field.required
                || holds(part, &field.conditional.required_if) == Some(true),
            is_writable: !is_fixed
                && !is_fetched
                && is_open(part, field)
                && row.is_none_or(|(table, _)| is_open(doc, &table.field)),
        }
    }
}
