//! How long the desk takes to answer with a whole page, one request at a time.

use std::time::Duration;

use crate::database::Database;
use crate::dataset::{ADMIN, AUDITOR, CLERK};
use crate::fill::{self, Filled};
use crate::options::Options;
use crate::report::{milliseconds, table, verdict};
use crate::visitor::{ACTIVITY, Visitor};

const TARGET: Duration = Duration::from_millis(100);
const LIST: &str = "/app/bench-invoice";

pub(super) async fn measure(database: &Database, options: &Options) {
    let filled = Filled::open(database, options, 1).await;
    let (site, dataset, requests) = (&filled.site, &filled.dataset, options.requests);
    let _server = site.serve().await;
    let clerk = Visitor::sign_in(site, CLERK).await;
    let auditor = Visitor::sign_in(site, AUDITOR).await;
    let admin = Visitor::sign_in(site, ADMIN).await;
    let mut visible = dataset.invoices.iter().filter(|invoice| invoice.is_visible_to_clerk());
    let invoice = visible.next_back().expect("an invoice that the clerk may see");
    let (name, customer, agent) = (invoice.name(), invoice.customer(), fill::user(7));

    // What the page is, who opens it, its address, and something that a right answer holds.
    let pages = [
        ("List", &auditor, LIST.to_owned(), "1–20 of"),
        ("List, under a User Permission", &clerk, LIST.to_owned(), "1–20 of"),
        ("List, filtered", &clerk, format!("{LIST}?status=Paid"), ">Paid</a>"),
        ("List, sorted without an index", &clerk, format!("{LIST}?-sort=-grand_total"), "1–20 of"),
        ("List, searched", &clerk, format!("{LIST}?-q={name}"), &customer),
        ("Form", &clerk, format!("{LIST}/{name}"), &customer),
        // The latest calls are those of the part before, and may name no invoice.
        ("Activity, 7 days", &admin, ACTIVITY.to_owned(), "update_doc"),
        ("Activity, 30 days", &admin, format!("{ACTIVITY}?period=30d"), "update_doc"),
        ("Activity, one user", &admin, format!("{ACTIVITY}?period=30d&user={agent}"), "INV-0"),
        ("Activity, refusals", &admin, format!("{ACTIVITY}?period=30d&status=Rejected"), "INV-0"),
    ];
    println!("{}. Each page is opened once, and then {requests} times more.\n", filled.size());
    let target = format!("Median under {} ms", TARGET.as_millis());
    table(&["Page", "First ms", "Median ms", "Slowest ms", &target]);
    for (page, visitor, path, proof) in pages {
        let first = visitor.time(&path, proof).await;
        let mut times = Vec::new();
        for _ in 0..requests {
            times.push(visitor.time(&path, proof).await);
        }
        times.sort();
        let (median, slowest) = (times[requests / 2], times[requests - 1]);
        let verdict = verdict(median < TARGET);
        let [first, median, slowest] = [first, median, slowest].map(milliseconds);
        println!("| {page} | {first:.1} | {median:.1} | {slowest:.1} | {verdict} |");
    }
}
