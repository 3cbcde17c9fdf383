//! The rows of a workbook, streamed.

use std::collections::HashSet;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::cell::Cell;
use super::format::Shown;
use super::merged::Range;
use super::source::{Bytes, Grid, Row, Sheet, View, Visit};
use super::xlsx_limits::{LARGEST_CONTENT, damaged, inspect, unpacks_too_far};
use crate::{Error, Result};

const MOST_UNCOMPUTED: usize = 1_000_000;

pub(super) struct Workbook {
    xlsx: Xlsx<Box<dyn Bytes>>,
    worksheets: Vec<Worksheet>,
    /// Merged cells are listed at a worksheet's end, so asking for them takes a whole pass.
    may_merge: bool,
}

struct Worksheet {
    name: String,
    is_visible: bool,
    /// Its formulas without a result, known once it has been read to its end. One pass can tell
    /// either a cell's formula or its format, so the first does the one and later ones the other.
    uncomputed: Option<HashSet<(u32, u32)>>,
}

impl Workbook {
    pub(super) fn open(sheet: &Sheet) -> Result<Self> {
        let may_merge = inspect(sheet)?;
        let xlsx = Xlsx::new(sheet.bytes()?).map_err(damaged)?;
        let worksheets = (xlsx.sheets_metadata().iter())
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .map(|sheet| Worksheet {
                name: sheet.name.clone(),
                is_visible: sheet.visible == SheetVisible::Visible,
                uncomputed: None,
            });
        Ok(Self { worksheets: worksheets.collect(), xlsx, may_merge })
    }
}

impl Grid for Workbook {
    fn views(&self) -> Vec<View> {
        let view =
            |it: &Worksheet| View::Worksheet { name: it.name.clone(), is_visible: it.is_visible };
        self.worksheets.iter().map(view).collect()
    }

    fn read(&mut self, view: usize, visit: Visit) -> Result<()> {
        let worksheet = &mut self.worksheets[view];
        let mut cells = self.xlsx.worksheet_cells_reader(&worksheet.name).map_err(damaged)?;
        let formats: Vec<_> = cells.styles().iter().map(shown).collect();
        let (mut row, mut size, mut found) = (Row::default(), 0, HashSet::new());
        loop {
            let (at, cell) = if let Some(uncomputed) = &worksheet.uncomputed {
                let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? else {
                    break;
                };
                let (at, shown) =
                    (cell.get_position(), formats.get(style).cloned().unwrap_or_default());
                let is_uncomputed = uncomputed.contains(&at);
                (
                    at,
                    if is_uncomputed { Cell::Uncomputed } else { convert(cell.get_value(), shown) },
                )
            } else {
                let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? else {
                    break;
                };
                if cell.formula.is_some() && cell.value == DataRef::Empty {
                    found.insert(cell.pos);
                    (cell.pos, Cell::Uncomputed)
                } else {
                    (cell.pos, convert(&cell.value, Shown::Plain))
                }
            };
            size += cell.size();
            if size > LARGEST_CONTENT {
                return Err(unpacks_too_far());
            } else if found.len() > MOST_UNCOMPUTED {
                return Err(Error::input(
                    "The formulas have no results. Open the file in a spreadsheet, and save it.",
                ));
            }
            let number = u64::from(at.0) + 1;
            if number < row.number {
                return Err(damaged("its rows are out of order"));
            }
            if number > row.number {
                let next = Row::new(number, row.cells.len());
                if std::mem::replace(&mut row, next).offer(visit)?.is_break() {
                    return Ok(());
                }
            }
            row.put(at.1 as usize, cell)?;
        }
        worksheet.uncomputed.get_or_insert(found);
        row.offer(visit).map(drop)
    }

    fn merged(&mut self, view: usize) -> Result<Vec<Range>> {
        if !self.may_merge {
            return Ok(Vec::new());
        }
        let merged = self.xlsx.merge_cells_by_sheet_name(&self.worksheets[view].name);
        let ranges = merged.map_err(damaged)?.into_iter().map(|it| Range {
            top: u64::from(it.start.0) + 1,
            bottom: u64::from(it.end.0) + 1,
            left: it.start.1 as usize,
            right: it.end.1 as usize,
        });
        Ok(ranges.collect())
    }
}

fn convert(value: &DataRef, shown: Shown) -> Cell {
    match value {
        DataRef::Empty => Cell::Empty,
        DataRef::Int(number) => Cell::Number(*number as f64, shown),
        DataRef::Float(number) => Cell::Number(*number, shown),
        DataRef::Bool(flag) => Cell::Text(if *flag { "TRUE" } else { "FALSE" }.into()),
        DataRef::SharedString(text) => Cell::of_text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            Cell::of_text(text)
        }
        DataRef::DateTime(moment) => Cell::Moment {
            days: moment.as_f64(),
            date: moment.as_datetime().filter(|_| !moment.is_duration() && moment.as_f64() >= 1.0),
        },
        DataRef::Error(error) => Cell::Failed(error.to_string()),
    }
}

fn shown(style: &Style) -> Shown {
    style.number_format.as_ref().map_or(Shown::Plain, |format| Shown::of(&format.format_code))
}
