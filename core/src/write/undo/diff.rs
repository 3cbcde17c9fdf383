//! What an update did to a document's values, and putting them back.
//!
//! A value that the caller chose goes back as their edit would, and stands in the way if someone
//! has changed it since. One that only followed, such as a total, goes back if it is still as the
//! update left it; otherwise it stays, and the save works it out again.

use serde::{Deserialize, Serialize};

use super::rows::TableDiff;
use super::snapshot::{Stored, content};
use crate::write::Edit;
use crate::write::assign::Input;
use crate::{Document, Field, Result};

#[derive(Deserialize, Serialize)]
pub(super) struct Diff {
    fields: Vec<FieldDiff>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tables: Vec<TableDiff>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct FieldDiff {
    field: String,
    from: Stored,
    to: Stored,
    pub is_chosen: bool,
}

/// One pass over a document.
pub(super) struct Putting<'a> {
    pub input: &'a Input,
    is_submitted: bool,
    /// The caller chose no value, as when an operation sets them. Those are then the work to undo,
    /// read-only or not.
    pub is_indirect: bool,
    /// The places that have changed since. Each has a name only if the actor may know of it.
    pub conflicts: Vec<Option<String>>,
}

impl Diff {
    pub(super) fn between(before: &Document, after: &Document) -> Self {
        let table = |(table, _): (&Field, _)| TableDiff::between(before, after, table);
        Self {
            fields: FieldDiff::between(before, after),
            tables: after.meta.children().filter_map(table).collect(),
        }
    }

    /// Nothing unless the update changed the field.
    pub(super) fn old_value(&self, field: &str) -> Option<&Stored> {
        self.fields.iter().find(|it| it.field == field).map(|it| &it.from)
    }

    /// Puts the old values into the edit, but for the field `except`, and gives the conflicts.
    pub(super) fn put_back(
        &self,
        edit: &mut Edit,
        except: Option<&str>,
    ) -> Result<Vec<Option<String>>> {
        edit.is_undo = true;
        let mut putting = Putting {
            input: &edit.input,
            is_submitted: edit.doc.docstatus() == 1,
            is_indirect: !self.fields.iter().any(|field| field.is_chosen)
                && !self.tables.iter().any(|table| table.is_chosen(&edit.doc.meta)),
            conflicts: Vec::new(),
        };
        for field in self.fields.iter().filter(|it| Some(it.field.as_str()) != except) {
            field.put_back(&mut putting, &mut edit.doc, Some(""))?;
        }
        for table in &self.tables {
            table.put_back(&mut putting, &mut edit.doc)?;
        }
        Ok(putting.conflicts)
    }
}

impl FieldDiff {
    /// An edit that changed nothing counts too. Only a caller who may not read makes one, and they
    /// must not learn from an undo that their value was the stored one.
    pub(super) fn between(before: &Document, after: &Document) -> Vec<Self> {
        let diff = |field: &Field| {
            let (from, to) = (before.at(field.slot), after.at(field.slot));
            let is_chosen = after.edited.contains(&field.slot);
            (is_chosen || from != to).then(|| Self {
                field: field.name.clone(),
                from: Stored::of(from),
                to: Stored::to_compare(to),
                is_chosen,
            })
        };
        content(&after.meta).filter_map(diff).collect()
    }

    /// `part` is the document or a row. `place` leads its fields' names, if the actor may read it.
    pub(super) fn put_back(
        &self,
        putting: &mut Putting,
        part: &mut Document,
        place: Option<&str>,
    ) -> Result<()> {
        let (meta, access) = (part.meta.clone(), &putting.input.access);
        let Some(field) = meta.field(&self.field).filter(|it| it.is_content() && !it.is_virtual)
        else {
            return Ok(());
        };
        let is_work = self.is_chosen || (putting.is_indirect && !field.is_fetched());
        if self.is_chosen {
            // Before any comparison, whose outcome would tell of a field that is hidden by now.
            access.check_write(access.known(&meta, &field.name)?)?;
        } else if is_work {
            access.check_unguarded(field).map_err(|error| error.on(&field.name))?;
        }
        let present = part.at(field.slot);
        if self.from.is(field, present) {
            // Given again, so that no hook takes it for a value to work out.
            return self.from.put(part, field, place.is_some() && access.can_read(field));
        }
        if !self.to.is(field, present) {
            if is_work {
                let place = place.filter(|_| access.may_know(field));
                putting.conflicts.push(place.map(|place| format!("{place}{}", field.name)));
            }
            return Ok(());
        }
        if self.is_chosen {
            part.edited.push(field.slot);
        } else if putting.is_submitted && !field.allow_on_submit && !putting.is_indirect {
            return Ok(());
        }
        self.from.put(part, field, place.is_some() && access.can_read(field))
    }
}
