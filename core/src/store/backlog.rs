//! Inserts that wait to be written together, and what is known of the tables meanwhile.
//!
//! An import spends most of its time on round trips. While a backlog is open, new rows collect in
//! it, and names, counters and Link targets are answered from it. No caller can tell: the connection
//! writes the backlog out before any statement that could read it, and makes it forget what it
//! knows before any that could change the tables.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use sea_orm::{ConnectionTrait, Statement, sea_query};

use super::series;
use crate::db::Insert;
use crate::{Conn, Document, Meta};

/// More rows in a statement gain nothing.
const MOST_ROWS: usize = 128;
/// Above this, a statement holds a power of two, so that there are few texts to prepare.
const FEW_ROWS: usize = 16;
const MOST_TARGETS: usize = 10_000;
const MOST_NAMES_AHEAD: i64 = 512;

#[derive(Default)]
pub(crate) struct Backlog {
    pub is_open: bool,
    /// By table, not by DocType, whose name could be that of a fixed table.
    tables: BTreeMap<String, Rows>,
    counters: BTreeMap<String, Counter>,
    /// By DocType, the folded names that no row has.
    free_names: HashMap<String, HashSet<String>>,
    names_ahead: i64,
    targets: HashMap<TargetKey, Arc<Document>>,
}

/// The linking DocType, which decides what is fetched and how it is locked, the linked one, and
/// the folded name.
pub(crate) type TargetKey = (String, String, String);

struct Rows {
    insert: Insert,
    values: Vec<sea_query::Value>,
}

#[derive(Default)]
pub(super) struct Counter {
    /// The least that the stored counter must be.
    pub number: i64,
    /// It is no more than that either, and this transaction has locked it.
    pub is_exact: bool,
    pub is_unwritten: bool,
}

impl Backlog {
    pub(super) fn add(
        &mut self,
        table: &str,
        insert: impl FnOnce() -> Insert,
        values: impl Iterator<Item = sea_query::Value>,
    ) {
        let new = || Rows { insert: insert(), values: Vec::new() };
        self.tables.entry(table.to_owned()).or_insert_with(new).values.extend(values);
    }

    pub(crate) fn has_rows_of(&self, meta: &Meta) -> bool {
        self.tables.get(meta.table.inner().as_ref()).is_some_and(|rows| !rows.values.is_empty())
    }

    /// The statements that write everything out.
    pub(crate) fn drain(&mut self, conn: &Conn) -> Vec<Statement> {
        let backend = conn.get_database_backend();
        let mut statements = Vec::new();
        for rows in self.tables.values_mut() {
            rows.drain(&mut statements);
        }
        for (prefix, counter) in &mut self.counters {
            if std::mem::take(&mut counter.is_unwritten) {
                statements.push(backend.build(&series::advance(prefix, counter.number)));
            }
        }
        statements
    }

    /// Drops all that it holds, written or not.
    pub(crate) fn clear(&mut self) {
        *self = Self { is_open: self.is_open, ..Self::default() };
    }

    pub(super) fn counter(&mut self, prefix: &str) -> &mut Counter {
        self.counters.entry(prefix.to_owned()).or_default()
    }

    pub(super) fn free_names(&mut self, meta: &Meta) -> &mut HashSet<String> {
        self.free_names.entry(meta.name.clone()).or_default()
    }

    /// How many names of a series to ask about at once. It grows for as long as the answers last.
    pub(crate) fn names_ahead(&mut self) -> i64 {
        self.names_ahead = (self.names_ahead * 2).clamp(1, MOST_NAMES_AHEAD);
        self.names_ahead
    }

    pub(crate) fn target(&self, key: &TargetKey) -> Option<Arc<Document>> {
        self.targets.get(key).cloned()
    }

    pub(crate) fn keep_target(&mut self, key: TargetKey, target: Arc<Document>) {
        if self.targets.len() >= MOST_TARGETS {
            self.targets.clear();
        }
        self.targets.insert(key, target);
    }
}

impl Rows {
    fn drain(&mut self, statements: &mut Vec<Statement>) {
        let (most, width) = (MOST_ROWS.min(self.insert.most_rows()), self.insert.width());
        let mut values = self.values.drain(..);
        while values.len() > 0 {
            let count = match most.min(values.len() / width) {
                count @ ..=FEW_ROWS => count,
                count => 1 << count.ilog2(),
            };
            statements.push(self.insert.statement(values.by_ref().take(count * width).collect()));
        }
    }
}
