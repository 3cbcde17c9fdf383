//! A document in memory, with every field. Hooks work on these; callers get a
//! [`Visible`](crate::Visible).

use std::sync::Arc;

use chrono::NaiveDate;
use chrono_tz::Tz;
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;

use crate::meta::slot;
use crate::{Error, Field, FieldType, Json, Meta, Object, Result, Table, Value, secret};

#[derive(Clone)]
pub struct Document {
    pub(crate) meta: Arc<Meta>,
    /// By slot.
    pub(crate) values: Vec<Value>,
    /// By the slot of the table field.
    pub(crate) tables: Vec<Vec<Document>>,
    /// The slots that the caller changed in this write, as opposed to defaults and hooks.
    pub(crate) edited: Vec<usize>,
    /// The slots that the caller sent a value for in this write, be it the one they already held.
    pub(crate) given: Vec<usize>,
    pub(crate) is_new: bool,
    pub(crate) is_copy: bool,
    pub(crate) has_generated_name: bool,
}

impl Document {
    pub(crate) fn empty(meta: &Arc<Meta>) -> Self {
        Self {
            meta: meta.clone(),
            values: meta.fields.iter().map(|field| field.kind.empty()).collect(),
            tables: vec![Vec::new(); meta.tables.len()],
            edited: Vec::new(),
            given: Vec::new(),
            is_new: true,
            is_copy: false,
            has_generated_name: false,
        }
    }

    pub(crate) fn with_defaults(
        meta: &Arc<Meta>,
        user: Option<&str>,
        zone: Tz,
        today: NaiveDate,
    ) -> Result<Self> {
        let mut doc = Self::empty(meta);
        for field in meta.columns().filter(|field| !field.is_standard) {
            doc.values[field.slot] = field.default_value(user, zone, today)?;
        }
        if meta.is_child {
            doc.values[slot::NAME] = secret::random_name(10).into();
        }
        Ok(doc)
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Empty until a new document has been named.
    pub fn name(&self) -> &str {
        self.values[slot::NAME].as_text().unwrap_or_default()
    }

    /// 0 for a draft, 1 once submitted, 2 once cancelled.
    pub fn docstatus(&self) -> i64 {
        self.values[slot::DOCSTATUS].as_int().unwrap_or_default()
    }

    /// The value of a field. One that the DocType lacks is null.
    pub fn get(&self, field: &str) -> &Value {
        self.meta.field(field).map_or(&Value::Null, |field| &self.values[field.slot])
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.get(field).as_text()
    }

    pub fn decimal(&self, field: &str) -> Decimal {
        self.get(field).as_decimal().unwrap_or_default()
    }

    pub fn date(&self, field: &str) -> Option<NaiveDate> {
        self.get(field).as_date()
    }

    pub fn flag(&self, field: &str) -> bool {
        self.get(field).is_set()
    }

    /// Whether the caller changed this field in the write under way.
    pub fn was_edited(&self, field: &str) -> bool {
        self.meta.field(field).is_some_and(|field| self.edited.contains(&field.slot))
    }

    /// Whether the caller sent a value for this field in the write under way, changed or not. An
    /// empty number is stored as 0, so only this tells an explicit 0 from a field left out.
    pub fn was_given(&self, field: &str) -> bool {
        self.meta.field(field).is_some_and(|field| self.given.contains(&field.slot))
    }

    /// Whether this new document or row started as a copy, in an amendment or a duplicate. A value
    /// that was not [edited](Self::was_edited) is then the original's, and not a default.
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Whether the write under way named this new document by a counter or by chance, so that the
    /// same write made later would name it otherwise.
    #[doc(hidden)]
    pub fn has_generated_name(&self) -> bool {
        self.has_generated_name
    }

    /// Sets a field, read-only or not. Of the standard fields only `name` takes effect, and only
    /// in an `autoname` or `before_rename` hook.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<()> {
        let field = self.field(field)?;
        let (slot, value) = (field.slot, field.accept(value.into())?);
        self.values[slot] = value;
        Ok(())
    }

    /// The rows of a table. One that the DocType lacks is empty.
    pub fn rows(&self, table: &str) -> &[Document] {
        self.meta.table(table).map_or(&[], |table| &self.tables[table.field.slot])
    }

    pub fn rows_mut(&mut self, table: &str) -> Result<&mut Vec<Document>> {
        let slot = self.table(table)?.field.slot;
        Ok(&mut self.tables[slot])
    }

    /// Reads the document into a struct. Checks are booleans, and empty fields are left out.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.to_object().into()).map_err(Error::internal)
    }

    pub(crate) fn to_object(&self) -> Object {
        let mut object = Object::new();
        for (field, value) in self.meta.fields.iter().zip(&self.values) {
            let json = match field.kind {
                FieldType::Check => value.is_set().into(),
                _ if value.is_null() || field.kind == FieldType::Password => continue,
                _ => value.to_json(),
            };
            object.insert(field.name.clone(), json);
        }
        for (table, rows) in self.meta.tables.iter().zip(&self.tables) {
            let rows: Vec<_> = rows.iter().map(Self::to_object).collect();
            object.insert(table.field.name.clone(), Json::from(rows));
        }
        object
    }

    pub(crate) fn at(&self, slot: usize) -> &Value {
        &self.values[slot]
    }

    pub(crate) fn field(&self, name: &str) -> Result<&Field> {
        (self.meta.field(name))
            .ok_or_else(|| Error::internal(format!("{} has no field {name}", self.meta.name)))
    }

    pub(crate) fn table(&self, name: &str) -> Result<&Table> {
        (self.meta.table(name))
            .ok_or_else(|| Error::internal(format!("{} has no table {name}", self.meta.name)))
    }

    /// The document and then its rows, each with its place.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Place<'_>, &Document)> {
        let rows = self.meta.tables.iter().zip(&self.tables).flat_map(|(table, rows)| {
            rows.iter().enumerate().map(|(index, row)| (Place(Some((&table.field, index))), row))
        });
        std::iter::once((Place(None), self)).chain(rows)
    }

    pub(crate) fn for_each_part(
        &mut self,
        mut visit: impl FnMut(Place, &mut Document) -> Result<()>,
    ) -> Result<()> {
        visit(Place(None), self)?;
        for (table, rows) in self.meta.tables.iter().zip(&mut self.tables) {
            for (index, row) in rows.iter_mut().enumerate() {
                visit(Place(Some((&table.field, index))), row)?;
            }
        }
        Ok(())
    }

    pub(crate) fn has_same_content(&self, other: &Self) -> bool {
        let same_rows = |(ours, theirs): (&Vec<Self>, &Vec<Self>)| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.values == b.values)
        };
        self.values == other.values && self.tables.iter().zip(&other.tables).all(same_rows)
    }
}

/// Where in a document a value is: at the top, or in the row of a table at an index.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a>(pub Option<(&'a Field, usize)>);

impl Place<'_> {
    /// Lays an error on a field here.
    pub(crate) fn blame(self, field: &Field, error: Error) -> Error {
        match self.0 {
            Some((table, index)) => error.on(&field.name).in_row(&table.name, index),
            None => error.on(&field.name),
        }
    }

    /// Names a field for a message.
    pub(crate) fn of(self, field: &Field) -> String {
        match self.0 {
            Some((table, index)) => format!("{} row {}: {}", table.name, index + 1, field.name),
            None => field.name.clone(),
        }
    }
}
