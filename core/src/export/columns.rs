//! The fields that a file has, and how a document lies on the rows of a sheet.

use crate::meta::{AMENDED_FROM, slot};
use crate::{Document, Field, FieldAccess, Meta, Value};

const PROVENANCE: [usize; 4] = [slot::OWNER, slot::CREATION, slot::MODIFIED_BY, slot::MODIFIED];

/// No value reaches a file but through these.
pub(super) struct Columns<'m> {
    pub meta: &'m Meta,
    pub own: Vec<&'m Field>,
    /// Each table, with the fields of its rows.
    pub tables: Vec<(&'m Field, Vec<&'m Field>)>,
}

pub(super) enum Cell<'d> {
    Value(&'d Value),
    /// Empty, where an import that is given nothing would put something.
    Cleared,
}

impl<'m> Columns<'m> {
    pub(super) fn readable(meta: &'m Meta, access: &FieldAccess) -> Self {
        let is_wanted = |field: &Field| access.can_read(field);
        let tables = meta.tables.iter().filter(|table| access.can_read_rows(table));
        let tables = tables.filter_map(|table| {
            let child = table.child.as_deref()?;
            Some((&table.field, identity(child).chain(content(child, is_wanted)).collect()))
        });
        let provenance = PROVENANCE.map(|slot| &meta.fields[slot]);
        let own = identity(meta).chain(content(meta, is_wanted)).chain(provenance);
        Self { meta, own: own.collect(), tables: tables.collect() }
    }

    /// What a form would ask for.
    pub(super) fn writable(meta: &'m Meta, access: &FieldAccess) -> Self {
        let is_wanted = |field: &Field| {
            access.can_read(field)
                && access.can_write(field)
                && !field.hidden
                && !field.is_fetched()
        };
        let tables = meta.tables.iter().filter(|it| access.can_write_rows(it) && !it.field.hidden);
        let tables = tables.filter_map(|table| {
            Some((&table.field, content(table.child.as_deref()?, is_wanted).collect()))
        });
        let own = identity(meta).chain(content(meta, is_wanted));
        Self { meta, own: own.collect(), tables: tables.collect() }
    }

    /// Each column's header, and its field.
    pub(super) fn headers(&self) -> impl Iterator<Item = (String, &Field)> {
        let in_rows = self.tables.iter().flat_map(|(table, fields)| {
            fields.iter().map(move |field| (format!("{}.{}", table.name, field.name), *field))
        });
        self.own.iter().map(|field| (field.name.clone(), *field)).chain(in_rows)
    }

    /// The first row has the document's own values. Its tables lie side by side from there down.
    pub(super) fn rows<'d>(&self, doc: &'d Document) -> impl Iterator<Item = Vec<Cell<'d>>> {
        // An amendment starts as a copy of the original, so there any field may have a value.
        let is_copy = doc.meta.is_submittable && doc.flag(AMENDED_FROM);
        let cell = move |part: Option<&'d Document>, field: &Field| match part {
            Some(part) if part.at(field.slot).is_null() && (is_copy || field.default.is_some()) => {
                Cell::Cleared
            }
            Some(part) => Cell::Value(part.at(field.slot)),
            None => Cell::Value(&Value::Null),
        };
        let lengths = self.tables.iter().map(|(table, _)| doc.tables[table.slot].len());
        (0..lengths.fold(1, usize::max)).map(move |index| {
            let own = self.own.iter().map(|field| cell(Some(doc).filter(|_| index == 0), field));
            let in_rows = self.tables.iter().flat_map(|(table, fields)| {
                let row = doc.tables[table.slot].get(index);
                let is_emptied = is_copy && index == 0 && row.is_none();
                fields.iter().map(move |it| if is_emptied { Cell::Cleared } else { cell(row, it) })
            });
            own.chain(in_rows).collect()
        })
    }
}

fn identity(meta: &Meta) -> impl Iterator<Item = &Field> {
    let docstatus = meta.is_submittable.then(|| &meta.fields[slot::DOCSTATUS]);
    std::iter::once(&meta.fields[slot::NAME]).chain(docstatus)
}

fn content(meta: &Meta, is_wanted: impl Fn(&Field) -> bool) -> impl Iterator<Item = &Field> {
    meta.fields.iter().filter(move |it| it.is_content() && is_wanted(it))
}
