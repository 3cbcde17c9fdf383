//! Importing a file: all of its documents, or none and a list of what is wrong.

use std::slice;
use std::sync::Arc;

use chrono::Datelike;
use chrono_tz::Tz;

use super::columns::Columns;
use super::reader::{self, Batch, Message};
use super::write::write;
use super::{DateOrder, DecimalMark, ImportReport, Sheet, keys};
use crate::import::defining_rank;
use crate::{
    Action, Actor, Error, ErrorKind, FieldAccess, Fixture, Imported, Meta, Result, Right, Tx,
};

#[derive(Clone, Default)]
pub struct ImportOptions {
    /// The fields, by name or label, that identify a document whose row has no name.
    pub key_fields: Vec<String>,
    /// The headers of columns to skip.
    pub ignore_columns: Vec<String>,
    /// Skips the columns that match no field, with a warning.
    pub ignore_unknown: bool,
    /// The name of a worksheet.
    pub sheet: Option<String>,
    /// A label such as `windows-1252`, for a text that is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    /// Refuses a file with more rows below its header, before anything is written.
    pub most_rows: Option<u64>,
    /// Does everything, and takes it back.
    pub dry_run: bool,
}

/// Counts the rows below the header that are not empty.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// All that the reading thread needs, which has no access to the site.
pub(super) struct Job {
    pub sheet: Sheet,
    pub options: ImportOptions,
    pub meta: Arc<Meta>,
    pub access: FieldAccess,
    pub is_system: bool,
    pub zone: Tz,
    pub this_year: i32,
}

struct Import<'a> {
    tx: &'a mut Tx,
    actor: &'a Actor,
    /// A savepoint forbids changes to DocTypes, so an import of definitions ends at its first fault.
    has_savepoints: bool,
    report: ImportReport,
}

#[doc(hidden)]
impl Tx {
    /// Creates or updates the documents in a file. The system imports them as it does fixtures, and
    /// anyone else under all their limits.
    ///
    /// If the report has problems, and in a dry run, nothing is written and the transaction can go
    /// on. An error is for what has no row: a file that cannot be read, or a DocType that is closed.
    pub async fn import_sheet(
        &mut self,
        actor: &Actor,
        doctype: &str,
        sheet: &Sheet,
        options: &ImportOptions,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<ImportReport> {
        let meta = self.writable_doctype(actor, doctype, Action::Write)?.clone();
        if !self.may(actor, &meta, Right::Create)? && !self.may(actor, &meta, Right::Write)? {
            return Err(self.access(actor, &meta).denied(Right::Create, &meta.name));
        }
        let has_savepoints = options.dry_run || defining_rank(&meta.name).is_none();
        let job = Job {
            sheet: sheet.clone(),
            options: options.clone(),
            access: self.field_access(actor, &meta),
            meta,
            is_system: actor.user().is_none(),
            zone: self.zone(),
            this_year: self.today().year(),
        };
        if job.is_system {
            self.dialect().widen_cache(&self.conn).await?;
        }
        let start = if has_savepoints { Some(self.savepoint().await?) } else { None };
        let mut import =
            Import { tx: self, actor, has_savepoints, report: ImportReport::default() };
        let outcome = Box::pin(import.run(job, progress)).await;
        let report = import.report;
        match (outcome, start, report.problems.first()) {
            (Err(error), ..) => {
                self.has_failed = true;
                return Err(error);
            }
            (Ok(()), Some(start), None) if !options.dry_run => self.release(start).await?,
            (Ok(()), Some(start), _) => self.roll_back_to(start).await?,
            (Ok(()), None, Some(first)) => {
                self.has_failed = true;
                let lines: Vec<_> = report.problems.iter().map(ToString::to_string).collect();
                return Err(Error::new(first.kind, lines.join("\n")));
            }
            (Ok(()), None, None) => {}
        }
        Ok(report)
    }
}

impl Import<'_> {
    async fn run(&mut self, job: Job, progress: &(dyn Fn(Progress) + Sync)) -> Result<()> {
        let mut messages = reader::start(job)?;
        while self.has_savepoints || self.report.problem_count == 0 {
            match messages
                .recv()
                .await
                .ok_or_else(|| Error::internal("the reader of a sheet died"))??
            {
                Message::Batch(columns, mut batch, reached) => {
                    keys::resolve(self.tx, self.actor, &columns, &mut batch).await?;
                    self.write(&columns, &mut batch).await?;
                    self.report.add(batch.problems);
                    progress(reached);
                }
                Message::End(warnings) => {
                    self.report.warnings.extend(warnings.into_sentences());
                    break;
                }
            }
        }
        Ok(())
    }

    /// A savepoint for each document is slow, so they start only once something is wrong.
    async fn write(&mut self, columns: &Columns, batch: &mut Batch) -> Result<()> {
        let is_sound = self.report.problem_count == 0 && batch.problems.is_empty();
        if batch.fixtures.is_empty() {
            return Ok(());
        }
        if is_sound
            && self.has_savepoints
            && let Ok(imported) = self.attempt(columns, &batch.fixtures).await?
        {
            self.count(imported);
            return Ok(());
        }
        for (fixture, draft) in batch.fixtures.iter().zip(&batch.drafts) {
            match self.attempt(columns, slice::from_ref(fixture)).await? {
                Ok(_) if draft.is_incomplete => {}
                Ok(imported) => self.count(imported),
                Err(refusal) => {
                    batch.problems.extend(draft.problems(&refusal, &fixture.values, columns));
                    if !self.has_savepoints {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// The inner error is a refusal of a document. The outer one ends the import.
    async fn attempt(
        &mut self,
        columns: &Columns,
        fixtures: &[Fixture],
    ) -> Result<Result<Imported>> {
        let savepoint = if self.has_savepoints { Some(self.tx.savepoint().await?) } else { None };
        let outcome = write(self.tx, self.actor, columns, fixtures).await;
        match (&outcome, savepoint) {
            (Err(error), _) if !is_refusal(error) => return Err(error.clone()),
            (Err(_), Some(savepoint)) => self.tx.roll_back_to(savepoint).await?,
            (Ok(_), Some(savepoint)) => self.tx.release(savepoint).await?,
            (_, None) => {}
        }
        Ok(outcome)
    }

    fn count(&mut self, imported: Imported) {
        self.report.created += imported.created;
        self.report.updated += imported.updated;
        self.report.warnings.extend(imported.warnings);
    }
}

fn is_refusal(error: &Error) -> bool {
    use ErrorKind::*;
    !error.is_retryable() && !matches!(error.kind(), Held | Busy | Unconfirmed | Internal)
}
