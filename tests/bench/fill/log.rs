//! A month of calls, written straight into the log, since making them would take most of the run.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sea_orm::sea_query::{Expr, InsertStatement, Query};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};
use serde_json::json;

use super::bulk::{Table, time};
use crate::dataset::{INVOICE, invoice_name};

pub(crate) const LOG_TABLE: &str = "tabSynapse Log";

const USERS: usize = 50;
const TOOLS: [&str; 6] = ["get_doc", "get_doc", "get_list", "get_list", "get_count", "update_doc"];

/// The calls that are made up. The rest are copies, at later times and of other invoices.
const BURST: usize = 1000;

pub(crate) fn user(number: usize) -> String {
    format!("agent{number:02}@example.com")
}

pub(super) async fn fill(
    db: &DatabaseConnection,
    invoices: usize,
    rows: usize,
) -> Result<(), DbErr> {
    let mut random = StdRng::seed_from_u64(2);
    let (bursts, month) = (rows.div_ceil(BURST) as i32, TimeDelta::days(29));
    let start = (Utc::now() - month).trunc_subsecs(0);
    let log = Table::open(db, LOG_TABLE).await?;
    db.execute(&first_burst(start, &mut random)).await?;
    let originals = format!("name BETWEEN '{0}' AND '{0}~'", name_prefix(start));
    for burst in 1..bursts {
        let second = start + month / bursts * burst;
        let name = format!("'{}' || substr(name, 15)", name_prefix(second));
        let time = time(db, second, "substr(name, 15)");
        let thousand = random.random_range(0..invoices.div_ceil(BURST));
        let invoice = format!("'INV-{thousand:04}' || substr(name, 18)");
        let changes: [(&str, &str); _] = [
            ("name", &name),
            ("name:key", &name),
            ("creation", &time),
            ("modified", &time),
            ("reference_name", &invoice),
        ];
        log.copy(&changes, &originals).await?;
    }
    log.close().await?;
    // The server counts the log again from its start, as it would have done along the way.
    for counts in ["synapse_log_count", "synapse_log_mark"] {
        db.execute(Query::delete().from_table(counts)).await?;
    }
    Ok(())
}

/// As the server's own names begin, so that its new rows come after these.
fn name_prefix(time: DateTime<Utc>) -> String {
    format!("{:014x}", time.timestamp_micros())
}

fn first_burst(start: DateTime<Utc>, random: &mut StdRng) -> InsertStatement {
    let mut insert = Query::insert();
    insert.into_table(LOG_TABLE);
    for number in 0..BURST {
        let time = (start + TimeDelta::microseconds(number as i64)).naive_utc();
        let (name, invoice) = (format!("{}{number:06}", name_prefix(start)), invoice_name(number));
        let tool = TOOLS[random.random_range(0..TOOLS.len())];
        let is_refused = random.random_ratio(1, 25);
        let row: [(&str, Expr); _] = [
            ("name", name.clone().into()),
            ("name:key", name.into()),
            ("creation", time.into()),
            ("modified", time.into()),
            ("user", user(random.random_range(0..USERS)).into()),
            ("tool", tool.into()),
            ("kind", if tool == "update_doc" { "Write" } else { "Read" }.into()),
            ("status", if is_refused { "Rejected" } else { "Success" }.into()),
            ("code", is_refused.then_some("not_permitted").into()),
            ("client", "Bench".into()),
            // Any place in the chain, or the server would link them all while it is measured.
            ("chain_position", (-1_i64).into()),
            ("reference_doctype", INVOICE.into()),
            ("payload", json!({"doctype": INVOICE, "name": invoice}).to_string().into()),
            ("reference_name", invoice.into()),
        ];
        let (columns, values): (Vec<_>, Vec<_>) = row.into_iter().unzip();
        insert.columns(columns).values_panic(values);
    }
    insert
}
