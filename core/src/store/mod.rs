//! Documents in tables. Nothing here checks a permission, which is why none of it is public.

mod backlog;
mod convert;
mod copy;
pub(crate) mod file_bytes;
mod layout;
mod load;
mod names;
mod replace;
mod save;
mod scan;
pub(crate) mod search_index;
mod series;
mod sync;
mod texts;
mod tree;

use sea_orm::sea_query::{DynIden, Expr, ExprTrait};

pub(crate) use self::backlog::Backlog;
pub(crate) use self::convert::{check_values_fit, fill_empty_numbers};
pub(crate) use self::copy::copy_table;
pub(crate) use self::load::{
    load_all, load_checked, load_one, passes, select, verdict_columns, verdicts,
};
pub(crate) use self::names::{is_known_free, is_taken, look_ahead};
pub(crate) use self::replace::replace;
pub(crate) use self::save::{delete, delete_where, insert, new_row, update};
pub(crate) use self::series::{advance_series, next_in_series};
pub(crate) use self::sync::{Plan, sync_table};
pub(crate) use self::texts::Texts;
pub(crate) use self::tree::{Kin, kin, place_in_tree, remove_from_tree};
use crate::db::Dialect;
use crate::meta::slot;
use crate::{Field, Meta, fold};

/// What the table being read is called in a statement.
pub(crate) const DOC: &str = "doc";

/// A text field of the table called `alias`, with case folded.
pub(crate) fn folded(dialect: Dialect, alias: impl Into<DynIden>, field: &Field) -> Expr {
    let alias = alias.into();
    match field.key_column() {
        Some(key) => Expr::col((alias, key)),
        None => dialect.fold(Expr::col((alias, field.column.clone()))),
    }
}

/// The condition that the row called `alias` has one of these names, in any case.
pub(crate) fn is_named<S: AsRef<str>>(
    dialect: Dialect,
    alias: &'static str,
    meta: &Meta,
    names: &[S],
) -> Expr {
    // PostgreSQL refuses NUL even in a comparison. No name holds either character.
    let keys = names.iter().map(|name| fold(name.as_ref().trim()).replace('\0', "<"));
    folded(dialect, alias, &meta.fields[slot::NAME]).is_in(keys)
}

/// The condition that the row called `row` is in one of `tables` of the document called `parent`.
pub(crate) fn is_row_of<'a>(
    row: impl Into<DynIden>,
    parent: &'static str,
    meta: &Meta,
    tables: impl IntoIterator<Item = &'a Field>,
) -> Expr {
    let row = row.into();
    Expr::col((row.clone(), "parent"))
        .equals((parent, "name"))
        .and(Expr::col((row.clone(), "parenttype")).eq(&meta.name))
        .and(Expr::col((row, "parentfield")).is_in(tables.into_iter().map(|table| &table.name)))
}
