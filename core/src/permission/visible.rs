//! A document as one actor may see it.

use std::collections::HashSet;
use std::ops::Deref;

use super::FieldAccess;
use crate::meta::slot;
use crate::{Document, Format, Json, Object, Result, Value};

/// The only form in which a stored document leaves the engine. What the actor may not read has
/// been emptied, and is left out when it is shown.
pub struct Visible {
    doc: Document,
    pub(super) access: FieldAccess,
}

impl Visible {
    pub(crate) fn new(mut doc: Document, access: FieldAccess) -> Self {
        redact(&mut doc, &access);
        Self { doc, access }
    }

    /// Every readable field, with the rows of each table.
    pub fn show(&self, format: Format) -> Object {
        let mut object = Object::with_capacity(1 + self.values.len() + self.tables.len());
        object.insert("doctype".to_owned(), self.meta.name.as_str().into());
        object.extend(self.show_values(&self.doc, format));
        for table in self.meta.tables.iter().filter(|table| self.access.can_read_rows(table)) {
            object.insert(table.field.name.clone(), self.show_rows(table.field.slot, format));
        }
        object
    }

    /// `name`, and the fields and tables asked for.
    #[doc(hidden)]
    pub fn show_only(&self, names: &[String], format: Format) -> Result<Object> {
        let mut object = Object::from_iter([("name".to_owned(), self.name().into())]);
        let mut seen = HashSet::new();
        for name in names.iter().filter(|name| seen.insert(*name)) {
            if name == "*" {
                object.extend(self.show(format));
            } else if self.meta.table(name).is_some() {
                let table = self.access.readable_table(&self.meta, name)?;
                object.insert(name.clone(), self.show_rows(table.field.slot, format));
            } else {
                let field = self.access.readable(&self.meta, name)?;
                object.insert(name.clone(), self.at(field.slot).show(format));
            }
        }
        Ok(object)
    }

    fn show_rows(&self, table: usize, format: Format) -> Json {
        let show = |row: &Document| {
            let mut object = Object::with_capacity(2 + row.values[slot::PARENTFIELD + 1..].len());
            object.extend(self.show_values(row, format));
            object
        };
        self.tables[table].iter().map(show).collect()
    }

    /// Of its standard fields a row shows only those that say something its parent does not.
    fn show_values(&self, doc: &Document, format: Format) -> impl Iterator<Item = (String, Json)> {
        (doc.meta.fields.iter().zip(&doc.values))
            .filter(|(field, _)| match field.slot {
                slot::NAME => true,
                slot::IDX => doc.meta.is_child,
                _ if field.is_standard => !doc.meta.is_child,
                _ => self.access.can_read(field),
            })
            .map(move |(field, value)| (field.name.clone(), value.show(format)))
    }
}

impl Deref for Visible {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.doc
    }
}

/// A Password stays sealed, for the hooks that may open it.
fn redact(doc: &mut Document, access: &FieldAccess) {
    for field in doc.meta.fields.iter().filter(|field| !access.may_know(field)) {
        doc.values[field.slot] = Value::Null;
    }
    for (table, rows) in doc.meta.tables.iter().zip(&mut doc.tables) {
        if !access.can_read_rows(table) {
            rows.clear();
        }
        rows.iter_mut().for_each(|row| redact(row, access));
    }
}
