use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use synapse_mcp::{Agents, LogFilter, Verification};

use crate::console::{self, Stdout};
use crate::site::Operator;

#[derive(clap::Subcommand)]
pub(crate) enum Audit {
    /// Check that no row was edited, removed, inserted or reordered, and print the head
    #[command(after_help = "Exits with 1 if the log is not intact.")]
    Verify {
        /// A head that this command printed earlier. The log must still hold it
        #[arg(long, value_name = "ENTRY:HASH")]
        head: Option<String>,
        /// Check these files from the site's log-archive folder, instead of the database
        #[arg(value_name = "ARCHIVE")]
        archives: Vec<PathBuf>,
    },
    /// Print the log as JSON Lines, oldest first
    Export {
        /// Only this user's calls
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
        /// From this day or time, in the site's zone
        #[arg(long, value_name = "DATE")]
        since: Option<String>,
        /// Up to and including this day or time
        #[arg(long, value_name = "DATE")]
        until: Option<String>,
    },
    /// Drop the rows that are past retention now, as the daily job does
    Prune {
        /// Keep this many days [default: log_retention_days in Synapse Settings]
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
        days: Option<u32>,
        /// Go on past rows that do not verify. The evidence goes with them
        #[arg(long)]
        force: bool,
    },
}

impl Audit {
    pub(crate) async fn run(self, folder: &Path) -> Result<()> {
        let agents = Operator::open(folder).await?.agents();
        match self {
            Self::Export { user, since, until } => {
                export(&agents, &LogFilter { user, since, until }).await
            }
            Self::Verify { head, archives } if archives.is_empty() => {
                report(&agents.verify_log(head.as_deref()).await?)
            }
            Self::Verify { head, archives } => {
                report(&agents.verify_archives(&archives, head.as_deref())?)
            }
            Self::Prune { days, force } => {
                let dropped = match force {
                    true => agents.prune_broken_log(days).await?,
                    false => agents.prune_log(days).await?,
                };
                Ok(writeln!(Stdout, "Rows dropped: {dropped}.")?)
            }
        }
    }
}

fn report(found: &Verification) -> Result<()> {
    found.problems.iter().try_for_each(|problem| writeln!(Stdout, "{problem}"))?;
    ensure!(found.problems.is_empty(), "The log did not verify.");
    writeln!(Stdout, "The log is intact. Rows checked: {}.", found.rows)?;
    found.head.iter().try_for_each(|head| writeln!(Stdout, "Head: {head}"))?;
    found.retention.iter().try_for_each(|account| writeln!(Stdout, "{account}"))?;
    Ok(found.warning.iter().try_for_each(|warning| writeln!(Stdout, "Warning: {warning}"))?)
}

/// Unlike other output, it ends with its reader: the log can be long.
async fn export(agents: &Agents, filter: &LogFilter) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let mut last: Option<String> = None;
    loop {
        let rows = agents.read_log(filter, last.as_deref()).await?;
        for row in &rows {
            if let Err(error) = writeln!(out, "{}", serde_json::to_string(row)?) {
                return Ok(console::unless_unread(Err(error))?);
            }
        }
        match rows.last().and_then(|row| row.get("name")?.as_str()) {
            Some(name) => last = Some(name.to_owned()),
            None => return Ok(console::unless_unread(out.flush())?),
        }
    }
}
