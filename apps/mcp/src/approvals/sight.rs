//! Which of a request's documents a person may see.
//!
//! The permission rule is asked of stored rows. A new document, and the state after a change, are
//! stored only while the call runs, so for a person whose rights depend on values it is run again.

use synapse_core::{Actor, FieldAccess, Meta, Result, Right, Tx};

use super::sheet::{Part, Sheet};
use crate::field_path::is_known;

/// How far the person's rights on a DocType go, before any document is looked at.
#[derive(PartialEq, Eq)]
pub(super) enum Reach {
    Nothing,
    Depends,
    Everything,
}

pub(super) fn reach(tx: &Tx, person: &Actor, sheet: &Sheet) -> Result<Reach> {
    Ok(match tx.doctype(sheet.guarded_by()) {
        Some(meta) if tx.may_read_all(person, meta)? => Reach::Everything,
        Some(meta) if tx.may(person, meta, Right::Read)? => Reach::Depends,
        _ => Reach::Nothing,
    })
}

/// For each sheet, whether the person may read that `state` of it, which must be the stored one.
/// A state that it does not have hides nothing.
pub(super) async fn readable(
    tx: &Tx,
    person: &Actor,
    sheets: &[Sheet],
    state: fn(&Sheet) -> Option<&Part>,
) -> Result<Vec<bool>> {
    let mut verdicts = Vec::new();
    for sheet in sheets {
        verdicts.push(match (reach(tx, person, sheet)?, state(sheet)) {
            (Reach::Depends, Some(part)) => {
                let name = sheet.attached_to.as_ref().map_or(&part.name, |(_, name)| name);
                tx.find(person, sheet.guarded_by(), name).await?.is_some()
            }
            (reach, _) => reach != Reach::Nothing,
        });
    }
    Ok(verdicts)
}

/// Whether the person sees all that the caller did. What hooks post or compute from that is not the
/// caller's doing, and may stay hidden.
pub(super) fn is_whole(tx: &Tx, person: &Actor, sheets: &[Sheet], readable: &[bool]) -> bool {
    sheets.iter().zip(readable).filter(|(sheet, _)| sheet.is_by_caller).all(
        |(sheet, is_readable)| {
            let meta = tx.doctype(&sheet.doctype).filter(|_| *is_readable);
            meta.is_some_and(|meta| !hides_an_edit(meta, &tx.field_access(person, meta), sheet))
        },
    )
}

fn hides_an_edit(meta: &Meta, access: &FieldAccess, sheet: &Sheet) -> bool {
    let is_visible = |path: &String| match path.split_once('.') {
        None => is_known(meta, access, None, path),
        Some((table, field)) => is_known(meta, access, Some(table), field),
    };
    if !sheet.edited.iter().all(is_visible) {
        return true;
    }
    // An operation sets fields for the caller, and removing a row edits none.
    let (Some(before), Some(after)) = (&sheet.before, &sheet.after) else { return false };
    let mut hidden_fields = meta.fields().iter().filter(|it| !it.read_only && !access.may_know(it));
    let mut hidden_tables = meta.tables().iter().filter(|table| !access.can_read_rows(table));
    let rows = |part: &Part, table: &str| {
        Vec::from_iter(part.tables.get(table).into_iter().flatten().map(|row| row.name.clone()))
    };
    hidden_fields.any(|field| before.values.get(&field.name) != after.values.get(&field.name))
        || hidden_tables.any(|it| {
            !it.field.read_only && rows(before, &it.field.name) != rows(after, &it.field.name)
        })
}
