//! The parts of statements that are the same for every document of a DocType.

use std::sync::Arc;

use sea_orm::sea_query::{DynIden, Expr, Query};

use super::DOC;
use crate::db::{Dialect, Insert, Lock};
use crate::{Field, Meta};

#[derive(Clone)]
pub(crate) struct Texts {
    pub(super) insert: Arc<Insert>,
    selected: String,
}

impl Texts {
    pub(super) fn of(dialect: Dialect, meta: &Meta) -> &Self {
        meta.texts.get_or_init(|| {
            let written: Vec<_> = meta.columns().flat_map(columns).collect();
            let width = written.len();
            let shape = Query::insert().into_table(meta.table.clone()).columns(written).take();
            let read = meta.columns().map(|field| (DOC, field.column.clone()));
            let select = dialect.locking(Query::select().columns(read), Lock::None).sql;
            Self {
                insert: Arc::new(Insert::new(dialect, shape, width)),
                selected: select.trim_start_matches("SELECT ").to_owned(),
            }
        })
    }

    /// The column of each field, in the table called [`DOC`].
    pub(super) fn every_column(&self) -> Expr {
        Expr::cust(self.selected.clone())
    }
}

/// A field's column and, if it has one, its key column.
pub(super) fn columns(field: &Field) -> impl Iterator<Item = DynIden> + use<> {
    std::iter::once(field.column.clone()).chain(field.key_column())
}
