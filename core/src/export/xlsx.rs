//! A workbook with typed cells. Rows go to disk as they are written.

use std::fs::File;
use std::io::BufWriter;

use chrono::{Datelike, Timelike};
use rust_xlsxwriter::{Format as Style, Workbook, Worksheet, XlsxError};

use super::columns::Cell;
use super::{Columns, Output, unwritable};
use crate::meta::Storage;
use crate::sheet::guard;
use crate::text::{fold, quote};
use crate::value::to_float;
use crate::{Document, Error, Field, Format, Result, Value};

const MOST_ROWS: u32 = 1_048_576;
const MOST_CHARACTERS: usize = 32_767;
const LONGEST_SHEET_NAME: usize = 31;
/// Excel has no dates before 1900, and miscounts that year.
const FIRST_YEAR: i32 = 1901;

pub(super) struct XlsxFile {
    file: File,
    workbook: Workbook,
    format: Format,
    sheet_names: Vec<String>,
    /// Of the last worksheet.
    styles: Vec<Style>,
    next_row: u32,
}

impl XlsxFile {
    pub(super) fn new(file: File, format: Format) -> Self {
        let (sheet_names, styles) = Default::default();
        Self { file, workbook: Workbook::new(), format, sheet_names, styles, next_row: 0 }
    }

    fn add_sheet(&mut self, columns: &Columns) -> Result<(), XlsxError> {
        let sheet = self.workbook.add_worksheet_with_constant_memory()?;
        let name: String = columns.meta.name.chars().take(LONGEST_SHEET_NAME).collect();
        // Where Excel would not take the name, the worksheet keeps its number.
        if !self.sheet_names.contains(&fold(&name)) {
            _ = sheet.set_name(&name);
        }
        self.sheet_names.push(fold(&name));
        self.styles = columns.headers().map(|(_, field)| style(field)).collect();
        self.next_row = 1;
        let bold = Style::new().set_bold();
        for (((header, _), style), column) in columns.headers().zip(&self.styles).zip(0..) {
            // It also applies to what is typed later, so a code keeps its leading zeros.
            sheet.set_column_format(column, style)?;
            sheet.set_column_width(column, (header.len() as f64 + 2.0).max(19.0))?;
            sheet.write_string_with_format(0, column, header, &bold)?;
        }
        sheet.set_freeze_panes(1, 0).map(drop)
    }
}

impl Output for XlsxFile {
    fn begin(&mut self, columns: &Columns) -> Result<()> {
        self.add_sheet(columns).map_err(Error::internal)
    }

    fn write(&mut self, columns: &Columns, doc: &Document) -> Result<()> {
        let sheet = self.workbook.worksheet_from_index(self.sheet_names.len() - 1);
        let (sheet, doctype) = (sheet.map_err(Error::internal)?, &doc.meta.name);
        for row in columns.rows(doc) {
            for ((cell, style), column) in row.into_iter().zip(&self.styles).zip(0..) {
                let written = write_cell(sheet, (self.next_row, column), cell, style, self.format);
                written.map_err(|error| match error {
                    XlsxError::RowColumnLimitError => Error::past_limit(format!(
                        "{doctype} needs more than the {MOST_ROWS} rows of a worksheet. Narrow the filters, or export as CSV or JSON."
                    )),
                    XlsxError::MaxStringLengthExceeded => Error::past_limit(format!(
                        "{doctype} {}: {} is longer than the {MOST_CHARACTERS} characters of a worksheet's cell. Export as CSV or JSON.",
                        quote(doc.name()),
                        columns.headers().nth(column.into()).map(|it| it.0).unwrap_or_default(),
                    )),
                    error => Error::internal(error),
                })?;
            }
            self.next_row += 1;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<File> {
        let mut file = BufWriter::new(self.file);
        self.workbook.save_to_writer(&mut file).map_err(Error::internal)?;
        file.into_inner().map_err(unwritable)
    }
}

fn style(field: &Field) -> Style {
    Style::new().set_num_format(match field.kind.storage() {
        Storage::Integer => "0",
        Storage::Decimal => "General",
        Storage::Date => "yyyy-mm-dd",
        Storage::Datetime => "yyyy-mm-dd hh:mm:ss",
        Storage::Time => "hh:mm:ss",
        _ => "@",
    })
}

/// A date or time that a cell cannot hold exactly is written as text.
fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    cell: Cell,
    style: &Style,
    format: Format,
) -> Result<(), XlsxError> {
    let Cell::Value(value) = cell else {
        return sheet.write_string_with_format(row, column, guard::EMPTY, style).map(drop);
    };
    if let Some(number) = value.as_decimal() {
        return sheet.write_number_with_format(row, column, to_float(number), style).map(drop);
    }
    let local = value.as_datetime().map(|it| it.with_timezone(&format.zone).naive_local());
    let local = local.filter(|local| {
        let is_unambiguous = local.and_local_timezone(format.zone).single().is_some();
        is_unambiguous && local.nanosecond() == 0 && local.year() >= FIRST_YEAR
    });
    let written = match (value, local) {
        (Value::Null, _) => return Ok(()),
        (Value::Text(text), _) => {
            sheet.write_string_with_format(row, column, guard::for_xlsx(text), style)
        }
        (Value::Date(date), _) if date.year() >= FIRST_YEAR => {
            sheet.write_datetime_with_format(row, column, date, style)
        }
        (Value::Time(time), _) if time.nanosecond() == 0 => {
            sheet.write_datetime_with_format(row, column, time, style)
        }
        (_, Some(local)) => sheet.write_datetime_with_format(row, column, local, style),
        _ => {
            let text = value.show(format);
            sheet.write_string_with_format(row, column, text.as_str().unwrap_or_default(), style)
        }
    };
    written.map(drop)
}
