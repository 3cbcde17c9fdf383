//! What a write did to one document.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use crate::meta::slot;
use crate::{Action, Actor, Document, Field, FieldAccess, FieldType, Format, Json, Object, Value};

/// A document before and after a write. It has no `before` when created, no `after` when deleted.
#[derive(Clone)]
pub struct Change {
    states: States,
    is_by_caller: bool,
    is_operation: bool,
    matched: Vec<Json>,
    pub(crate) source: Source,
}

/// The code that asked for a recorded write, whichever actor it used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Caller,
    Operation,
    Hook,
}

#[derive(Clone)]
enum States {
    Created(Document),
    Updated(Document, Document),
    Deleted(Document),
}

type Pair<'a> = (Option<&'a Document>, Option<&'a Document>);

impl Change {
    pub(crate) fn written(before: Option<Document>, after: Document) -> Self {
        Self::of(match before {
            Some(before) => States::Updated(before, after),
            None => States::Created(after),
        })
    }

    pub(crate) fn deleted(before: Document) -> Self {
        Self::of(States::Deleted(before))
    }

    fn of(states: States) -> Self {
        Self {
            states,
            is_by_caller: false,
            is_operation: false,
            matched: Vec::new(),
            source: Source::Caller,
        }
    }

    /// Stands for an operation on the document. What that writes is recorded by itself.
    pub(crate) fn operation(stored: Document) -> Self {
        Self { is_operation: true, ..Self::of(States::Updated(stored.clone(), stored)) }
    }

    pub(crate) fn made_by(self, actor: &Actor, matched: Vec<Json>) -> Self {
        Self { is_by_caller: actor.user().is_some(), matched, ..self }
    }

    /// Whether a recorded change was made under a user's rights, and not posted by the system.
    pub fn is_by_caller(&self) -> bool {
        self.is_by_caller
    }

    /// Whether the document matched these [watched](crate::Ceiling::watched) filters just before or
    /// just after a recorded change.
    pub fn matched(&self, filters: &Json) -> bool {
        self.matched.contains(filters)
    }

    /// Whether the engine did this to the document. A submit that also edits it is a write too.
    pub fn is(&self, action: Action) -> bool {
        let (before, after) = (self.before(), self.after());
        let step = (before.map(Document::docstatus), after.map(Document::docstatus));
        match (action, step) {
            _ if self.is_operation => action == Action::Operate,
            (Action::Write, (_, None)) => false,
            (Action::Write, (None, _)) => true,
            (Action::Write, (from, to)) => {
                let is_edited = |(_, part): (_, &Document)| !part.edited.is_empty();
                let shape = |doc: &Document| Vec::from_iter(doc.tables.iter().map(Vec::len));
                from == to
                    || self.latest().parts().any(is_edited)
                    || before.map(shape) != after.map(shape)
            }
            (Action::Submit, step) => matches!(step, (None | Some(0), Some(1))),
            (Action::Cancel, step) => step == (Some(1), Some(2)),
            (Action::Delete, (_, to)) => to.is_none(),
            (Action::Read | Action::Operate, _) => false,
        }
    }

    pub fn before(&self) -> Option<&Document> {
        match &self.states {
            States::Created(_) => None,
            States::Updated(before, _) | States::Deleted(before) => Some(before),
        }
    }

    pub fn after(&self) -> Option<&Document> {
        match &self.states {
            States::Created(after) | States::Updated(_, after) => Some(after),
            States::Deleted(_) => None,
        }
    }

    /// The document as it last was.
    pub fn latest(&self) -> &Document {
        match &self.states {
            States::Created(doc) | States::Updated(_, doc) | States::Deleted(doc) => doc,
        }
    }

    /// Every changed value, as `field` or `table[row].field` to `{from, to}`. Passwords are masked.
    pub fn describe(&self, format: Format) -> Object {
        self.describe_to(&FieldAccess::unlimited(), format)
    }

    pub(crate) fn describe_to(&self, access: &FieldAccess, format: Format) -> Object {
        let mut changes = Object::new();
        let mut add = |prefix: &str, pair: Pair| {
            for (field, from, to) in changed_fields(pair).filter(|(f, ..)| access.may_know(f)) {
                let [from, to] = [from, to].map(|value| masked(field, value).show(format));
                // `json!` would copy both.
                let change = Json::from_iter([("from", from), ("to", to)]);
                changes.insert([prefix, &field.name].concat(), change);
            }
        };
        let pair = (self.before(), self.after());
        add("", pair);
        for table in self.latest().meta.tables.iter().filter(|table| access.can_read_rows(table)) {
            for (name, rows) in paired_rows(pair, table.field.slot) {
                add(&format!("{}[{name}].", table.field.name), rows);
            }
        }
        changes
    }
}

/// The `data` of a Version, or nothing if no value changed.
pub(crate) fn version_data(before: &Document, after: &Document) -> Option<Json> {
    let triples = |pair: Pair| -> Vec<Json> {
        let triple =
            |(f, from, to): (&Field, _, _)| json!([f.name, masked(f, from), masked(f, to)]);
        changed_fields(pair).map(triple).collect()
    };
    let pair = (Some(before), Some(after));
    let (changed, mut added, mut removed, mut row_changed) =
        (triples(pair), vec![], vec![], vec![]);
    for table in &after.meta.tables {
        let table = &table.field;
        for (index, (name, rows)) in paired_rows(pair, table.slot).into_iter().enumerate() {
            match rows {
                (None, Some(row)) => added.push(json!([table.name, row_data(row)])),
                (Some(row), None) => removed.push(json!([table.name, row_data(row)])),
                _ => match triples(rows) {
                    changes if changes.is_empty() => {}
                    changes => row_changed.push(json!([table.name, index, name, changes])),
                },
            }
        }
    }
    let is_empty = [&changed, &added, &removed, &row_changed].iter().all(|list| list.is_empty());
    (!is_empty).then(
        || json!({"changed": changed, "added": added, "removed": removed, "row_changed": row_changed}),
    )
}

fn row_data(row: &Document) -> Object {
    let values = row.meta.columns().map(|field| (field, row.at(field.slot)));
    values.map(|(field, value)| (field.name.clone(), masked(field, value).to_json())).collect()
}

fn masked(field: &Field, value: &Value) -> Value {
    match field.kind {
        FieldType::Password if !value.is_null() => Value::MASK.into(),
        _ => value.clone(),
    }
}

/// The fields that differ, without the engine's bookkeeping. Against no document, those that are set.
pub(crate) fn changed_fields<'a>(
    (before, after): Pair<'a>,
) -> impl Iterator<Item = (&'a Field, &'a Value, &'a Value)> {
    let meta = after.or(before).map(Document::meta);
    let is_content = move |field: &&Field| match field.slot {
        slot::NAME => before.is_some() && after.is_some(),
        slot::DOCSTATUS => meta.is_some_and(|meta| !meta.is_child),
        _ => field.is_content(),
    };
    meta.into_iter().flat_map(|meta| &meta.fields).filter(is_content).filter_map(move |field| {
        let [from, to] =
            [before, after].map(|doc| doc.map_or(&Value::Null, |doc| doc.at(field.slot)));
        let is_whole = before.is_some() && after.is_some();
        (from != to && (is_whole || from.is_set() || to.is_set())).then_some((field, from, to))
    })
}

/// The rows of one table matched by name: those that remain in their new order, then removed ones.
pub(crate) fn paired_rows<'a>((before, after): Pair<'a>, table: usize) -> Vec<(&'a str, Pair<'a>)> {
    let [before, after] = [before, after].map(|doc| doc.map_or(&[][..], |doc| &doc.tables[table]));
    let old: HashMap<_, _> = before.iter().map(|row| (row.name(), row)).collect();
    let kept: HashSet<_> = after.iter().map(Document::name).collect();
    let remaining = after.iter().map(|row| (row.name(), (old.get(row.name()).copied(), Some(row))));
    let removed = before.iter().filter(|row| !kept.contains(row.name()));
    remaining.chain(removed.map(|row| (row.name(), (Some(row), None)))).collect()
}
