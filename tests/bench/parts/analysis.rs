//! How long a grouped sum and a search take, one call at a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use sea_orm::sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};
use sea_orm::{ConnectionTrait, DatabaseConnection};
use serde_json::json;

use crate::client::Client;
use crate::database::Database;
use crate::dataset::{AUDITOR, CLERK, INVOICE, INVOICE_TABLE, Invoice, areas_of_the_clerk};
use crate::fill::Filled;
use crate::options::Options;
use crate::report::{median, milliseconds, table, verdict};

const MOST_TIMES_THE_DATABASE: f64 = 2.0;
const SEARCH_TARGET: Duration = Duration::from_millis(20);
const TOP: usize = 20;

/// What each sum is called, and who asks for it.
pub(super) const SUMS: [(&str, &str); 2] =
    [("Of all", AUDITOR), ("Under a User Permission", CLERK)];

pub(super) async fn measure(database: &Database, options: &Options) {
    let filled = Filled::open(database, options, 1).await;
    let _server = filled.site.serve().await;
    println!("{}. Each time is the median of {} calls.\n", filled.size(), options.requests);
    sums(&filled, options.requests).await;
    println!();
    searches(&filled, options.requests).await;
}

async fn sums(filled: &Filled, requests: usize) {
    let target = format!("At most {MOST_TIMES_THE_DATABASE}");
    table(&["Sum by customer", "`aggregate` ms", "Plain SQL ms", "Ratio", &target]);
    for (label, user) in SUMS {
        let (sum, mut tool, mut own) = (Sum::new(filled, user), Vec::new(), Vec::new());
        for _ in 0..requests {
            tool.push(sum.through_the_tool().await);
            own.push(sum.directly(&filled.db).await);
        }
        let [tool, own] = [tool, own].map(median).map(milliseconds);
        let verdict = verdict(tool <= own * MOST_TIMES_THE_DATABASE);
        println!("| {label} | {tool:.1} | {own:.1} | {:.2} | {verdict} |", tool / own);
    }
}

async fn searches(filled: &Filled, requests: usize) {
    let clerk = filled.site.client(CLERK);
    let visible =
        Vec::from_iter(filled.dataset.invoices.iter().filter(|it| it.is_visible_to_clerk()));
    let target = format!("Under {} ms", SEARCH_TARGET.as_millis());
    table(&["`search_docs`, under a User Permission", "ms", &target]);
    let one = visible[visible.len() / 2];
    // What is searched for, and a key and value that the best hit must have.
    for (label, text, key, best) in [
        ("A rare word", one.name().replace("INV-", ""), "name", one.name()),
        ("A rare word beside a common one", one.po_no(), "name", one.name()),
        ("A customer's name", one.customer(), "title", one.customer()),
        ("A prefix that every invoice has", "in".to_owned(), "doctype", INVOICE.to_owned()),
    ] {
        let mut times = Vec::new();
        for _ in 0..requests {
            let started = Instant::now();
            let answer = clerk.call("search_docs", json!({"text": text})).await;
            times.push(started.elapsed());
            assert_eq!(answer["rows"][0][key], best, "{text}: {answer}");
        }
        let time = median(times);
        println!("| {label} | {:.1} | {} |", milliseconds(time), verdict(time < SEARCH_TARGET));
    }
}

/// The customers with the highest totals, among the invoices that one user may see.
pub(super) struct Sum {
    client: Client,
    sql: SelectStatement,
    wanted: Vec<(String, f64)>,
}

impl Sum {
    pub(super) fn new(filled: &Filled, user: &str) -> Self {
        let is_confined = user == CLERK;
        let invoices = filled.dataset.invoices.iter();
        let in_region = is_confined.then(|| Expr::col("territory").is_in(areas_of_the_clerk()));
        Self {
            client: filled.site.client(user),
            sql: top_customers_in_sql(in_region),
            wanted: top_customers(invoices.filter(|it| !is_confined || it.is_visible_to_clerk())),
        }
    }

    pub(super) async fn through_the_tool(&self) -> Duration {
        let arguments = json!({
            "doctype": INVOICE, "metrics": ["sum:grand_total"], "group_by": ["customer"],
            "order_by": "sum_grand_total desc", "limit": TOP,
        });
        let started = Instant::now();
        let answer = self.client.call("aggregate", arguments).await;
        let time = started.elapsed();
        let rows = answer["rows"].as_array().into_iter().flatten();
        let rows = rows.map(|row| (row["customer"].as_str(), row["sum_grand_total"].as_f64()));
        let wanted = self.wanted.iter().map(|(name, sum)| (Some(name.as_str()), Some(*sum)));
        assert!(rows.eq(wanted), "{answer}");
        time
    }

    async fn directly(&self, db: &DatabaseConnection) -> Duration {
        let started = Instant::now();
        let rows = db.query_all(&self.sql).await.expect("the database's own sums");
        let time = started.elapsed();
        assert_eq!(rows[0].try_get_by_index::<String>(0).expect("a customer"), self.wanted[0].0);
        time
    }
}

fn top_customers<'a>(invoices: impl Iterator<Item = &'a Invoice>) -> Vec<(String, f64)> {
    let mut cents = BTreeMap::<_, u64>::new();
    for invoice in invoices {
        *cents.entry(invoice.customer()).or_default() += u64::from(invoice.grand_cents());
    }
    let mut cents = Vec::from_iter(cents);
    cents.sort_by_key(|(_, cents)| Reverse(*cents));
    cents.into_iter().take(TOP).map(|(name, cents)| (name, cents as f64 / 100.0)).collect()
}

/// The same question, as someone with the database would ask it.
fn top_customers_in_sql(condition: Option<Expr>) -> SelectStatement {
    Query::select()
        .column("customer")
        .expr_as(Expr::col("grand_total").sum(), "total")
        .from(INVOICE_TABLE)
        .and_where(Expr::col("docstatus").ne(2))
        .and_where_option(condition)
        .group_by_col("customer")
        .order_by("total", Order::Desc)
        .limit(TOP as u64)
        .take()
}
