//! How much a model has to read.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::database::Database;
use crate::dataset::{self, ADMIN, AUDITOR, Dataset, INVOICE};
use crate::options::Options;
use crate::report::{table, verdict, whole};
use crate::site::Site;

const TOOL_LIST_TARGET: usize = 30_000;
const INVOICE_TARGET: usize = 2500;

pub(super) async fn measure(database: &Database, options: &Options) {
    let folder = TempDir::new_in(options.folder()).expect("a temporary folder");
    let site = Site::init(folder.path(), database);
    let invoice = Dataset::generate(options.invoices).invoices[0];
    site.import(dataset::setup());
    site.import([
        invoice.fixture(),
        json!({"doctype": "Synapse Settings", "enable_sql_tool": 1, "enable_script_tool": 1}),
        json!({
            "doctype": "Synapse Profile", "profile_name": "Everything", "enabled": 1,
            "roles": [{"role": "System Manager"}],
            "full_access": 1, "allow_scoped_sql": 1, "allow_scripts": 1,
        }),
    ]);
    let (admin, auditor, _server) = (site.client(ADMIN), site.client(AUDITOR), site.serve().await);

    let list: Value = admin.request("tools/list", "{}").await;
    let tools = list["tools"].as_array().expect("a list of tools").len();
    let get = json!({"name": "get_doc", "arguments": {"doctype": INVOICE, "name": invoice.name()}});
    let got: Value = auditor.request("tools/call", &get.to_string()).await;
    assert_eq!(got["structuredContent"]["doc"]["name"], invoice.name(), "{got}");
    let text = got["content"][0]["text"].as_str().expect("the answer as text");

    table(&["What", "Bytes", "Target"]);
    for (what, bytes, target) in [
        (format!("`tools/list`, {tools} tools"), list.to_string().len(), TOOL_LIST_TARGET),
        ("The text of `get_doc` for an invoice".to_owned(), text.len(), INVOICE_TARGET),
    ] {
        let verdict = verdict(bytes < target);
        println!("| {what} | {} | {}: {verdict} |", whole(bytes as f64), whole(target as f64));
    }
}
