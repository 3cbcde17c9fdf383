//! The five tools beside the floor, and what the server takes to start and to hold.

use std::time::{Duration, Instant};

use super::describe_runs;
use crate::client::Client;
use crate::database::{Database, Source};
use crate::dataset::{CLERK, Invoice};
use crate::fill::Filled;
use crate::options::Options;
use crate::race::{Contender, alternate};
use crate::report::{median, milliseconds, table, verdict};
use crate::workload::{Tool, Workload};

/// The targets hold at this many.
const CONNECTIONS: usize = 16;
const P99_TARGET: Duration = Duration::from_millis(40);
const START_TARGET: Duration = Duration::from_millis(100);
const MEMORY_TARGET_MB: f64 = 60.0;
const STARTS: usize = 5;

/// As a share of the floor's rate.
fn rate_target(database: &Database, tool: Tool) -> f64 {
    match (&database.source, tool) {
        (Source::Server(_), _) | (_, Tool::GetCount) => 0.5,
        (_, Tool::GetDoc | Tool::GetList) => 0.8,
        (_, Tool::CreateDoc | Tool::SetValue) => 1.2,
    }
}

pub(super) async fn measure(database: &Database, options: &Options) {
    let filled = Filled::open(database, options, 1).await;
    let start = time_to_first_answer(&filled).await;
    let (synapse, floor) = (Contender::synapse(&filled, 1).await, Contender::floor(&filled).await);
    println!("{}. {}\n", filled.size(), describe_runs(options));
    table(&[
        "Tool",
        "Connections",
        "Synapse",
        "Floor",
        "Ratio",
        "Target",
        "p50 ms",
        "p99 ms",
        &format!("Under {} ms", P99_TARGET.as_millis()),
        "CPU µs a call",
        "Floor's",
    ]);
    for &tool in &options.tools {
        for (connections, [ours, bare]) in
            alternate([&synapse, &floor], tool, &options.connections, options).await
        {
            let (ratio, target) = (ours.rate() / bare.rate(), rate_target(database, tool));
            let (p50, p99) = (ours.median().p50, ours.median().p99);
            let (rate_verdict, p99_verdict) = match connections {
                CONNECTIONS => {
                    (format!("{target}: {}", verdict(ratio >= target)), verdict(p99 < P99_TARGET))
                }
                _ => (String::new(), ""),
            };
            println!(
                "| `{}` | {connections} | {} | {} | {ratio:.2} | {rate_verdict} | {:.2} | {:.2} \
                 | {p99_verdict} | {} | {} |",
                tool.name(),
                ours.rates(),
                bare.rates(),
                milliseconds(p50),
                milliseconds(p99),
                ours.processor_time_per_call(),
                bare.processor_time_per_call(),
            );
        }
    }

    println!();
    table(&["The server", "Synapse", "Target"]);
    let target = format!("{} ms: {}", START_TARGET.as_millis(), verdict(start < START_TARGET));
    println!("| Start to first answer | {:.0} ms | {target} |", milliseconds(start));
    if let Some(peak) = synapse.servers[0].peak_memory() {
        let target = format!("{MEMORY_TARGET_MB} MB: {}", verdict(peak < MEMORY_TARGET_MB));
        println!("| Peak memory | {peak:.0} MB | {target} |");
    }
    if let Some(mapped) = synapse.servers[0].mapped_memory() {
        println!("| Of which pages of the binary | {mapped:.0} MB | |");
    }
}

/// From starting the process to the answer of a `get_doc`.
async fn time_to_first_answer(filled: &Filled) -> Duration {
    let workload = Workload::new(&filled.dataset, Invoice::is_visible_to_clerk);
    let (token, mut times) = (filled.site.token(CLERK), Vec::new());
    for _ in 0..STARTS {
        let started = Instant::now();
        let server = filled.site.serve().await;
        workload.call(&Client::new(vec![server.address], &token), Tool::GetDoc).await;
        times.push(started.elapsed());
    }
    median(times)
}
