//! What becomes of each column of a file.

use std::sync::Arc;

use super::header::{Names, Target};
use super::import::Job;
use super::report::{Problem, Warnings};
use super::source::{Row, letter};
use crate::meta::{AMENDED_FROM, slot};
use crate::text::{fold, quote};
use crate::{Error, Meta, Result};

pub(super) struct Columns {
    pub meta: Arc<Meta>,
    /// By position in the file. Nothing for one that is ignored or has no header.
    all: Vec<Option<Column>>,
    headers: Vec<String>,
    pub name: Option<usize>,
    /// Those of the key fields that were asked for.
    pub keys: Vec<usize>,
    /// That of the field which names a document.
    pub naming: Option<usize>,
}

pub(super) struct Column {
    pub target: Target,
    /// One that is not can still be a key, and still tells where a document starts.
    pub is_written: bool,
}

impl Columns {
    pub(super) fn of(
        header: &Row,
        names: &Names,
        job: &Job,
        problems: &mut Vec<Problem>,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let headers: Vec<_> = header.cells.iter().map(|cell| cell.show()).collect();
        let ignored: Vec<_> = job.options.ignore_columns.iter().map(|it| fold(it.trim())).collect();
        let mut columns = Self {
            meta: job.meta.clone(),
            all: Vec::new(),
            headers,
            name: None,
            keys: Vec::new(),
            naming: None,
        };
        let mut unknown = Vec::new();
        for (at, text) in columns.headers.iter().enumerate() {
            let target = match &names.matching(text)[..] {
                _ if text.is_empty() || ignored.contains(&fold(text)) => Ok(None),
                [] if job.options.ignore_unknown => {
                    unknown.push(quote(text));
                    Ok(None)
                }
                [] => Err(no_field(text, names, job)),
                [target] => match columns.position(target.table, &target.field.name) {
                    Some(first) => Err(Error::input(format!(
                        "column {} is {} already. Remove one of them.",
                        letter(first),
                        target.path
                    ))),
                    None => Ok(Some((*target).clone())),
                },
                several => {
                    let paths: Vec<_> = several.iter().map(|target| target.path.as_str()).collect();
                    Err(Error::input(format!(
                        "it may mean {}. Write one of these.",
                        paths.join(" or ")
                    )))
                }
            };
            let target = target.unwrap_or_else(|error| {
                problems.push(Problem::of(header.number, &error).at(at, text));
                None
            });
            columns
                .all
                .push(target.map(|target| Column { is_written: is_written(&target, job), target }));
        }
        if !unknown.is_empty() {
            warnings.add(format!(
                "These columns match no field, and were skipped: {}.",
                unknown.join(", ")
            ));
        }
        columns.find_identity(names, job, problems.is_empty())?;
        // Every export has these two, and nobody expects an import to keep them.
        let is_stamp =
            |it: &Column| matches!(it.target.field.slot, slot::MODIFIED | slot::MODIFIED_BY);
        let unwritten = (columns.iter())
            .filter(|(at, it)| !it.is_written && !is_stamp(it) && !columns.keys.contains(at));
        let unwritten: Vec<_> = unwritten.map(|(_, column)| column.target.path.as_str()).collect();
        if !unwritten.is_empty() {
            warnings.add(format!(
                "The site sets these fields, so their columns were skipped: {}.",
                unwritten.join(", ")
            ));
        }
        Ok(columns)
    }

    fn find_identity(&mut self, names: &Names, job: &Job, is_header_sound: bool) -> Result<()> {
        self.name = self.position(None, "name");
        self.naming = self.meta.naming_field().and_then(|field| self.position(None, field));
        for key in job.options.key_fields.iter().filter(|_| is_header_sound) {
            let field = match names.matching(key.trim())[..] {
                [Target { table: None, field, .. }] => &field.name,
                [] => key,
                _ => {
                    return Err(Error::input(format!(
                        "The key field {} is not one field of the document itself.",
                        quote(key)
                    )));
                }
            };
            let field = job.access.readable(&job.meta, field)?;
            let column = self.position(None, &field.name).ok_or_else(|| {
                Error::input(format!("The file has no column for the key field {}.", field.name))
            })?;
            if !self.keys.contains(&column) && Some(column) != self.name {
                self.keys.push(column);
            }
        }
        Ok(())
    }

    pub(super) fn get(&self, at: usize) -> Option<&Column> {
        self.all.get(at)?.as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.all.iter().enumerate().filter_map(|(at, column)| Some((at, column.as_ref()?)))
    }

    pub(super) fn width(&self) -> usize {
        self.all.len()
    }

    pub(super) fn header(&self, at: usize) -> &str {
        self.headers.get(at).map_or("", String::as_str)
    }

    pub(super) fn position(&self, table: Option<usize>, field: &str) -> Option<usize> {
        let mut columns = self.iter();
        columns
            .find(|(_, it)| it.target.table == table && it.target.field.name == field)
            .map(|(at, _)| at)
    }

    pub(super) fn blame(&self, problem: Problem, at: Option<usize>) -> Problem {
        match at {
            Some(at) => problem.at(at, self.header(at)),
            None => problem,
        }
    }
}

/// An export has columns that only the site fills. A field that is merely beyond the actor's rights
/// is passed on, for the engine to refuse a change to it.
fn is_written(target: &Target, job: &Job) -> bool {
    let (field, table) = (&target.field, target.table.map(|slot| &job.meta.tables[slot].field));
    match field.slot {
        _ if !job.is_system && table.is_some_and(|table| table.read_only) => false,
        slot::NAME => true,
        slot::DOCSTATUS => table.is_none(),
        slot::OWNER | slot::CREATION => job.is_system && table.is_none(),
        _ if !field.is_content() || (field.is_virtual && field.read_only) => false,
        _ => job.is_system || !field.read_only || field.name == AMENDED_FROM,
    }
}

fn no_field(header: &str, names: &Names, job: &Job) -> Error {
    let (part, field) = match header.split_once('.') {
        Some((table, field)) => (job.meta.table(table).and_then(|it| it.child.as_ref()), field),
        None => (Some(&job.meta), header),
    };
    if let Some(part) = part.filter(|part| part.field(field).is_some())
        && let Err(withheld) = job.access.known(part, field)
    {
        return withheld;
    }
    let hint = names.suggest(header);
    Error::input(format!(
        "{} has no such field.{hint} Rename the column, or ignore it.",
        job.meta.name
    ))
}
