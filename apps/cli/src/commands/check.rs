use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use synapse_core::ErrorKind;
use synapse_mcp::{Report, Status};

use crate::client::{Endpoint, Remote};
use crate::console::{self, Stdout};
use crate::probe;
use crate::site::Operator;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 while anything is missing.")]
pub(crate) struct Check {
    /// Check the way to this URL from outside, as a client would. Needs no site folder
    #[arg(long)]
    url: Option<Endpoint>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let report = match self.url {
            Some(endpoint) => probe::report(&Remote::new(endpoint)?).await,
            None => readiness(folder).await?,
        };
        if self.json {
            writeln!(Stdout, "{}", serde_json::to_string_pretty(&report)?)?;
        } else {
            print(&report)?;
        }
        ensure!(report.ready, "Not ready. Fix what is missing, from the top.");
        Ok(())
    }
}

async fn readiness(folder: &Path) -> Result<Report> {
    Ok(match Operator::open(folder).await {
        Ok(operator) => operator.agents().readiness().await?,
        Err(error) if error.kind() == ErrorKind::NotFound => Report::without_site(folder),
        Err(error) => {
            let fix = "Check synapse.toml, and that the database is running.";
            Report::unopened(console::describe(&error.into()), fix.into())
        }
    })
}

fn print(report: &Report) -> Result<()> {
    for check in &report.checks {
        let status = match check.status {
            Status::Ok => "ok",
            Status::Missing => "MISSING",
            Status::Warning => "warning",
            Status::Off => "off",
        };
        writeln!(Stdout, "{status:<9}{}", check.message)?;
        if let Some(fix) = &check.fix {
            writeln!(Stdout, "{:<11}{fix}", "")?;
        }
        if let Some(page) = &check.page {
            writeln!(Stdout, "{:<11}Or in the desk: {page}", "")?;
        }
    }
    if report.ready {
        writeln!(Stdout, "Ready.")?;
    }
    Ok(())
}
