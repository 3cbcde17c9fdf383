//! Walking the documents of an export: oldest first, and a tree from its root down. An import
//! then meets a document before those that link to it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use sea_orm::sea_query::{Expr, ExprTrait, SelectStatement};

use crate::meta::slot;
use crate::store::{self, DOC};
use crate::{Actor, Conn, Document, Meta, Query, Result, Tx, Value};

/// No index serves the order, so each sort yields the names for many pages.
const NAMES_AT_ONCE: usize = 25_000;
const DOCUMENTS_AT_ONCE: usize = 250;

pub(super) struct Pages<'a> {
    meta: &'a Arc<Meta>,
    /// The permission rule and the filters.
    matching: SelectStatement,
    names: VecDeque<String>,
    rest: Rest,
}

/// The names that are still to be read.
enum Rest {
    All,
    /// Those after this sort key and name.
    After(Value, String),
    Nothing,
}

impl<'a> Pages<'a> {
    pub(super) fn new(tx: &Tx, actor: &Actor, meta: &'a Arc<Meta>, query: &Query) -> Result<Self> {
        let matching = tx.matching(actor, meta, query)?;
        Ok(Self { meta, matching, names: VecDeque::new(), rest: Rest::All })
    }

    /// Whole documents, with every field. `conn` must show the same state each time.
    pub(super) async fn next(&mut self, conn: &Conn) -> Result<Option<Vec<Document>>> {
        if self.names.is_empty() {
            self.read_names(conn).await?;
        }
        let names = self.names.drain(..self.names.len().min(DOCUMENTS_AT_ONCE));
        let places: HashMap<_, _> = names.zip(0_usize..).collect();
        if places.is_empty() {
            return Ok(None);
        }
        let is_wanted = Expr::col((DOC, "name")).is_in(places.keys());
        let mut docs = store::load_all(conn, self.meta, Some(is_wanted)).await?;
        docs.sort_by_cached_key(|doc| places.get(doc.name()));
        Ok(Some(docs))
    }

    async fn read_names(&mut self, conn: &Conn) -> Result<()> {
        let field = &self.meta.fields[self.meta.tree.map_or(slot::CREATION, |tree| tree.lft)];
        let (dialect, storage) = (conn.dialect(), field.kind.storage());
        let (key, name) = (|| Expr::col((DOC, field.column.clone())), || Expr::col((DOC, "name")));
        let mut select = self.matching.clone();
        match std::mem::replace(&mut self.rest, Rest::Nothing) {
            Rest::Nothing => return Ok(()),
            Rest::All => {}
            Rest::After(last_key, last_name) => {
                let last_key = dialect.encode(storage, &last_key);
                let is_tied = key().eq(last_key.clone()).and(name().gt(last_name));
                select.and_where(key().gt(last_key).or(is_tied));
            }
        }
        select.exprs([key(), name()]).limit(NAMES_AT_ONCE as u64);
        dialect.order(&mut select, key(), false);
        dialect.order(&mut select, name(), false);
        let rows = conn.rows(&select).await?;
        self.names = rows.iter().map(|row| row.get(1)).collect::<Result<_, _>>()?;
        if let Some(last) = rows.get(NAMES_AT_ONCE - 1) {
            self.rest = Rest::After(dialect.decode(storage, last, 0)?, last.get(1)?);
        }
        Ok(())
    }
}
