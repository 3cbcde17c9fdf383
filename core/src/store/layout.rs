//! The columns and indexes that a DocType needs.

use crate::db::{Column, Dialect, identifier};
use crate::meta::{Storage, slot};
use crate::{Field, FieldType, Meta, Value};

/// Starts the name of each index that the engine made, and so may drop.
pub(super) const OURS: &str = "ix:";

pub(super) struct Layout<'m> {
    pub columns: Vec<WantedColumn<'m>>,
    pub indexes: Vec<WantedIndex<'m>>,
}

pub(super) struct WantedColumn<'m> {
    pub column: Column,
    /// The field whose values it holds, folded if this is its key column.
    pub field: &'m Field,
    /// What a row gets that was written without the column.
    pub default: Value,
}

pub(super) struct WantedIndex<'m> {
    pub name: String,
    pub columns: Vec<String>,
    /// The field that relies on it: to be unique, or for its key column to have been filled.
    pub needed_by: Option<&'m Field>,
}

impl<'m> Layout<'m> {
    pub(super) fn of(dialect: Dialect, meta: &'m Meta) -> Self {
        let mut indexes = indexes(meta);
        let needed = indexes.iter().filter(|index| index.needed_by.is_some()).count();
        indexes.truncate(dialect.most_indexes().max(needed));
        let wanted = |field: &'m Field, name: String, default: Value| {
            let is_indexed =
                field.is_standard || indexes.iter().any(|index| index.columns.contains(&name));
            let width = field.length.filter(|_| is_indexed && dialect.indexed_text_has_width());
            let is_primary = field.slot == slot::NAME && name == field.name;
            WantedColumn {
                column: Column { name, kind: field.kind.storage().into(), width, is_primary },
                field,
                default,
            }
        };
        let columns = meta.columns().flat_map(|field| {
            let key = field.key_column().map(|key| wanted(field, key.to_string(), Value::Null));
            std::iter::once(wanted(field, field.column.to_string(), default_for_old_rows(field)))
                .chain(key)
        });
        Self { columns: columns.collect(), indexes }
    }
}

/// A Link's default may name a document that does not exist, and a Password's would not be sealed.
fn default_for_old_rows(field: &Field) -> Value {
    match field.fixed_default() {
        _ if field.kind.is_link() || field.kind == FieldType::Password => Value::Null,
        Ok(default) if !field.unique => default,
        _ => field.kind.empty(),
    }
}

/// The most needed first.
fn indexes(meta: &Meta) -> Vec<WantedIndex<'_>> {
    let index = |columns: Vec<String>, needed_by: Option<_>| {
        let kind = if needed_by.is_some_and(|field: &Field| field.unique) { "!" } else { ":" };
        let name =
            identifier(&format!("{OURS}{}{kind}{}", meta.name, columns.join(","))).to_string();
        WantedIndex { name, columns, needed_by }
    };
    let needed = (meta.columns().filter(|field| field.unique || field.is_keyed())).map(|field| {
        index(
            vec![field.key_column().unwrap_or_else(|| field.column.clone()).to_string()],
            Some(field),
        )
    });

    let leading = if meta.is_child { slot::PARENT } else { meta.sort_field };
    let searched = meta
        .columns()
        .filter(|field| field.kind.is_link() || field.search_index && !field.is_free_text())
        .map(|field| field.slot);
    let is_needed = |slot: &usize| {
        let leads_another = meta.indexes.iter().any(|index| index[0] == *slot);
        *slot != slot::NAME
            && !leads_another
            && !meta.is_single
            && meta.fields[*slot].kind.storage() != Storage::LongText
    };
    let single = std::iter::once(leading).chain(searched).filter(is_needed).map(|slot| vec![slot]);
    let plain = (meta.indexes.iter().cloned().chain(single)).map(|slots| {
        index(slots.iter().map(|slot| meta.column(*slot).to_string()).collect(), None)
    });

    let mut seen = std::collections::HashSet::new();
    needed.chain(plain).filter(|index| seen.insert(index.name.clone())).collect()
}
