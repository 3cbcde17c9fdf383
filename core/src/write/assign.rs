//! Putting a caller's values into a document, and refusing those that they may not set.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::NaiveDate;
use chrono_tz::Tz;

use crate::error::Faults;
use crate::meta::{DEFAULT_LENGTH, Series, slot};
use crate::text::{fold, folded, quote};
use crate::{
    Action, Actor, Document, Error, Field, FieldAccess, FieldType, Json, Meta, Object, Result,
    Table, Tx, Value, secret,
};

pub(crate) const MOST_ROWS: usize = 10_000;

/// Where the DocTypes that hold definitions keep the keys that Synapse does not know.
const OTHER_KEYS: &str = "other_keys";

pub(crate) struct Input {
    pub access: FieldAccess,
    pub zone: Tz,
    /// A fixture may name its document and rows, and carries the standard fields of an export.
    pub is_fixture: bool,
    /// The keys of a fixture that a built-in DocType lacks.
    pub skipped: Vec<String>,
    today: NaiveDate,
    actor: Actor,
    parent: Arc<Meta>,
}

impl Input {
    pub(super) fn new(tx: &Tx, actor: &Actor, parent: &Arc<Meta>) -> Self {
        Self {
            access: tx.field_access(actor, parent),
            zone: tx.zone(),
            is_fixture: false,
            skipped: Vec::new(),
            today: tx.today(),
            actor: actor.clone(),
            parent: parent.clone(),
        }
    }

    /// A new document or row with its defaults, where User Permissions come before a field's own.
    pub(super) fn new_document(&self, meta: &Arc<Meta>) -> Result<Document> {
        let mut doc =
            Document::with_defaults(meta, Some(self.actor.name()), self.zone, self.today)?;
        let Some(user) = self.actor.user() else { return Ok(doc) };
        for field in &meta.fields {
            if let Some(name) = user.default_link(&self.parent, field) {
                doc.values[field.slot] = name.into();
            }
        }
        Ok(doc)
    }

    /// Fails with every value that is refused.
    pub(super) fn assign(&mut self, doc: &mut Document, values: &Object) -> Result<()> {
        self.assign_all(doc, values.iter())
    }

    fn assign_all<'v>(
        &mut self,
        doc: &mut Document,
        values: impl Iterator<Item = (&'v String, &'v Json)>,
    ) -> Result<()> {
        let meta = doc.meta.clone();
        let is_core = meta.controller.app == Some(crate::system::NAME);
        let mut faults = Faults::default();
        let mut other_keys = Object::new();
        let most = values.size_hint().1.unwrap_or(0).min(meta.fields.len());
        doc.given.reserve(most);
        doc.edited.reserve(most);
        for (key, json) in values {
            if faults.is_full() {
                break;
            }
            if let Some(field) = meta.field(key).filter(|field| self.access.may_know(field)) {
                if !self.is_fixture || field.is_content() {
                    faults.keep(self.assign_field(doc, &meta, field, json));
                }
                continue;
            }
            let is_known = meta.field(key).is_some() || meta.table(key).is_some();
            // An export also has its DocType, its place in a parent, and Frappe's `_user_tags` and the like.
            let is_exported =
                matches!(key.as_str(), "doctype" | "parent" | "parenttype" | "parentfield")
                    || key.starts_with('_');
            if self.is_fixture && !is_known && is_exported {
                continue;
            } else if !is_known && is_core && meta.field(OTHER_KEYS).is_some() {
                other_keys.insert(key.clone(), json.clone());
            } else if !is_known && is_core && self.is_fixture {
                self.skipped.push(format!(
                    "{} has no field {}, so it was skipped.",
                    meta.name,
                    quote(key)
                ));
            } else if meta.table(key).is_some() {
                faults.keep(
                    self.access
                        .known_table(&meta, key)
                        .and_then(|table| self.assign_table(doc, table, json)),
                );
            } else {
                faults.keep(self.access.known(&meta, key));
            }
        }
        if !other_keys.is_empty() {
            let kept = doc.text(OTHER_KEYS).and_then(|text| serde_json::from_str(text).ok());
            let mut kept: Object = kept.unwrap_or_default();
            kept.extend(other_keys);
            doc.set(OTHER_KEYS, Json::from(kept).to_string())?;
        }
        faults.finish()
    }

    fn assign_field(
        &self,
        doc: &mut Document,
        meta: &Meta,
        field: &Field,
        json: &Json,
    ) -> Result<()> {
        let key = &field.name;
        let is_chosen_name =
            field.slot == slot::NAME && doc.is_new && meta.is_named_by_caller() && !meta.is_child;
        if field.is_standard && !is_chosen_name {
            let advice = match field.slot {
                slot::DOCSTATUS => "Submit or cancel the document instead.",
                _ => "Leave it out.",
            };
            return Err(Error::input(format!("{key}: the site sets it. {advice}")));
        }
        // Frappe's files write some text keys of a field, such as `default`, as numbers.
        let is_loose = json.is_number() && field.kind.is_text() && meta.field(OTHER_KEYS).is_some();
        let value =
            if is_loose { json.to_string().into() } else { field.parse(json, self.zone)? };
        if !field.is_blank(json) {
            doc.given.push(field.slot);
        }
        // Resending what is there is harmless, unless the answer would confirm a guess at it.
        let is_secret = || self.access.is_blind_to(meta) || field.kind == FieldType::Password;
        if value == *doc.at(field.slot) && ((doc.is_new && !doc.is_copy) || !is_secret()) {
            return Ok(());
        }
        if key == "naming_series" && !meta.is_child {
            self.check_series(meta, field, &value)?;
        }
        if !is_chosen_name {
            self.access.check_write(field)?;
        }
        doc.values[field.slot] = value;
        doc.edited.push(field.slot);
        Ok(())
    }

    /// A series of the caller's own making could spell a hidden field out in the name.
    fn check_series(&self, meta: &Meta, field: &Field, series: &Value) -> Result<()> {
        let Some(text) = series.as_text().filter(|text| field.choice(text).is_none()) else {
            return Ok(());
        };
        if text.chars().nth(DEFAULT_LENGTH).is_some() {
            let problem = format!("a series may have at most {DEFAULT_LENGTH} characters.");
            return Err(Error::input(problem).on(&field.name));
        }
        for token in Series::dotted(text).tokens().filter(|token| meta.field(token).is_some()) {
            self.actor.allow(meta, Action::Read)?;
            self.access.readable(meta, token).map_err(|error| error.on(&field.name))?;
        }
        Ok(())
    }

    fn assign_table(&mut self, doc: &mut Document, table: &Table, json: &Json) -> Result<()> {
        let name = &table.field.name;
        let given = match json {
            Json::Array(rows) => rows.as_slice(),
            Json::Null => &[],
            _ => {
                return Err(Error::input(format!(
                    "{name}: a table takes a list of rows, each an object."
                )));
            }
        };
        if given.len() > MOST_ROWS {
            return Err(too_many_rows(name));
        }
        let stored = &doc.tables[table.field.slot];
        let by_name: HashMap<_, _> = stored.iter().map(|row| (folded(row.name()), row)).collect();
        let mut faults = Faults::default();
        let mut rows = Vec::with_capacity(given.len());
        let mut names = HashSet::with_capacity(given.len());
        for (index, json) in given.iter().enumerate() {
            if faults.is_full() {
                break;
            }
            // The rows of a submitted document cannot be replaced, so its fixture must mean these.
            let in_place = stored.get(index).filter(|_| self.is_fixture && doc.docstatus() > 0);
            let row = self.read_row(table, json, index, &by_name, in_place).and_then(|row| {
                match names.insert(fold(row.name())) {
                    true => Ok(row),
                    false => {
                        Err(Error::input(format!("the row {} is sent twice.", quote(row.name()))))
                    }
                }
            });
            rows.extend(faults.keep(row.map_err(|error| error.in_row(name, index))));
        }
        faults.finish()?;

        let is_same =
            |(new, old): (&Document, &Document)| new.edited.is_empty() && new.name() == old.name();
        if rows.len() != stored.len()
            || !rows.iter().zip(stored).all(is_same)
            || self.access.is_blind
            || !self.access.can_read_rows(table)
        {
            self.check_table(table, Action::Write)?;
        }
        if by_name.keys().any(|name| !names.contains(&**name)) {
            self.check_table(table, Action::Delete)?;
        }
        doc.tables[table.field.slot] = rows;
        Ok(())
    }

    fn read_row(
        &mut self,
        table: &Table,
        json: &Json,
        index: usize,
        stored: &HashMap<Cow<str>, &Document>,
        in_place: Option<&Document>,
    ) -> Result<Document> {
        let values =
            json.as_object().ok_or_else(|| Error::input("a row is an object of field values."))?;
        let child = table.require_child()?;
        let name =
            child.fields[slot::NAME].parse(values.get("name").unwrap_or(&Json::Null), self.zone)?;
        let mut row =
            match name.as_text().map_or(in_place, |name| stored.get(&*folded(name)).copied()) {
                Some(row) => row.clone(),
                None if self.is_fixture => {
                    let given = name.as_text().map(|name| super::naming::checked(child, name));
                    let mut row = self.new_document(child)?;
                    row.values[slot::NAME] =
                        given.transpose()?.unwrap_or_else(secret::clustered_name).into();
                    row
                }
                None if name.is_null() => self.new_document(child)?,
                None => {
                    let name = quote(&name.to_text());
                    return Err(Error::input(format!(
                        "name: {name} is not a row of this table. Leave name out to add a row."
                    )));
                }
            };
        // A row comes back as it was read, with its `idx`. Only one that asks for a move is refused.
        let places = || [row.at(slot::IDX).to_json(), (index + 1).into()];
        if !self.is_fixture && values.get("idx").is_some_and(|idx| !places().contains(idx)) {
            return Err(Error::input("idx: rows take the order of the list. Leave it out."));
        }
        self.assign_all(
            &mut row,
            values.iter().filter(|(key, _)| !matches!(key.as_str(), "name" | "idx")),
        )?;
        Ok(row)
    }

    pub(super) fn check_table(&self, table: &Table, action: Action) -> Result<()> {
        self.access.check_write(&table.field)?;
        self.access.allow_rows(table, Action::Write)?;
        self.access.allow_rows(table, action)
    }
}

pub(super) fn too_many_rows(table: &str) -> Error {
    Error::invalid(format!("{table}: a table may have at most {MOST_ROWS} rows."))
}
