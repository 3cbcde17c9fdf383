//! Gathering the rows of a file into documents.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem::take;

use sha2::{Digest, Sha256};

use super::columns::Columns;
use super::draft::{Draft, identity};
use super::import::Job;
use super::line::{Given, Line, LineReader};
use super::merged::{Merged, Range};
use super::reader::Batch;
use super::report::{Problem, Warnings};
use super::source::{MIB, Row};
use super::survey::{Role, Survey};
use crate::write::MOST_ROWS;
use crate::{Error, Fixture, Json, Object, Result, Value};

const LARGEST_DOCUMENT: usize = 32 * MIB;

pub(super) struct Gatherer<'a> {
    /// The documents that are complete.
    pub batch: Batch,
    pub warnings: Warnings,
    job: &'a Job,
    columns: &'a Columns,
    survey: &'a Survey,
    has_tables: bool,
    /// The document that the next row may continue.
    open: Option<Open>,
    lines: LineReader<'a>,
    merged: Merged,
    /// Where each document with a name or key starts, by the digest of that.
    first_rows: HashMap<[u8; 16], u64>,
}

struct Open {
    draft: Draft,
    own: Vec<Given>,
    /// The rows of each table that the file says anything about.
    tables: Vec<Option<Vec<Json>>>,
    problems: Vec<Problem>,
    /// It cannot be told which document is meant, so it is not even tried.
    is_lost: bool,
    cells: usize,
    size: usize,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(
        job: &'a Job,
        columns: &'a Columns,
        survey: &'a Survey,
        merged: Merged,
        warnings: Warnings,
    ) -> Self {
        Self {
            batch: Batch::default(),
            warnings,
            job,
            columns,
            survey,
            has_tables: columns.iter().any(|(_, column)| column.target.table.is_some()),
            open: None,
            lines: LineReader::new(job, columns, survey),
            merged,
            first_rows: HashMap::new(),
        }
    }

    pub(super) fn take(&mut self, row: Row) -> Result<()> {
        let (number, size, cells) = (row.number, row.size, row.cells.len());
        let gaps = self.merged.gaps(&row);
        match self.survey.role(&row, self.columns) {
            Role::Data => {}
            Role::Totals => {
                self.warnings.add(format!("Row {number} holds totals, and was skipped."));
                return Ok(());
            }
            Role::Doubtful(problem) => {
                self.close();
                self.batch.problems.push(Problem::new(number, problem));
                return Ok(());
            }
        }
        let mut line = self.lines.read(row, &mut self.warnings);
        let has_own = !line.own.is_empty() || !line.unread.is_empty();
        let has_rows = line.rows.iter().any(Option::is_some);
        let before = self.open.take();
        let is_continued =
            |open: &Open| !has_own || (self.has_tables && self.is_same(&open.own, &line.own));
        let mut open = match before {
            Some(mut open) if is_continued(&open) => {
                self.repeat(&mut open, take(&mut line.own), number);
                open
            }
            None if !has_own && !has_rows => {
                self.batch.problems.append(&mut line.problems);
                return Ok(());
            }
            before => {
                self.open = before;
                self.start(&mut line, number)
            }
        };
        self.report_gaps(gaps, number, open.draft.row == number, &mut line);
        open.draft.is_incomplete |= !line.problems.is_empty();
        open.problems.append(&mut line.problems);
        (open.cells, open.size) = (open.cells + cells, open.size + size);
        for (slot, values) in line.rows.into_iter().enumerate() {
            let Some(values) = values else { continue };
            let rows = open.tables[slot].get_or_insert_default();
            // Cleared cells alone ask for a table without rows.
            if values.is_empty() || !values.values().all(Json::is_null) {
                rows.push(values.into());
                open.draft.table_rows[slot].push(number);
            }
            if rows.len() > MOST_ROWS {
                return Err(Error::past_limit(format!(
                    "Row {number}: a table may have at most {MOST_ROWS} rows."
                )));
            }
        }
        if open.size > LARGEST_DOCUMENT {
            let most = LARGEST_DOCUMENT / MIB;
            return Err(Error::past_limit(format!(
                "Row {number}: the rows of a document may hold at most {most} MiB."
            )));
        }
        self.open = Some(open);
        Ok(())
    }

    /// A document's own cells may be merged over its rows. Anywhere else the value would be missed,
    /// and to repeat it would double an amount.
    fn report_gaps(&self, gaps: Vec<(usize, Range)>, row: u64, is_first: bool, line: &mut Line) {
        for (at, range) in gaps {
            let column = self.columns.get(at).filter(|column| column.is_written);
            if column.is_some_and(|it| {
                it.target.table.map_or(is_first, |slot| line.rows[slot].is_some())
            }) {
                let problem = format!(
                    "it is merged into {range}. Unmerge these cells, and give each its value."
                );
                line.problems.push(self.columns.blame(Problem::new(row, problem), Some(at)));
            }
        }
    }

    /// The values in these columns, if all are given.
    fn values_in<'g>(own: &'g [Given], columns: &[usize]) -> Option<Vec<&'g Value>> {
        let value = |at: &usize| {
            own.iter()
                .find(|given| given.column == *at && !given.value.is_null())
                .map(|it| &it.value)
        };
        columns.iter().map(value).collect::<Option<Vec<_>>>().filter(|values| !values.is_empty())
    }

    /// The columns that can say which document a row is about, the surest first.
    fn identifying(&self) -> [&[usize]; 3] {
        [self.columns.name.as_slice(), &self.columns.keys, self.columns.naming.as_slice()]
    }

    fn is_same(&self, first: &[Given], next: &[Given]) -> bool {
        let mut compared = self.identifying().into_iter().filter_map(|columns| {
            let next = identity(Self::values_in(next, columns)?);
            Some(Self::values_in(first, columns).is_some_and(|first| identity(first) == next))
        });
        compared.next().unwrap_or(false)
    }

    /// Takes the document's own cells in a further row, which must agree with those before.
    fn repeat(&self, open: &mut Open, own: Vec<Given>, row: u64) {
        for given in own {
            let is_identifying =
                self.identifying().iter().any(|columns| columns.contains(&given.column));
            match open.own.iter().find(|first| first.column == given.column) {
                None => open.own.push(given),
                Some(first) if first.value == given.value => {}
                Some(first)
                    if is_identifying && identity([&first.value]) == identity([&given.value]) => {}
                Some(_) => {
                    let problem = format!(
                        "it differs from row {}, which is the same document.",
                        open.draft.row
                    );
                    open.problems
                        .push(self.columns.blame(Problem::new(row, problem), Some(given.column)));
                }
            }
        }
    }

    fn start(&mut self, line: &mut Line, row: u64) -> Open {
        let (own, tables) = (take(&mut line.own), self.job.meta.tables.len());
        let [name, key, naming] = self.identifying().map(|columns| Self::values_in(&own, columns));
        let mut is_lost =
            self.identifying().iter().any(|it| it.iter().any(|at| line.unread.contains(at)));
        let mut lose = |problem: String, column: Option<&usize>| {
            line.problems.extend(
                (!is_lost).then(|| self.columns.blame(Problem::new(row, problem), column.copied())),
            );
            is_lost = true;
        };
        let is_given = |at: &&usize| Self::values_in(&own, &[**at]).is_some();
        if own.is_empty() && line.unread.is_empty() && !self.job.meta.is_single {
            lose("it continues a document, but none starts above it.".into(), None);
        } else if let Some(missing) =
            self.columns.keys.iter().find(|at| name.is_none() && !is_given(at))
        {
            lose("a key field needs a value.".into(), Some(missing));
        }
        let identities = [
            (name.clone().map(identity), self.columns.name.as_ref()),
            (key.clone().map(|key| format!("\0{}", identity(key))), self.columns.keys.first()),
            (naming.filter(|_| name.is_none()).map(identity), self.columns.naming.as_ref()),
        ];
        let is_anonymous = identities.iter().all(|(identity, _)| identity.is_none());
        for (identity, column) in identities {
            match identity.map(|identity| self.first_rows.entry(digest(identity))) {
                Some(Entry::Occupied(first)) => lose(
                    format!(
                        "row {} is the same document. Give each once, with its rows together.",
                        first.get()
                    ),
                    column,
                ),
                Some(Entry::Vacant(entry)) => drop(entry.insert(row)),
                None => {}
            }
        }
        if let Some(before) =
            self.open.as_ref().filter(|it| is_anonymous && self.has_tables && it.own == own)
        {
            self.warnings.add_once("repeated rows", || format!(
                "Rows {} and {row} start alike, and were read as two documents. To join such rows, set key fields.",
                before.draft.row
            ));
        }
        self.close();
        let key = key.filter(|_| name.is_none()).map(|key| key.into_iter().cloned().collect());
        Open {
            draft: Draft { row, table_rows: vec![Vec::new(); tables], key, is_incomplete: false },
            own,
            tables: vec![None; tables],
            problems: Vec::new(),
            is_lost,
            cells: 0,
            size: 0,
        }
    }

    /// Ends the open document, and adds it to the batch.
    pub(super) fn close(&mut self) {
        let Some(mut open) = self.open.take() else { return };
        self.batch.problems.append(&mut open.problems);
        if open.is_lost {
            return;
        }
        let mut values = Object::with_capacity(open.own.len() + open.tables.len());
        let own = open.own.into_iter().filter_map(|given| {
            let column = self.columns.get(given.column).filter(|column| column.is_written)?;
            Some((column.target.field.name.clone(), given.json))
        });
        let tables = self.job.meta.tables.iter().zip(open.tables);
        let tables =
            tables.filter_map(|(table, rows)| Some((table.field.name.clone(), rows?.into())));
        values.extend(own.chain(tables));
        self.batch.fixtures.push(Fixture::unplaced(&self.job.meta.name, values));
        self.batch.drafts.push(open.draft);
        self.batch.cells += open.cells;
        self.batch.size += open.size;
    }
}

/// Stands for a name or key of any length.
fn digest(identity: String) -> [u8; 16] {
    let hash = Sha256::digest(identity.as_bytes());
    std::array::from_fn(|at| hash[at])
}
