//! Imports the invoices, exports them in each format, and imports each spreadsheet into a new site.

use serde_json::json;
use tempfile::TempDir;

use crate::database::Database;
use crate::dataset::{self, AUDITOR, Dataset, INVOICE, Invoice};
use crate::options::Options;
use crate::process::Cost;
use crate::report::{table, verdict, whole};
use crate::site::Site;

/// Invoices a second.
const IMPORT_TARGET: f64 = 5000.0;

pub(super) async fn measure(database: &Database, options: &Options) {
    let dataset = Dataset::generate(options.invoices);
    let folder = TempDir::new_in(options.folder()).expect("a temporary folder");
    let new_site = |name: &str| {
        let site = Site::init(&folder.path().join(name), database);
        site.import(dataset::setup());
        site
    };
    let report = |command: &str, format: &str, cost: &Cost| {
        let rate = options.invoices as f64 / cost.time.as_secs_f64();
        let target = match command {
            "import" => format!("{}: {}", whole(IMPORT_TARGET), verdict(rate >= IMPORT_TARGET)),
            _ => String::new(),
        };
        let memory = cost.peak_memory.map_or("?".into(), whole);
        println!("| `{command}`, {format} | {} | {target} | {memory} |", whole(rate));
    };
    println!("{} invoices, each file in one command.\n", whole(options.invoices as f64));
    table(&["Command", "Invoices/s", "Target", "Peak MB"]);
    let site = new_site("JSON");
    report("import", "JSON", &site.import(dataset.invoices.iter().map(Invoice::fixture)));
    confirm(&site, &dataset).await;
    report("export", "JSON", &site.export(INVOICE, "json").1);
    for format in ["CSV", "XLSX"] {
        let ((file, export), other) =
            (site.export(INVOICE, &format.to_lowercase()), new_site(format));
        report("import", format, &other.import_sheet(INVOICE, &file));
        confirm(&other, &dataset).await;
        report("export", format, &export);
    }
}

async fn confirm(site: &Site, dataset: &Dataset) {
    let auditor = site.client(AUDITOR);
    let _server = site.serve().await;
    let counted = auditor.call("get_count", json!({"doctype": INVOICE})).await;
    assert_eq!(counted["count"], dataset.invoices.len());
    let last = dataset.invoices.last().expect("an invoice");
    let asked = json!({"doctype": INVOICE, "name": last.name()});
    let stored = &auditor.call("get_doc", asked).await["doc"];
    assert_eq!(stored["grand_total"].as_f64(), Some(last.grand_total()), "{stored}");
    assert_eq!(stored["items"].as_array().map(Vec::len), Some(dataset::ROWS));
}
