//! Naming a field of a document or of its rows in one text.

use synapse_core::{FieldAccess, Meta};

/// Reads `table[row].field`, as `changes` writes it, or a plain `field`.
pub(crate) fn split(path: &str) -> (Option<(&str, &str)>, &str) {
    let parts = path.rsplit_once("].").and_then(|(row, field)| Some((row.split_once('[')?, field)));
    parts.map_or((None, path), |(row, field)| (Some(row), field))
}

/// Whether someone may know of a document's `field` or, given a `table`, that of its rows.
pub(crate) fn is_known(
    meta: &Meta,
    access: &FieldAccess,
    table: Option<&str>,
    field: &str,
) -> bool {
    let holder = table.map_or(Some(meta), |name| {
        meta.table(name).filter(|table| access.can_read_rows(table))?.child.as_deref()
    });
    holder.and_then(|holder| holder.field(field)).is_some_and(|field| access.may_know(field))
}
