//! `synapse import`: telling what the paths hold, and what becomes of an import of any kind.

mod json;
mod sheet;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::error::ErrorKind;

use self::sheet::SheetOptions;
use crate::console::{self, Stdout};
use crate::frappe_app::FrappeApps;
use crate::site::Operator;

/// After this many documents, the database's picture of its tables may be out of date.
const MANY: usize = 1000;

#[derive(clap::Args)]
#[command(
    after_help = "Each document is created by name, or updated with the keys given. DocTypes are loaded \
first, and other documents in the order given, so put a document before those that link to it."
)]
pub(crate) struct Import {
    /// A JSON file with one document or an array of them, a folder of such files, a spreadsheet, a Frappe app's folder, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Try a spreadsheet or a Frappe app out: list every problem, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sheet: SheetOptions,
}

enum Source<'a> {
    Json,
    Sheet { doctype: &'a str, path: &'a Path },
    Frappe(FrappeApps),
}

/// What an import did or, in a dry run, would do.
struct Outcome {
    documents: usize,
    warnings: BTreeSet<String>,
    /// Whole lines, for standard output.
    summary: String,
}

impl Import {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let source = self.source()?;
        let operator = Operator::open(folder).await?;
        let outcome = self.import(source, &operator).await;
        let outcome = outcome.map_err(|error| console::nothing_was("imported", error))?;
        console::warn(&outcome.warnings);
        write!(Stdout, "{}", outcome.summary)?;
        if self.dry_run {
            eprintln!("This was a dry run. Nothing was imported.");
        } else if outcome.documents >= MANY
            && let Err(error) = operator.site.analyze().await
        {
            console::warn([&format!("the database's statistics were not refreshed. {error}")]);
        }
        Ok(())
    }

    fn source(&self) -> Result<Source<'_>> {
        let wrong_call = |kind, message| Err(clap::Error::raw(kind, format!("{message}\n")).into());
        let (doctype, paths) = (self.sheet.doctype.as_deref(), self.paths.as_slice());
        if let (Some(doctype), [path]) = (doctype, paths) {
            return Ok(Source::Sheet { doctype, path });
        }
        if doctype.is_some() || paths.iter().any(|path| sheet::is_spreadsheet(path)) {
            let message = "import one spreadsheet at a time, and say what it holds with --doctype";
            return wrong_call(ErrorKind::MissingRequiredArgument, message);
        }
        match FrappeApps::read(paths)? {
            Some(apps) => Ok(Source::Frappe(apps)),
            None if self.dry_run => {
                let message = "--dry-run is for a spreadsheet with --doctype, or a Frappe app";
                wrong_call(ErrorKind::ArgumentConflict, message)
            }
            None => Ok(Source::Json),
        }
    }

    async fn import(&self, source: Source<'_>, operator: &Operator) -> Result<Outcome> {
        match source {
            Source::Json => json::import(operator, &self.paths).await,
            Source::Sheet { doctype, path } => {
                sheet::import(operator, doctype, path, &self.sheet.for_run(self.dry_run)).await
            }
            Source::Frappe(apps) => {
                let report = apps.import(operator, self.dry_run).await?;
                let (documents, summary) = (report.documents_taken(), report.to_string());
                Ok(Outcome { documents, warnings: report.warnings, summary })
            }
        }
    }
}

impl Outcome {
    fn of(created: usize, updated: usize, warnings: BTreeSet<String>, is_dry_run: bool) -> Self {
        let summary = match is_dry_run {
            true => format!("Would create {created} and update {updated} documents.\n"),
            false => format!("Created {created} and updated {updated} documents.\n"),
        };
        Self { documents: created + updated, warnings, summary }
    }
}
