//! What to measure, from the environment.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs};

use tempfile::TempDir;

use crate::database::Source;
use crate::parts::Part;
use crate::workload::Tool;

pub(crate) struct Options {
    pub parts: Vec<Part>,
    pub databases: Vec<Source>,
    /// Otherwise each part has its own choice of them.
    pub chose_databases: bool,
    pub tools: Vec<Tool>,
    pub connections: Vec<usize>,
    pub invoices: usize,
    pub log_rows: usize,
    pub runs: usize,
    pub run_length: Duration,
    /// How often a single call or page is timed.
    pub requests: usize,
    folder: Folder,
}

enum Folder {
    Kept(PathBuf),
    Temporary(TempDir),
}

impl Options {
    pub(crate) fn from_environment() -> Self {
        let is_full_size = env::args().any(|argument| argument == "--bench");
        let (invoices, log_rows, seconds, requests) =
            if is_full_size { (100_000, 1_000_000, 5.0, 21) } else { (2000, 5000, 0.1, 3) };
        let databases = list("BENCH_DATABASES")
            .or_else(|| variable("NEW_DATABASE").map(|command| vec![Source::Server(command)]));
        let options = Self {
            parts: list("BENCH_ONLY").unwrap_or(Part::ALL.into()),
            chose_databases: databases.is_some(),
            databases: databases.unwrap_or_else(Source::all),
            tools: list("BENCH_TOOLS").unwrap_or(Tool::ALL.into()),
            connections: list("BENCH_CONNECTIONS").unwrap_or(vec![1, 16]),
            invoices: variable("BENCH_INVOICES").unwrap_or(invoices),
            log_rows: variable("BENCH_LOG_ROWS").unwrap_or(log_rows),
            runs: variable("BENCH_RUNS").unwrap_or(3),
            run_length: Duration::from_secs_f64(variable("BENCH_SECONDS").unwrap_or(seconds)),
            requests,
            folder: variable("BENCH_FOLDER").map_or_else(Folder::temporary, Folder::kept),
        };
        assert!(options.runs > 0, "BENCH_RUNS must be at least 1");
        assert!(!options.connections.contains(&0), "BENCH_CONNECTIONS must be at least 1");
        options
    }

    /// Holds the sites.
    pub(crate) fn folder(&self) -> &Path {
        match &self.folder {
            Folder::Kept(path) => path,
            Folder::Temporary(folder) => folder.path(),
        }
    }

    pub(crate) fn most_connections(&self) -> usize {
        self.connections.iter().copied().max().expect("a number of connections")
    }
}

impl Folder {
    fn kept(path: PathBuf) -> Self {
        fs::create_dir_all(&path).expect("BENCH_FOLDER");
        Self::Kept(path.canonicalize().expect("BENCH_FOLDER"))
    }

    /// Under `target`, because the system's own may be in memory, where a commit costs nothing.
    fn temporary() -> Self {
        Self::Temporary(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).expect("a temporary folder"))
    }
}

pub(crate) fn variable<T: FromStr>(name: &str) -> Option<T> {
    env::var(name).ok().filter(|text| !text.is_empty()).map(|text| parse(name, &text))
}

fn list<T: FromStr>(name: &str) -> Option<Vec<T>> {
    Some(variable::<String>(name)?.split(',').map(|item| parse(name, item.trim())).collect())
}

fn parse<T: FromStr>(name: &str, text: &str) -> T {
    text.parse().unwrap_or_else(|_| panic!("{name} cannot be {text:?}: see docs/performance.md"))
}
