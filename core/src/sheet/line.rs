//! The values that one row of a file gives.

use std::collections::HashSet;

use super::columns::Columns;
use super::import::Job;
use super::report::{Problem, Warnings};
use super::source::{Row, letter};
use super::survey::Survey;
use crate::{Error, Json, Object, Value};

#[derive(Default)]
pub(super) struct Line {
    pub own: Vec<Given>,
    /// The document's columns whose cells could not be read.
    pub unread: Vec<usize>,
    /// By the slot of their table.
    pub rows: Vec<Option<Object>>,
    pub problems: Vec<Problem>,
}

/// A cell of the document itself.
#[derive(PartialEq)]
pub(super) struct Given {
    pub column: usize,
    /// As the engine takes it.
    pub json: Json,
    /// As it is stored.
    pub value: Value,
}

pub(super) struct LineReader<'a> {
    job: &'a Job,
    columns: &'a Columns,
    survey: &'a Survey,
    /// The columns without a header that have been complained of.
    headless: HashSet<usize>,
}

impl<'a> LineReader<'a> {
    pub(super) fn new(job: &'a Job, columns: &'a Columns, survey: &'a Survey) -> Self {
        Self { job, columns, survey, headless: HashSet::new() }
    }

    pub(super) fn read(&mut self, row: Row, warnings: &mut Warnings) -> Line {
        let mut line = Line { rows: vec![None; self.job.meta.tables.len()], ..Line::default() };
        let mut left = row.filled().count();
        for (at, cell) in row.cells.into_iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            left -= 1;
            let Some(column) = self.columns.get(at) else {
                line.problems.extend(self.stray_value(row.number, at, warnings));
                continue;
            };
            let (field, table) = (&column.target.field, column.target.table);
            if !column.is_written && !self.columns.keys.contains(&at) {
                let given = Given { column: at, json: Json::Null, value: Value::Null };
                line.own.extend(table.is_none().then_some(given));
                continue;
            }
            let read = (cell.value(field, &self.survey.spellings[at], warnings))
                .map_err(Error::input)
                .and_then(|json| Ok((field.parse(&json, self.job.zone)?, json)));
            let values = table
                .map(|slot| line.rows[slot].get_or_insert_with(|| Object::with_capacity(left + 1)));
            match (read, values) {
                (Ok((_, json)), Some(values)) => drop(values.insert(field.name.clone(), json)),
                (Ok((value, json)), None) => line.own.push(Given { column: at, json, value }),
                (Err(error), _) => {
                    line.unread.extend(table.is_none().then_some(at));
                    let problem = Problem::of(row.number, &error);
                    line.problems.push(self.columns.blame(problem, Some(at)));
                }
            }
        }
        line
    }

    /// For a value in a column that is ignored, or has no header.
    fn stray_value(&mut self, row: u64, at: usize, warnings: &mut Warnings) -> Option<Problem> {
        if !self.columns.header(at).is_empty() || !self.headless.insert(at) {
            return None;
        }
        // Past the header's end it is most often a separator in a text, which has shifted the row.
        if self.job.options.ignore_unknown && at < self.columns.width() {
            warnings.add(format!("Column {} has no header, and was skipped.", letter(at)));
            return None;
        }
        let problem = "this column has no header. Give it one or, if a text holds the separator, put that in quotes.";
        Some(Problem::new(row, problem).at(at, ""))
    }
}
