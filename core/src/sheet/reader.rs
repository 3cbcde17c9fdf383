//! The thread that turns a file into batches of documents.

use std::mem::take;
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::sync::mpsc::{self, Receiver, Sender};

use super::cell::Cell;
use super::columns::Columns;
use super::draft::Draft;
use super::gather::Gatherer;
use super::header::{Header, Names};
use super::import::{Job, Progress};
use super::merged::Merged;
use super::report::{Problem, Warnings};
use super::source::{MIB, Row};
use super::survey::Survey;
use crate::{Error, Fixture, Result};

const BATCH_DOCUMENTS: usize = 500;
const BATCH_CELLS: usize = 50_000;
const BATCH_SIZE: usize = 4 * MIB;

pub(super) enum Message {
    Batch(Arc<Columns>, Batch, Progress),
    /// Without it the thread has died, and the file was not read to its end.
    End(Warnings),
}

#[derive(Default)]
pub(super) struct Batch {
    pub fixtures: Vec<Fixture>,
    /// One for each fixture.
    pub drafts: Vec<Draft>,
    pub problems: Vec<Problem>,
    pub cells: usize,
    /// The bytes of their text.
    pub size: usize,
}

/// The thread stays one batch ahead, and ends once nobody listens.
pub(super) fn start(job: Job) -> Result<Receiver<Result<Message>>> {
    let (sender, receiver) = mpsc::channel(1);
    let run = move || {
        let last = read(&job, &sender).map(Message::End);
        sender.blocking_send(last).ok();
    };
    std::thread::Builder::new().name("sheet".into()).spawn(run).map_err(Error::internal)?;
    Ok(receiver)
}

fn read(job: &Job, sender: &Sender<Result<Message>>) -> Result<Warnings> {
    let (mut warnings, mut batch) = (Warnings::default(), Batch::default());
    let mut grid = job.sheet.open(job.options.encoding.as_deref())?;
    let names = Names::of(&job.meta, &job.access);
    let header =
        Header::find(&mut *grid, &job.meta, &names, job.options.sheet.as_deref(), &mut warnings)?;
    let columns =
        Arc::new(Columns::of(&header.row, &names, job, &mut batch.problems, &mut warnings)?);
    let send = |batch, done, total| match sender.blocking_send(Ok(Message::Batch(
        columns.clone(),
        batch,
        Progress { done, total },
    ))) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    // Under a wrong header every row would only repeat its problem.
    if !batch.problems.is_empty() {
        let _ = send(batch, 0, 0);
        return Ok(warnings);
    }
    let survey = Survey::of(&mut *grid, &header, &columns, job, &|| !sender.is_closed())?;
    if send(batch, 0, survey.rows).is_break() {
        return Ok(warnings);
    }
    let merged = Merged::new(grid.merged(header.view)?, columns.width());
    let mut documents = Gatherer::new(job, &columns, &survey, merged, warnings);
    let mut done = 0;
    grid.read(header.view, &mut |row| {
        if row.number <= header.row.number {
            return Ok(ControlFlow::Continue(()));
        }
        done += 1;
        // Files that were joined repeat their header.
        if row.cells != header.row.cells && is_other_header(&row, &header.row, &names) {
            documents.close();
            let problem = format!(
                "it is a header that differs from row {}. Import each file by itself.",
                header.row.number
            );
            documents.batch.problems.push(Problem::new(row.number, problem));
            return Ok(ControlFlow::Break(()));
        } else if row.cells != header.row.cells || (row.cells.len() == 1 && !row.starts_file) {
            documents.take(row)?;
        }
        Ok(if documents.batch.is_full() {
            send(take(&mut documents.batch), done, survey.rows)
        } else {
            ControlFlow::Continue(())
        })
    })?;
    documents.close();
    let _ = send(documents.batch, done, survey.rows);
    Ok(documents.warnings)
}

/// Whether a row names fields at the start of an appended file, or has the headers in another order.
fn is_other_header(row: &Row, header: &Row, names: &Names) -> bool {
    let mut texts = row.cells.iter().filter_map(Cell::text);
    let is_within =
        |one: &Row, other: &Row| one.filled().all(|(_, cell)| other.cells.contains(cell));
    (row.starts_file && texts.any(|text| !names.matching(text).is_empty()))
        || (header.filled().nth(1).is_some() && is_within(row, header) && is_within(header, row))
}

impl Batch {
    fn is_full(&self) -> bool {
        self.drafts.len() >= BATCH_DOCUMENTS
            || self.cells + self.problems.len() >= BATCH_CELLS
            || self.size >= BATCH_SIZE
    }
}
