//! The parts of the benchmark. Each prints its own tables, and holds its own targets.

mod analysis;
mod desk;
mod files;
mod growth;
mod interference;
mod nodes;
mod sizes;
mod tools;

use std::str::FromStr;

use crate::database::{Database, Source};
use crate::options::Options;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Sizes,
    Tools,
    Nodes,
    Analysis,
    Desk,
    Files,
    Interference,
    Growth,
}

impl Part {
    pub(crate) const ALL: [Self; 8] = [
        Self::Sizes,
        Self::Tools,
        Self::Nodes,
        Self::Analysis,
        Self::Desk,
        Self::Files,
        Self::Interference,
        Self::Growth,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Sizes => "Sizes",
            Self::Tools => "Tools",
            Self::Nodes => "Two nodes",
            Self::Analysis => "Totals and search",
            Self::Desk => "The desk",
            Self::Files => "Import and export",
            Self::Interference => "Slow work and overload",
            Self::Growth => "Ten times the data",
        }
    }

    pub(crate) fn runs_on(self, source: &Source, options: &Options) -> bool {
        match self {
            Self::Nodes if options.chose_databases => *source != Source::Sqlite,
            Self::Nodes => "postgres".parse().as_ref() == Ok(source),
            Self::Tools | Self::Analysis => true,
            _ => options.chose_databases || *source == Source::Sqlite,
        }
    }

    pub(crate) async fn measure(self, database: &Database, options: &Options) {
        match self {
            Self::Sizes => sizes::measure(database, options).await,
            Self::Tools => tools::measure(database, options).await,
            Self::Nodes => nodes::measure(database, options).await,
            Self::Analysis => analysis::measure(database, options).await,
            Self::Desk => desk::measure(database, options).await,
            Self::Files => files::measure(database, options).await,
            Self::Interference => interference::measure(database, options).await,
            Self::Growth => growth::measure(database, options).await,
        }
    }
}

impl FromStr for Part {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|part| format!("{part:?}").to_lowercase() == name).ok_or(())
    }
}

/// What the cells of a table of rates are.
fn describe_runs(options: &Options) -> String {
    let (runs, length) = (options.runs, options.run_length);
    format!("Calls a second: the median of {runs} runs of {length:?}, with their range.")
}
