//! A document or a row with all its values, in a form that can be stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::meta::slot;
use crate::{Document, Error, Field, FieldAccess, FieldType, Json, Meta, Result, Value, secret};

/// The standard fields that come back. The others say when and where it was last written.
const KEPT: [usize; 4] = [slot::NAME, slot::OWNER, slot::CREATION, slot::DOCSTATUS];

#[derive(Deserialize, Serialize)]
pub(super) struct Snapshot {
    values: BTreeMap<String, Stored>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    tables: BTreeMap<String, Vec<Snapshot>>,
}

/// One value, which means the same in every time zone.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
pub(super) enum Stored {
    Password {
        sealed: String,
    },
    /// A long text that will only be compared.
    Digest {
        sha256: String,
    },
    Plain(Json),
}

impl Stored {
    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Sealed(sealed) => Self::Password { sealed: sealed.clone() },
            value => Self::Plain(value.to_json()),
        }
    }

    /// For a value that will never be put back.
    pub(super) fn to_compare(value: &Value) -> Self {
        const LONGEST_KEPT: usize = 200;
        match value.as_text().filter(|text| text.len() > LONGEST_KEPT) {
            Some(text) => Self::Digest { sha256: secret::digest(text) },
            None => Self::of(value),
        }
    }

    /// Nothing if the field has since been given a type that cannot hold it.
    pub(super) fn read(&self, field: &Field) -> Option<Value> {
        match self {
            Self::Password { sealed } => {
                (field.kind == FieldType::Password).then(|| Value::Sealed(sealed.clone()))
            }
            Self::Digest { .. } => None,
            Self::Plain(Json::Number(number)) if field.kind.is_text() => {
                Some(number.to_string().into())
            }
            Self::Plain(json) => field.parse(json, chrono_tz::UTC).ok(),
        }
    }

    pub(super) fn is(&self, field: &Field, value: &Value) -> bool {
        match self {
            Self::Digest { sha256 } => value.as_text().map(secret::digest).as_ref() == Some(sha256),
            _ => self.read(field).as_ref() == Some(value),
        }
    }

    /// Hooks are told that the value was given, so that none puts a default in its place.
    pub(super) fn put(&self, doc: &mut Document, field: &Field, may_quote: bool) -> Result<()> {
        doc.values[field.slot] = self.read(field).ok_or_else(|| {
            Error::invalid("A field has another type now, which cannot hold its old value.")
        })?;
        // An error about a Link quotes what was given.
        if !doc.at(field.slot).is_null() && (may_quote || !field.kind.is_text()) {
            doc.given.push(field.slot);
        }
        Ok(())
    }
}

/// The fields that hold what people and hooks put into a document.
pub(super) fn content(meta: &Meta) -> impl Iterator<Item = &Field> {
    meta.columns().filter(|field| field.is_content())
}

/// Whether a save works the value out anew, so that it is nobody's work unless an operation set it.
pub(super) fn is_computed(field: &Field) -> bool {
    field.read_only || field.is_fetched()
}

impl Snapshot {
    pub(super) fn of(doc: &Document) -> Self {
        Self::with(doc, Stored::of)
    }

    /// Enough for [`differences`](Self::differences).
    pub(super) fn to_compare(doc: &Document) -> Self {
        Self::with(doc, Stored::to_compare)
    }

    fn with(doc: &Document, keep: fn(&Value) -> Stored) -> Self {
        let fields = KEPT.iter().map(|slot| &doc.meta.fields[*slot]).chain(content(&doc.meta));
        let value = |field: &Field| (field.name.clone(), keep(doc.at(field.slot)));
        let rows = |table: &Field| {
            doc.tables[table.slot].iter().map(|row| Self::with(row, keep)).collect()
        };
        Self {
            values: fields.map(value).collect(),
            tables: doc.meta.children().map(|(it, _)| (it.name.clone(), rows(it))).collect(),
        }
    }

    pub(super) fn name(&self) -> &str {
        match self.values.get("name") {
            Some(Stored::Plain(Json::String(name))) => name,
            _ => "",
        }
    }

    pub(super) fn value(&self, field: &Field) -> Option<Value> {
        self.values.get(&field.name)?.read(field)
    }

    /// A field that has been added since gets its default, and one that has gone is passed over.
    /// `access` is nothing where the actor may read none of this.
    pub(super) fn to_document(
        &self,
        meta: &Arc<Meta>,
        access: Option<&FieldAccess>,
    ) -> Result<Document> {
        let mut doc = Document::empty(meta);
        for field in KEPT.iter().map(|slot| &meta.fields[*slot]) {
            doc.values[field.slot] = self.value(field).unwrap_or_default();
        }
        for field in content(meta) {
            match self.values.get(&field.name) {
                Some(value) => {
                    value.put(&mut doc, field, access.is_some_and(|it| it.can_read(field)))?;
                }
                None => doc.values[field.slot] = field.fixed_default()?,
            }
        }
        for table in &meta.tables {
            let access = access.filter(|access| access.can_read_rows(table));
            for row in self.rows(&table.field) {
                doc.tables[table.field.slot].push(row.to_document(table.require_child()?, access)?);
            }
        }
        Ok(doc)
    }

    /// The fields and tables in which someone has worked since.
    pub(super) fn differences<'d>(&self, doc: &'d Document) -> Vec<&'d Field> {
        let differs = |field: &&Field| match self.values.get(&field.name) {
            Some(value) => !value.is(field, doc.at(field.slot)),
            None => {
                let value = doc.at(field.slot);
                value.is_set() && !field.fixed_default().is_ok_and(|default| default == *value)
            }
        };
        let has_other_rows = |table: &&Field| {
            let (then, now) = (self.rows(table), &doc.tables[table.slot]);
            let is_same = |(then, now): (&Self, &Document)| {
                then.name() == now.name() && then.differences(now).is_empty()
            };
            then.len() != now.len() || !then.iter().zip(now).all(is_same)
        };
        let meta = doc.meta();
        let identity = [slot::CREATION, slot::DOCSTATUS].map(|slot| &meta.fields[slot]);
        let fields = content(meta).filter(|field| !is_computed(field));
        let tables = meta.children().map(|(table, _)| table).filter(|table| !table.read_only);
        (identity.into_iter().filter(|_| !meta.is_child).chain(fields).filter(differs))
            .chain(tables.filter(has_other_rows))
            .collect()
    }

    fn rows(&self, table: &Field) -> &[Self] {
        self.tables.get(&table.name).map_or(&[], Vec::as_slice)
    }
}
