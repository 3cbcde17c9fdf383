//! What the clerk's calls take while something slow goes on, and what overload does.
//!
//! It has a site of its own, with a tenth of the invoices, since retention empties the log. That
//! log is what the earlier rows of the table have left.

use std::cell::{Cell, RefCell};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use reqwest::{StatusCode, redirect};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::Query;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::Client;
use crate::database::{self, Database};
use crate::dataset::{
    self, ADMIN, AUDITOR, CLERK, Dataset, INVOICE, INVOICE_TABLE, Invoice, PASSWORD,
};
use crate::fill::LOG_TABLE;
use crate::load;
use crate::options::Options;
use crate::process::Server;
use crate::report::{median, milliseconds, table, whole};
use crate::site::Site;
use crate::workload::{Tool, Workload};

const CONNECTIONS_FOR_EACH_TOOL: usize = 8;

pub(super) async fn measure(database: &Database, options: &Options) {
    let folder = tempfile::tempdir_in(options.folder()).expect("a folder for the site");
    let dataset = Dataset::generate((options.invoices / 10).max(400));
    let site = Site::init(folder.path(), database);
    site.import(dataset::setup());
    site.import(dataset.invoices.iter().map(Invoice::fixture));
    site.import([
        json!({"doctype": "Synapse Settings", "enable_sql_tool": 1}),
        json!({
            "doctype": "Synapse Profile", "profile_name": "SQL", "allow_sql": 1,
            "roles": [{"role": "System Manager"}],
        }),
    ]);
    let server = site.serve().await;
    let (length, analyst) = (options.run_length, site.client(ADMIN));
    let workload = Workload::new(&dataset, Invoice::is_visible_to_clerk);
    let clerk = Clerk { workload, client: site.client(CLERK), server: &server };

    let invoices = whole(dataset.invoices.len() as f64);
    println!(
        "{invoices} invoices. {CONNECTIONS_FOR_EACH_TOOL} connections call `get_doc`, and as many \
         `create_doc`. Times are p99 and the slowest, in ms.\n"
    );
    table(&["Meanwhile", "Calls a second", "`get_doc`", "`create_doc`", "Peak MB so far"]);
    clerk.works_beside("Nothing", sleep(length)).await;

    let side = (options.invoices / 30).min(dataset.invoices.len());
    let rows = format!("(SELECT idx FROM `{INVOICE_TABLE}` LIMIT {side})");
    let query = format!("SELECT SUM(a.idx + b.idx) AS total FROM {rows} a CROSS JOIN {rows} b");
    let select = async || drop(analyst.call("run_sql_query", json!({"query": query})).await);
    clerk.works_beside("4 slow SQL queries", load::run(4, length, select)).await;
    clerk.works_beside("8 people signing in, and 24 guessing", sign_in(&site, length)).await;

    let backup = folder.path().join("backup");
    let back_up = async || {
        run(&site, &["backup", backup.to_str().expect("a UTF-8 path")]).await;
        fs::remove_file(&backup).expect("a backup");
    };
    clerk.works_beside("`backup`", load::run(1, length, back_up)).await;
    clerk.works_beside("`audit verify`", run(&site, &["audit", "verify"])).await;
    // Their hashes no longer hold then, which only `--force` passes over.
    let retention = format!("`audit prune` of {} rows", whole(age_the_log(&site).await as f64));
    clerk.works_beside(&retention, run(&site, &["audit", "prune", "--force"])).await;

    let mut large = dataset.invoices[0].values();
    large["remarks"] = "x".repeat((options.invoices * 80).min(8_000_000)).into();
    let read = json!({"doctype": INVOICE, "name": dataset.invoices[0].name()});
    // 625 and 62 at the usual size.
    let many = (options.invoices / 160).clamp(10, 625);
    let floods = [
        Flood::of(&site, many, "get_doc", read),
        Flood::of(&site, many / 10, "create_doc", json!({"doctype": INVOICE, "values": large})),
    ];
    for flood in &floods {
        clerk.works_beside(&flood.title, flood.lasts(length)).await;
    }
    println!();
    table(&["Overload", "Served", "Refused", "Median ms to a refusal", "Slowest"]);
    floods.into_iter().for_each(Flood::report);
}

struct Clerk<'a> {
    workload: Workload<'a>,
    client: Client,
    server: &'a Server,
}

impl Clerk<'_> {
    /// Prints one row. No call of the clerk's may be refused.
    async fn works_beside(&self, title: &str, disturbance: impl Future) {
        let (started, is_over) = (Instant::now(), Cell::new(false));
        let connection = async |tool| {
            let mut times = Vec::new();
            while times.is_empty() || !is_over.get() {
                let sent = Instant::now();
                self.workload.call(&self.client, tool).await;
                times.push(sent.elapsed());
            }
            times
        };
        let calls = |tool| join_all((0..CONNECTIONS_FOR_EACH_TOOL).map(move |_| connection(tool)));
        let disturbing = async {
            disturbance.await;
            is_over.set(true);
        };
        let (reads, writes, ()) =
            tokio::join!(calls(Tool::GetDoc), calls(Tool::CreateDoc), disturbing);
        let (reads, writes) = (reads.concat(), writes.concat());
        let rate = whole((reads.len() + writes.len()) as f64 / started.elapsed().as_secs_f64());
        let [reads, writes] = [reads, writes].map(|mut times: Vec<Duration>| {
            times.sort();
            let at =
                |percent: usize| milliseconds(times[(times.len() * percent).div_ceil(100) - 1]);
            format!("{:.0}; {:.0}", at(99), at(100))
        });
        let peak = self.server.peak_memory().map(whole).unwrap_or_default();
        println!("| {title} | {rate} | {reads} | {writes} | {peak} |");
    }
}

async fn run(site: &Site, arguments: &[&str]) {
    let mut command = tokio::process::Command::from(site.command(arguments));
    let output = command.stdout(Stdio::null()).output().await.expect("the binary starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Counts its rows.
async fn age_the_log(site: &Site) -> u64 {
    let db = database::connect(&site.database_url(), 1).await.expect("the site's database");
    let long_ago = (Utc::now() - TimeDelta::days(365)).naive_utc();
    let aged = db.execute(Query::update().table(LOG_TABLE).value("creation", long_ago)).await;
    aged.expect("the log").rows_affected()
}

fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().tls_certs_only([]).no_proxy().cookie_store(true);
    builder.redirect(redirect::Policy::none()).build().expect("an HTTP client")
}

/// A right password costs a hash every time. Wrong ones are soon turned away without one.
async fn sign_in(site: &Site, length: Duration) {
    let (http, url) = (http(), format!("{}/login", site.url()));
    let form = http.get(&url).send().await.expect("a form").text().await.expect("a form");
    let (_, rest) = form.split_once(r#"name="csrf_token" value=""#).expect("a login form");
    let (token, _) = rest.split_once('"').expect("a token");
    let submit = async |user: &str, statuses: &[u16]| {
        let form = [("csrf_token", token), ("usr", user), ("pwd", PASSWORD)];
        let response = http.post(&url).form(&form).send().await.expect("an answer");
        assert!(statuses.contains(&response.status().as_u16()), "{response:?}");
        response.bytes().await.expect("a page");
    };
    tokio::join!(
        load::run(8, length, || submit(AUDITOR, &[303])),
        load::run(24, length, || submit("nobody@example.com", &[400, 429])),
    );
}

/// One user who sends far more than their share, and hardly waits after a refusal.
struct Flood {
    title: String,
    connections: usize,
    request: reqwest::RequestBuilder,
    served: Cell<usize>,
    refusals: RefCell<Vec<Duration>>,
}

impl Flood {
    fn of(site: &Site, connections: usize, tool: &str, arguments: Value) -> Self {
        let params = json!({"name": tool, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let size = match call.to_string().len() {
            ..100_000 => String::new(),
            bytes => format!(" of {:.1} MB", bytes as f64 / 1e6),
        };
        let request = http().post(format!("{}/mcp", site.url())).bearer_auth(site.token(AUDITOR));
        Self {
            title: format!("{connections} connections with `{tool}`{size}"),
            connections,
            request: request.json(&call),
            served: Cell::default(),
            refusals: RefCell::default(),
        }
    }

    async fn lasts(&self, length: Duration) {
        load::run(self.connections, length, async || {
            let (sent, request) = (Instant::now(), self.request.try_clone().expect("a request"));
            let response = request.send().await.expect("an answer");
            if response.status() == StatusCode::SERVICE_UNAVAILABLE {
                assert!(response.headers().contains_key("Retry-After"));
                self.refusals.borrow_mut().push(sent.elapsed());
                response.bytes().await.expect("a refusal");
                return sleep(Duration::from_millis(250)).await;
            }
            let answer: Value = response.json().await.expect("JSON");
            assert_eq!(answer["result"]["isError"], false, "{answer}");
            self.served.update(|count| count + 1);
        })
        .await;
    }

    fn report(self) {
        let refusals = self.refusals.into_inner();
        let [served, refused] = [self.served.get(), refusals.len()].map(|it| whole(it as f64));
        let times = refusals.iter().max().map_or(" |".into(), |slowest| {
            let [median, slowest] = [median(refusals.clone()), *slowest].map(milliseconds);
            format!("{median:.0} | {slowest:.0}")
        });
        println!("| {} | {served} | {refused} | {times} |", self.title);
    }
}
