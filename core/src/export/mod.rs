//! Documents as a file that an import reads back, with only what the actor may read.

mod columns;
mod csv;
mod json;
mod pages;
mod xlsx;

use std::fs::File;
use std::io::{self, Seek};
use std::str::FromStr;
use std::sync::Arc;

use self::columns::Columns;
use self::csv::CsvFile;
pub use self::csv::{csv_head, csv_lines};
use self::json::JsonFile;
use self::pages::Pages;
use self::xlsx::XlsxFile;
use crate::text::quote;
use crate::{Actor, DateStyle, Document, Error, Meta, Query, Result, Tx};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// An array of fixtures.
    Json,
    Csv,
    /// A worksheet for each DocType.
    Xlsx,
}

impl ExportFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Xlsx => "xlsx",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }
    }
}

impl FromStr for ExportFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::Json, Self::Csv, Self::Xlsx].into_iter();
        all.find(|format| format.extension().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::input(format!("{} is not a format. Use json, csv or xlsx.", quote(name)))
        })
    }
}

/// A file in one of the formats, as it is being written.
trait Output: Send {
    /// Comes before the documents of each DocType.
    fn begin(&mut self, columns: &Columns) -> Result<()>;

    fn write(&mut self, columns: &Columns, doc: &Document) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<File>;
}

#[doc(hidden)]
impl Tx {
    /// Writes the documents that pass the query's filters, as they all stood at one moment, and
    /// gives a temporary file to read them from. So a failure leaves no half of an export, and a
    /// slow reader holds no connection.
    pub async fn export(
        &self,
        actor: &Actor,
        doctypes: &[&str],
        query: &Query,
        format: ExportFormat,
    ) -> Result<File> {
        let mut metas: Vec<&Arc<Meta>> = Vec::new();
        for doctype in doctypes {
            let meta = self.readable_doctype(actor, doctype)?;
            if !metas.iter().any(|other| other.name == meta.name) {
                metas.push(meta);
            }
        }
        if format == ExportFormat::Csv && metas.len() > 1 {
            return Err(Error::input(
                "A CSV file holds one DocType. Export them one by one, or as JSON or XLSX.",
            ));
        }
        let all = metas.into_iter().map(|meta| Ok((meta, Pages::new(self, actor, meta, query)?)));
        let all = all.collect::<Result<Vec<_>>>()?;

        let mut output = self.output(format)?;
        let turn = self.wait_for_long_read().await?;
        let snapshot = self.conn.snapshot().await?;
        for (meta, mut pages) in all {
            let columns = Columns::readable(meta, &self.field_access(actor, meta));
            output.begin(&columns)?;
            while let Some(page) = pages.next(snapshot.as_ref().unwrap_or(&self.conn)).await? {
                for mut doc in page {
                    doc.complete_if_unsaved(actor.name(), self.zone())?;
                    output.write(&columns, &doc)?;
                }
            }
        }
        drop((snapshot, turn));
        finish(output).await
    }

    /// A sheet with no rows, whose headers are the fields that the actor can fill in.
    pub async fn import_template(
        &self,
        actor: &Actor,
        doctype: &str,
        format: ExportFormat,
    ) -> Result<File> {
        let meta = self.readable_doctype(actor, doctype)?;
        let mut output = self.output(format)?;
        output.begin(&Columns::writable(meta, &self.field_access(actor, meta)))?;
        finish(output).await
    }

    fn output(&self, format: ExportFormat) -> Result<Box<dyn Output>> {
        let (file, dates) =
            (tempfile::tempfile().map_err(unwritable)?, self.format(DateStyle::Iso));
        Ok(match format {
            ExportFormat::Json => Box::new(JsonFile::new(file)),
            ExportFormat::Csv => Box::new(CsvFile::new(file, dates)),
            ExportFormat::Xlsx => Box::new(XlsxFile::new(file, dates)),
        })
    }
}

/// On a thread of its own, because compressing a large workbook takes seconds.
async fn finish(output: Box<dyn Output>) -> Result<File> {
    let finishing = tokio::task::spawn_blocking(|| output.finish());
    let mut file = finishing.await.map_err(Error::internal)??;
    file.rewind().map_err(unwritable).map(|()| file)
}

fn unwritable(error: impl Into<io::Error>) -> Error {
    Error::internal(format!("an export's temporary file: {}", error.into()))
}
