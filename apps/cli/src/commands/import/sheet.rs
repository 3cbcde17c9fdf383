//! `synapse import` of a spreadsheet.

use std::path::Path;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use synapse_core::sheet::{DateOrder, DecimalMark, ImportOptions, Progress, Sheet};

use super::Outcome;
use crate::console;
use crate::input::{Input, has_extension};
use crate::site::Operator;

/// With those that cannot be read, so that the error says to save them as XLSX.
const EXTENSIONS: [&str; 6] = ["csv", "tsv", "xlsx", "xlsm", "xls", "ods"];

#[derive(clap::Args)]
#[command(next_help_heading = "Spreadsheets")]
pub(super) struct SheetOptions {
    /// Read PATH as a CSV, TSV or XLSX file of this DocType's documents
    #[arg(long, value_name = "DOCTYPE")]
    pub doctype: Option<String>,
    /// The fields that identify the document to update, where a row has no name
    #[arg(long, requires = "doctype", value_name = "FIELD,…", value_delimiter = ',')]
    key_fields: Vec<String>,
    /// Skip the column with this header; repeat it for several
    #[arg(long, requires = "doctype", value_name = "HEADER")]
    ignore_column: Vec<String>,
    /// Skip the columns that match no field
    #[arg(long, requires = "doctype")]
    ignore_unknown: bool,
    /// The worksheet to read
    #[arg(long, requires = "doctype", value_name = "NAME")]
    sheet: Option<String>,
    /// Of a CSV file that is not UTF-8, such as windows-1252
    #[arg(long, requires = "doctype")]
    encoding: Option<String>,
    /// How to read 01/02/2030
    #[arg(long, requires = "doctype", value_name = "dmy|mdy|ymd")]
    date_order: Option<DateOrder>,
    /// How to read 1.234 and 1,234
    #[arg(long, requires = "doctype", value_name = "point|comma")]
    decimal_mark: Option<DecimalMark>,
}

impl SheetOptions {
    pub(super) fn for_run(&self, dry_run: bool) -> ImportOptions {
        ImportOptions {
            key_fields: self.key_fields.clone(),
            ignore_columns: self.ignore_column.clone(),
            ignore_unknown: self.ignore_unknown,
            most_rows: None,
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            dry_run,
        }
    }
}

pub(super) fn is_spreadsheet(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

pub(super) async fn import(
    Operator { site, system }: &Operator,
    doctype: &str,
    path: &Path,
    options: &ImportOptions,
) -> Result<Outcome> {
    let input = Input::open(path)?;
    let sheet = Sheet::from_path(input.path.clone());

    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} rows, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style);
    let show = |progress: Progress| {
        bar.set_length(progress.total);
        bar.set_position(progress.done);
    };
    let report = site
        .transact(async |tx| tx.import_sheet(system, doctype, &sheet, options, &show).await)
        .await;
    bar.finish_and_clear();
    let report = report?;
    if report.problem_count == 0 {
        return Ok(Outcome::of(report.created, report.updated, report.warnings, options.dry_run));
    }
    console::warn(&report.warnings);
    for problem in &report.problems {
        eprintln!("{problem}");
    }
    match (report.problem_count, report.problems.len()) {
        (1, _) => bail!("The file has 1 problem."),
        (all, listed) if all == listed => bail!("The file has {all} problems."),
        (all, listed) => {
            bail!("The file has {all} problems, of which these are the first {listed}.")
        }
    }
}
