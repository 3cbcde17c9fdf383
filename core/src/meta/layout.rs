//! The order in which a DocType's fields are shown.

use super::{Field, Meta};

/// One entry of a definition's `fields`.
#[derive(Clone)]
pub(super) enum Entry {
    /// The slot of a field that holds a value.
    Value(usize),
    /// The slot of a table.
    Table(usize),
    /// A break, heading or the like, which holds nothing.
    Layout(Box<Field>),
}

impl Meta {
    /// Fields, tables, breaks and headings in their declared order, then the Links that the engine
    /// added: a tree's parent and `amended_from`. Standard fields are left out.
    #[doc(hidden)]
    pub fn layout(&self) -> impl Iterator<Item = &Field> {
        let entries = self.layout.iter().map(|entry| match entry {
            Entry::Value(slot) => &self.fields[*slot],
            Entry::Table(slot) => &self.tables[*slot].field,
            Entry::Layout(field) => field,
        });
        entries.filter(|field| !field.is_maintained)
    }
}
