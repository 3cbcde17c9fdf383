//! Which fields of one DocType, and of its rows, a ceiling hides or locks.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Restricted, Restriction};
use crate::meta::Schema;
use crate::{Field, Meta};

/// Each field is known by its DocType and name, so two tables of one child DocType are guarded alike.
#[derive(Default)]
pub(super) struct Guarded {
    hidden: Vec<(Arc<str>, String)>,
    locked: Vec<(Arc<str>, String)>,
}

impl Guarded {
    /// Nothing if no field is guarded.
    pub(super) fn of(schema: &Schema, restrictions: &[Restriction], top: &Meta) -> Option<Self> {
        if restrictions.iter().all(|it| matches!(it.kind, Restricted::Only(_))) {
            return None;
        }
        let hiding = Hiding { schema, restrictions };
        let mut guarded = Self::default();
        for part in std::iter::once(top).chain(top.children().map(|(_, child)| child.as_ref())) {
            let fields = part.fields_and_tables();
            for field in fields.filter(|field| !field.is_standard) {
                let key = || (field.doctype.clone(), field.name.clone());
                guarded.hidden.extend(hiding.hides(top, part, &field.name).then(key));
                guarded.locked.extend(hiding.locks(top, part, &field.name).then(key));
            }
        }
        (!guarded.hidden.is_empty() || !guarded.locked.is_empty()).then_some(guarded)
    }

    pub(super) fn hides(&self, field: &Field) -> bool {
        is_among(&self.hidden, field)
    }

    pub(super) fn locks(&self, field: &Field) -> bool {
        is_among(&self.locked, field)
    }

    pub(super) fn hidden_names(&self) -> impl Iterator<Item = &str> {
        self.hidden.iter().map(|(_, name)| name.as_str())
    }
}

fn is_among(fields: &[(Arc<str>, String)], field: &Field) -> bool {
    fields.iter().any(|(doctype, name)| *name == field.name && *doctype == field.doctype)
}

/// Reads restrictions against a schema. `part` holds the field in question, and is `top` or the
/// DocType of its rows. A child DocType as `top` stands for every parent that it has.
pub(super) struct Hiding<'a> {
    pub schema: &'a Schema,
    pub restrictions: &'a [Restriction<'a>],
}

impl<'a> Hiding<'a> {
    /// A field is hidden if it is named, or fetched from or through one that is hidden.
    pub(super) fn hides(&self, top: &'a Meta, part: &'a Meta, name: &'a str) -> bool {
        let (mut pending, mut seen) = (vec![(top, part, name)], HashSet::new());
        while let Some((top, part, name)) = pending.pop() {
            let is_named = |restriction: &Restriction| match restriction.kind {
                Restricted::Hidden(paths) => self.names(restriction, paths, top, part, name),
                _ => false,
            };
            if self.restrictions.iter().any(is_named) {
                return true;
            }
            let Some(fetch) = part.field(name).and_then(|field| field.fetch.as_ref()) else {
                continue;
            };
            if !seen.insert((&top.name, &part.name, name)) {
                continue;
            }
            pending.push((top, part, &fetch.link));
            let source = |to: &'a Arc<Meta>| (to.as_ref(), to.as_ref(), fetch.source.as_str());
            match part.field(&fetch.link).and_then(Field::link_target) {
                Some(target) => pending.extend(self.schema.find(target).map(source)),
                // A Dynamic Link may point anywhere.
                None => pending.extend(self.schema.all().map(source)),
            }
        }
        false
    }

    fn locks(&self, top: &Meta, part: &Meta, name: &str) -> bool {
        self.restrictions.iter().any(|restriction| match restriction.kind {
            Restricted::Locked(paths) => self.names(restriction, paths, top, part, name),
            _ => false,
        })
    }

    fn names(
        &self,
        by: &Restriction,
        paths: &[String],
        top: &Meta,
        part: &Meta,
        name: &str,
    ) -> bool {
        let holds_part = |table: &str| {
            let table = self.schema.find(by.doctype).and_then(|parent| parent.table(table));
            table.and_then(|table| table.child.as_ref()).is_some_and(|it| it.name == part.name)
        };
        paths.iter().any(|path| match path.split_once('.') {
            Some((table, field)) => {
                field == name && (top.is_child || top.name == by.doctype) && holds_part(table)
            }
            None => (path == name && part.name == by.doctype) || (top.is_child && holds_part(path)),
        })
    }
}
