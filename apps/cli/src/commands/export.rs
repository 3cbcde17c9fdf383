use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use synapse_core::{ExportFormat, Json, Query};

use crate::console::Stdout;
use crate::site::Operator;

#[derive(clap::Args)]
#[command(
    after_help = "`synapse import` reads the file back in the same order, so name a DocType before those \
that link to it. Passwords are left out."
)]
pub(crate) struct Export {
    /// Such as "Sales Invoice". A CSV file holds one
    #[arg(required = true, value_name = "DOCTYPE")]
    doctypes: Vec<String>,
    /// [default: the extension of --output, or else json]
    #[arg(long, value_parser = PossibleValuesParser::new(["json", "csv", "xlsx"])
        .try_map(|name| name.parse::<ExportFormat>()))]
    format: Option<ExportFormat>,
    /// Write this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only the documents that match, such as '{"status": "Paid"}'
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<Json>())]
    filters: Option<Json>,
}

impl Export {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let by_extension = || self.output.as_ref()?.extension()?.to_str()?.parse().ok();
        let format = self.format.or_else(by_extension).unwrap_or(ExportFormat::Json);
        ensure!(
            format != ExportFormat::Xlsx || self.output.is_some() || !io::stdout().is_terminal(),
            "A workbook cannot be shown in a terminal. Name a file with --output."
        );
        let Operator { site, system } = Operator::open(folder).await?;
        let doctypes: Vec<_> = self.doctypes.iter().map(String::as_str).collect();
        let query = Query::new(self.filters.unwrap_or_default(), &[]);
        let mut export = site.read().await?.export(&system, &doctypes, &query, format).await?;
        let Some(path) = self.output else {
            io::copy(&mut export, &mut Stdout)?;
            return Ok(Stdout.flush()?);
        };
        let copied = File::create(&path).and_then(|mut file| io::copy(&mut export, &mut file));
        copied.map(drop).with_context(|| path.display().to_string())
    }
}
