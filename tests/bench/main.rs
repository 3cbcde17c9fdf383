//! Measures the built `synapse` binary with permissions, validation and the durable log all on,
//! beside a floor that has none of the first two. `docs/performance.md` has the method and options.
//!
//! Tables go to standard output, as Markdown, and progress to standard error. A wrong answer fails
//! its part, and the others still run. `cargo test --bench mcp` tries them all on very little data.

mod client;
mod database;
mod dataset;
mod fill;
mod floor;
mod load;
mod options;
mod parts;
mod process;
mod race;
mod report;
mod site;
mod visitor;
mod workload;

use std::env;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Instant;

use futures_util::FutureExt;

use self::options::Options;

// One thread, so that the load generator leaves the rest of the machine to the server.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    #[expect(deprecated, reason = "reqwest needs a provider even for plain HTTP")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    if env::args().nth(1).as_deref() == Some(floor::COMMAND) {
        floor::serve().await;
        return ExitCode::SUCCESS;
    }
    let options = Options::from_environment();
    let failures = measure(&options).await;
    for failure in &failures {
        println!("\n**Failed:** {failure}.");
    }
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn measure(options: &Options) -> Vec<String> {
    let (mut databases, mut failures) = (Vec::new(), Vec::new());
    println!("## Databases\n");
    for source in &options.databases {
        if !options.parts.iter().any(|part| part.runs_on(source, options)) {
            continue;
        }
        match source.inspect(options.folder()).await {
            Ok(database) => {
                println!("- {database}");
                if !database.is_durable {
                    failures.push(format!("{} does not flush its commits", database.name));
                }
                databases.push(database);
            }
            Err(reason) if options.chose_databases => failures.push(reason),
            Err(reason) => println!("- Left out: {reason}."),
        }
    }
    for part in &options.parts {
        for database in databases.iter().filter(|it| part.runs_on(&it.source, options)) {
            let (title, started) =
                (format!("{} on {}", part.title(), database.name), Instant::now());
            println!("\n## {title}\n");
            if AssertUnwindSafe(part.measure(database, options)).catch_unwind().await.is_err() {
                failures.push(title.clone());
            }
            report::progress(&title, started);
        }
    }
    failures
}
