//! A site with ten times the invoices and log rows, by turns with the usual one.

use super::analysis::{SUMS, Sum};
use super::describe_runs;
use crate::database::Database;
use crate::fill::Filled;
use crate::options::Options;
use crate::race::{Contender, alternate};
use crate::report::{median, milliseconds, table, verdict};
use crate::workload::Tool;

const TIMES: usize = 10;
const SHARE_TO_KEEP: f64 = 0.8;
const SUMS_TIMED: usize = 5;

pub(super) async fn measure(database: &Database, options: &Options) {
    let small = Filled::open(database, options, 1).await;
    let large = Filled::open(database, options, TIMES).await;
    println!("{}, against {}.\n", large.size(), small.size());
    // First, while the sites hold exactly their datasets.
    sums(&small, &large).await;
    tools(&small, &large, options).await;
}

async fn sums(small: &Filled, large: &Filled) {
    let _servers = (small.site.serve().await, large.site.serve().await);
    table(&["Sum by customer", "1× ms", "10× ms", "Growth", &format!("At most {TIMES}")]);
    for (label, user) in SUMS {
        let sums = [small, large].map(|filled| Sum::new(filled, user));
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..SUMS_TIMED {
            for (sum, times) in sums.iter().zip(&mut times) {
                times.push(sum.through_the_tool().await);
            }
        }
        let [small, large] = times.map(median).map(milliseconds);
        let (growth, is_met) = (large / small, large <= small * TIMES as f64);
        println!("| {label} | {small:.1} | {large:.1} | {growth:.1} | {} |", verdict(is_met));
    }
}

async fn tools(small: &Filled, large: &Filled, options: &Options) {
    let (usual, grown) = (Contender::synapse(small, 1).await, Contender::synapse(large, 1).await);
    let (floor, connections) = (Contender::floor(large).await, options.most_connections());
    println!("\n{connections} connections. {}\n", describe_runs(options));
    table(&["Tool", "1×", "10×", "Share kept", "Target", "p99 ms", "Floor at 10×", "Ratio"]);
    for &tool in &options.tools {
        // A count has ten times as much to count.
        let target = if tool == Tool::GetCount { 1.0 / TIMES as f64 } else { SHARE_TO_KEEP };
        for (_, [usual, grown, bare]) in
            alternate([&usual, &grown, &floor], tool, &[connections], options).await
        {
            let kept = grown.rate() / usual.rate();
            println!(
                "| `{}` | {} | {} | {kept:.2} | {target}: {} | {:.2} | {} | {:.2} |",
                tool.name(),
                usual.rates(),
                grown.rates(),
                verdict(kept >= target),
                milliseconds(grown.median().p99),
                bare.rates(),
                grown.rate() / bare.rate(),
            );
        }
    }
    if let Some(peak) = grown.servers[0].peak_memory() {
        println!("\nThe larger site's server peaked at {peak:.0} MB.");
    }
}
