//! Two nodes on one database, each with half of the connections, beside one node and the floor.

use super::describe_runs;
use crate::database::Database;
use crate::fill::Filled;
use crate::options::Options;
use crate::race::{Contender, alternate};
use crate::report::{milliseconds, table};

pub(super) async fn measure(database: &Database, options: &Options) {
    let filled = Filled::open(database, options, 1).await;
    let (two, one) = (Contender::synapse(&filled, 2).await, Contender::synapse(&filled, 1).await);
    let (floor, connections) = (Contender::floor(&filled).await, options.most_connections());
    println!("{}, {connections} connections. {}\n", filled.size(), describe_runs(options));
    table(&["Tool", "Two nodes", "p99 ms", "One node", "Ratio", "Floor", "Ratio"]);
    for &tool in &options.tools {
        for (_, [two, one, bare]) in
            alternate([&two, &one, &floor], tool, &[connections], options).await
        {
            println!(
                "| `{}` | {} | {:.2} | {} | {:.2} | {} | {:.2} |",
                tool.name(),
                two.rates(),
                milliseconds(two.median().p99),
                one.rates(),
                two.rate() / one.rate(),
                bare.rates(),
                two.rate() / bare.rate(),
            );
        }
    }
}
