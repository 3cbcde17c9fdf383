//! The variable `doc`: a document as a map, and the changes that a script made to that.

use std::collections::HashMap;

use crate::meta::{Storage, slot};
use crate::text::{quote, suggest};
use crate::value::parse_decimal;
use crate::{Context, DateStyle, Document, Error, FieldAccess, Json, Object, Result, Tx, Visible};

pub(super) fn show(tx: &Tx, doc: &Document, access: &FieldAccess) -> Object {
    Visible::new(doc.clone(), access.clone()).show(tx.format(DateStyle::Iso))
}

pub(super) fn apply_keeping_name(
    cx: &Context,
    doc: &mut Document,
    access: &FieldAccess,
    shown: &Json,
    left: &Json,
) -> Result<()> {
    if left.get("name").is_some_and(|name| *name != shown["name"]) {
        return Err(Error::invalid(
            "name: it cannot change here. Use a hook on autoname or before_rename.",
        ));
    }
    apply(cx, doc, access, shown, left)
}

/// Sets what differs between `shown` and `left`, so that what the script never saw stays as it is.
pub(super) fn apply(
    cx: &Context,
    doc: &mut Document,
    access: &FieldAccess,
    shown: &Json,
    left: &Json,
) -> Result<()> {
    let meta = doc.meta.clone();
    let left =
        left.as_object().ok_or_else(|| Error::invalid("a document or row must be a map."))?;
    for (key, json) in left.iter().filter(|(key, json)| shown.get(*key) != Some(json)) {
        if meta.table(key).is_some() {
            access.readable_table(&meta, key)?;
            apply_rows(cx, doc, access, key, &shown[key], json)?;
            continue;
        }
        let Some(field) = meta.field(key).filter(|field| access.may_know(field)) else {
            if let Some(hidden) = meta.field(key) {
                access.check_unguarded(hidden).map_err(|error| error.on(key))?;
            }
            let known = meta.fields.iter().filter(|field| access.may_know(field));
            let hint = suggest(key, known.map(|field| field.name.as_str()));
            return Err(Error::invalid(format!(
                "{} has no field {}.{hint}",
                meta.name,
                quote(key)
            )));
        };
        match field.slot {
            // A row that was copied from another brings these along.
            slot::NAME | slot::IDX if meta.is_child => continue,
            slot::NAME => {}
            _ if !field.is_content() => {
                return Err(Error::invalid(format!("{key}: the site sets it.")));
            }
            _ => {}
        }
        match parse_decimal(json).filter(|_| field.kind.storage() == Storage::Decimal) {
            Some(number) => drop(cx.set_rounded(doc, key, number)?),
            None => {
                // Its own error would quote the value, which the caller may not be allowed to read.
                let unfit = |_| {
                    Error::invalid(format!(
                        "{key}: the value does not fit a {}.",
                        field.kind.name()
                    ))
                };
                doc.set(key, field.parse(json, cx.tx.zone()).map_err(unfit)?)?;
            }
        }
    }
    Ok(())
}

/// A row that still has its `name` is the same row. Any other is new.
fn apply_rows(
    cx: &Context,
    doc: &mut Document,
    access: &FieldAccess,
    table: &str,
    shown: &Json,
    left: &Json,
) -> Result<()> {
    let left =
        left.as_array().ok_or_else(|| Error::invalid(format!("{table} must be an array.")))?;
    let rows = std::mem::take(doc.rows_mut(table)?);
    let shown = shown.as_array().into_iter().flatten();
    let mut earlier: HashMap<_, _> =
        rows.into_iter().zip(shown).map(|pair| (pair.0.name().to_owned(), pair)).collect();
    for (index, json) in left.iter().enumerate() {
        let (row, shown) = match json["name"].as_str().and_then(|name| earlier.remove(name)) {
            Some((row, shown)) => (doc.rows_mut(table)?.push_mut(row), shown),
            None => (cx.add_row(doc, table)?, &Json::Null),
        };
        let place = |error: Error| error.at(format_args!("{table} row {}", index + 1));
        apply(cx, row, access, shown, json).map_err(place)?;
    }
    Ok(())
}
