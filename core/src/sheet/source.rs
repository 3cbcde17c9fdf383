//! A file to import, and its rows of cells whatever its format.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::cell::Cell;
use super::csv::Csv;
use super::merged::Range;
use super::xlsx::Workbook;
use crate::{Error, Result};

pub(super) const MOST_COLUMNS: usize = 1000;
pub(super) const MOST_ROWS: u64 = 5_000_000;
pub(super) const MIB: usize = 1 << 20;
pub(super) const LARGEST_CELL: usize = MIB;
pub(super) const LARGEST_ROW: usize = 4 * MIB;

/// A CSV, TSV or XLSX file. Its content says which, and nothing is read until it is imported.
#[derive(Clone)]
pub struct Sheet(Content);

#[derive(Clone)]
enum Content {
    Path(PathBuf),
    Bytes(Arc<[u8]>),
}

pub(super) trait Bytes: Read + Seek {}

impl<T: Read + Seek> Bytes for T {}

/// A row with something in it.
#[derive(Clone, Default)]
pub(super) struct Row {
    /// From 1, as a spreadsheet shows it.
    pub number: u64,
    pub cells: Vec<Cell>,
    /// The bytes of its text.
    pub size: usize,
    /// A byte order mark stands before it, where one file was appended to another.
    pub starts_file: bool,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(Row) -> Result<ControlFlow<()>>;

/// A file with several ways to read it: the worksheets of a workbook, or the separators of a text.
pub(super) trait Grid {
    fn views(&self) -> Vec<View>;

    /// Goes through the rows of the view at an index, from the top.
    fn read(&mut self, view: usize, visit: Visit) -> Result<()>;

    fn merged(&mut self, _view: usize) -> Result<Vec<Range>> {
        Ok(Vec::new())
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum View {
    Separator(u8),
    Worksheet { name: String, is_visible: bool },
}

impl Sheet {
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        Self(Content::Path(path.into()))
    }

    pub fn from_bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(Content::Bytes(bytes.into()))
    }

    pub(super) fn bytes(&self) -> Result<Box<dyn Bytes>> {
        Ok(match &self.0 {
            Content::Path(path) => Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
            Content::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }

    pub(super) fn open(&self, encoding: Option<&str>) -> Result<Box<dyn Grid>> {
        let mut start = Vec::new();
        self.bytes()?.take(4).read_to_end(&mut start).map_err(unreadable)?;
        match &start[..] {
            b"PK\x03\x04" => Ok(Box::new(Workbook::open(self)?)),
            b"\xD0\xCF\x11\xE0" => Err(Error::input(
                "This is an XLS file, or a workbook with a password. Save it as XLSX without one, or as CSV.",
            )),
            _ => Ok(Box::new(Csv::open(self, encoding)?)),
        }
    }
}

impl Row {
    /// `width` is how many cells to make room for.
    pub(super) fn new(number: u64, width: usize) -> Self {
        Self { number, cells: Vec::with_capacity(width.min(MOST_COLUMNS)), ..Self::default() }
    }

    pub(super) fn put(&mut self, column: usize, cell: Cell) -> Result<()> {
        if cell.is_empty() {
            return Ok(());
        }
        self.size += cell.size();
        let excess = if self.number > MOST_ROWS {
            format!("a file may have at most {MOST_ROWS} rows")
        } else if column >= MOST_COLUMNS {
            format!("a file may have at most {MOST_COLUMNS} columns")
        } else if cell.size() > LARGEST_CELL {
            format!("a cell may hold at most {} MiB", LARGEST_CELL / MIB)
        } else if self.size > LARGEST_ROW {
            format!("a row may hold at most {} MiB", LARGEST_ROW / MIB)
        } else {
            if self.cells.len() <= column {
                self.cells.resize_with(column + 1, || Cell::Empty);
            }
            self.cells[column] = cell;
            return Ok(());
        };
        Err(Error::past_limit(format!("Row {}, column {}: {excess}.", self.number, letter(column))))
    }

    /// The cells that are not empty, with their columns.
    pub(super) fn filled(&self) -> impl Iterator<Item = (usize, &Cell)> {
        self.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// Hands the row on, unless it is empty.
    pub(super) fn offer(self, visit: Visit) -> Result<ControlFlow<()>> {
        if self.cells.is_empty() { Ok(ControlFlow::Continue(())) } else { visit(self) }
    }
}

/// A, B, … Z, AA for 0, 1, … 25, 26.
pub(super) fn letter(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letter(column / 26 - 1)) }
}

pub(super) fn unreadable(cause: impl Display) -> Error {
    Error::input(format!("The file cannot be read: {cause}."))
}
