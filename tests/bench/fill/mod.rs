//! A site with its invoices and its log, which is made once and then used by every part.

mod bulk;
mod invoices;
mod log;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use sea_orm::DatabaseConnection;

pub(crate) use self::log::{LOG_TABLE, user};
use crate::database::{Database, column};
use crate::dataset::{self, ADMIN, DISTINCT, Dataset, INVOICE_TABLE, Invoice};
use crate::options::Options;
use crate::report::{progress, whole};
use crate::site::Site;
use crate::visitor::{ACTIVITY, Visitor};

const TIME_TO_LINK: Duration = Duration::from_secs(120);

pub(crate) struct Filled {
    pub site: Site,
    pub dataset: Dataset,
    /// Goes past the binary, and takes names in double quotes on every database.
    pub db: DatabaseConnection,
    log_rows: usize,
}

impl Filled {
    /// With `times` the data that the options ask for, and no invoice that an earlier part created.
    pub(crate) async fn open(database: &Database, options: &Options, times: usize) -> Self {
        let (invoices, log_rows) = (options.invoices * times, options.log_rows * times);
        let name = format!("{}-{invoices}-{log_rows}", database.name.to_lowercase());
        let (folder, dataset) = (options.folder().join(name), Dataset::generate(invoices));
        let is_whole = folder.join("whole");
        if !is_whole.exists() {
            make(&folder, database, &dataset, log_rows).await;
            fs::write(is_whole, "").expect("room for a file");
        }
        let site = Site::at(&folder);
        let db = bulk::connect(&site.database_url()).await.expect("the site's database");
        invoices::end_at(&db, invoices).await.expect("removing new invoices");
        Self { site, dataset, db, log_rows }
    }

    pub(crate) fn size(&self) -> String {
        let [invoices, log_rows] = [self.dataset.invoices.len(), self.log_rows];
        format!("{} invoices and {} log rows", whole(invoices as f64), whole(log_rows as f64))
    }

    /// The last name in a log, and among the invoices. Those of new rows sort after them.
    pub(crate) async fn last_rows(&self, log_table: &str) -> (String, String) {
        let last = async |table: &str| {
            let sql = format!(r#"SELECT name FROM "{table}" ORDER BY name DESC LIMIT 1"#);
            column::<String>(&self.db, 0, &sql).await.expect("a name").concat()
        };
        (last(log_table).await, last(INVOICE_TABLE).await)
    }

    pub(crate) async fn rows_after(
        &self,
        log_table: &str,
        last: &(String, String),
    ) -> (usize, usize) {
        let count = async |table: &str, last: &str| {
            let sql = format!(r#"SELECT count(*) FROM "{table}" WHERE name > '{last}'"#);
            column::<i64>(&self.db, 0, &sql).await.expect("a count")[0] as usize
        };
        (count(log_table, &last.0).await, count(INVOICE_TABLE, &last.1).await)
    }

    /// Until a running server has linked every row of the log.
    pub(crate) async fn wait_for_the_chain(&self) {
        let sql = format!(r#"SELECT name FROM "{LOG_TABLE}" WHERE chain_position IS NULL LIMIT 1"#);
        let deadline = Instant::now() + TIME_TO_LINK;
        while !column::<String>(&self.db, 0, &sql).await.expect("the log").is_empty() {
            assert!(Instant::now() < deadline, "the log was not linked");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

async fn make(folder: &Path, database: &Database, dataset: &Dataset, log_rows: usize) {
    if folder.exists() {
        fs::remove_dir_all(folder).expect("removing an unfinished site");
    }
    let (started, count) = (Instant::now(), dataset.invoices.len());
    let site = Site::init(folder, database);
    site.import(dataset::setup());
    site.import(dataset.invoices.iter().take(DISTINCT).map(Invoice::fixture));
    let db = bulk::begin(&site.database_url()).await.expect("the site's database");
    invoices::multiply(&db, count).await.expect("room for the invoices");
    progress(&format!("made {count} invoices"), started);

    let started = Instant::now();
    log::fill(&db, count, log_rows).await.expect("room for the log");
    bulk::finish(db).await.expect("the site's database");
    // A server counts its calls as it goes. This has it count those that it never saw.
    let _server = site.serve().await;
    Visitor::sign_in(&site, ADMIN).await.open(&format!("{ACTIVITY}?period=30d")).await;
    progress(&format!("made {log_rows} log rows"), started);
}
