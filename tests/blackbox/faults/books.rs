//! What the database holds, read with plain SQL so that the server has no say in it.

use std::collections::BTreeMap;

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement};
use serde_json::{Value, json};

use super::company::SHARED_INVOICE;
use super::journal::State;

pub(super) struct Books {
    pub states: BTreeMap<String, State>,
    /// Documents that are missing, although they have child rows or ledger entries.
    pub lost_parents: Vec<String>,
    /// The debits less the credits of the whole ledger.
    pub imbalance: i64,
    pub paid_on_shared_invoice: i64,
    pub log: Vec<LogRow>,
}

pub(super) struct LogRow {
    pub call_id: String,
    pub tool: String,
    pub is_success: bool,
    /// The stated reason, unless the call was only a replay.
    pub mark: Option<String>,
    pub parent_call: String,
    pub is_linked: bool,
}

/// Values by the name of the document that they belong to.
type ByParent<T> = BTreeMap<String, T>;

impl Books {
    pub(super) async fn read(db: &DatabaseTransaction) -> Self {
        let mut items = amounts(db, "Sales Invoice Item", "amount").await;
        let mut taxes = amounts(db, "Sales Taxes and Charges", "tax_amount").await;
        taxes.retain(|parent, _| !parent.starts_with("VAT"));
        let mut shares = ByParent::<Vec<(String, i64)>>::new();
        let columns = ["parent", "reference_name", "allocated_amount"];
        for [parent, invoice, share] in rows(db, "Payment Entry Reference", columns).await {
            shares.entry(parent).or_default().push((invoice, cents(&share)));
        }
        let mut ledger = ledger(db).await;
        let sides = ledger.values().flat_map(BTreeMap::values);
        let imbalance = sides.map(|[debit, credit]| debit - credit).sum();

        let mut states = custom_fields(db).await;
        let columns =
            ["name", "po_no", "docstatus", "remarks", "grand_total", "outstanding_amount"];
        for [name, subject, docstatus, remarks, total, outstanding] in
            rows(db, "Sales Invoice", columns).await
        {
            states.entry(subject).or_default().push(json!({
                "docstatus": docstatus.parse::<i64>().ok(), "remarks": remarks,
                "items": items.remove(&name), "taxes": taxes.remove(&name),
                "total": cents(&total), "outstanding": cents(&outstanding),
                "ledger": ledger.remove(&name).unwrap_or_default(),
            }));
        }
        let mut paid_on_shared_invoice = 0;
        let columns = ["name", "reference_no", "docstatus", "paid_amount"];
        for [name, subject, docstatus, total] in rows(db, "Payment Entry", columns).await {
            let shares = shares.remove(&name).unwrap_or_default();
            let standing = shares.iter().filter(|it| it.0 == SHARED_INVOICE && docstatus == "1");
            paid_on_shared_invoice += standing.map(|(_, cents)| cents).sum::<i64>();
            states.entry(subject).or_default().push(json!({
                "docstatus": docstatus.parse::<i64>().ok(), "total": cents(&total),
                "shares": shares, "ledger": ledger.remove(&name).unwrap_or_default(),
            }));
        }

        let left = items.keys().chain(taxes.keys()).chain(shares.keys()).chain(ledger.keys());
        let lost_parents = left.cloned().collect();
        Self { states, lost_parents, imbalance, paid_on_shared_invoice, log: log(db).await }
    }
}

async fn amounts(db: &DatabaseTransaction, doctype: &str, column: &str) -> ByParent<Vec<i64>> {
    let mut amounts = ByParent::<Vec<_>>::new();
    for [parent, amount] in rows(db, doctype, ["parent", column]).await {
        amounts.entry(parent).or_default().push(cents(&amount));
    }
    amounts
}

/// Each voucher's debits and credits, by account.
async fn ledger(db: &DatabaseTransaction) -> ByParent<BTreeMap<String, [i64; 2]>> {
    let mut ledger = ByParent::<BTreeMap<_, [i64; 2]>>::new();
    let columns = ["voucher_no", "account", "debit", "credit"];
    for [voucher, account, debit, credit] in rows(db, "GL Entry", columns).await {
        let sums = ledger.entry(voucher).or_default().entry(account).or_default();
        *sums = [sums[0] + cents(&debit), sums[1] + cents(&credit)];
    }
    ledger
}

/// Each definition, with the type that its column really has and the distinct values in it.
async fn custom_fields(db: &DatabaseTransaction) -> BTreeMap<String, State> {
    let mut states = BTreeMap::new();
    let columns = ["name", "dt", "fieldname", "fieldtype", "label"];
    for [name, doctype, field, kind, label] in rows(db, "Custom Field", columns).await {
        let sql = format!(r#"SELECT DISTINCT {field} FROM "tab{doctype}""#);
        let (mut column, mut values) = ("Data", Vec::<Value>::new());
        for row in db.query_all_raw(statement(db, &sql)).await.expect(&sql) {
            values.push(row.try_get_by_index::<Option<String>>(0).map_or_else(
                |_| {
                    column = "Int";
                    row.try_get_by_index::<i64>(0).ok().map(|number| number.to_string()).into()
                },
                Value::from,
            ));
        }
        let state = json!({"fieldtype": kind, "label": label, "column": column, "values": values});
        states.insert(name, vec![state]);
    }
    states
}

async fn log(db: &DatabaseTransaction) -> Vec<LogRow> {
    let columns =
        ["name", "tool", "status", "stated_reason", "replay_of", "parent_call", "chain_position"];
    let row =
        |[call_id, tool, status, mark, replay_of, parent_call, position]: [String; 7]| LogRow {
            call_id,
            tool,
            is_success: status == "Success",
            mark: replay_of.is_empty().then_some(mark),
            parent_call,
            is_linked: !position.is_empty(),
        };
    rows(db, "Synapse Log", columns).await.into_iter().map(row).collect()
}

/// Every row of a DocType's table as text, in which NULL is empty.
async fn rows<const N: usize>(
    db: &DatabaseTransaction,
    doctype: &str,
    columns: [&str; N],
) -> Vec<[String; N]> {
    let text = if db.get_database_backend() == DbBackend::MySql { "CHAR" } else { "TEXT" };
    let columns = columns.map(|column| format!("COALESCE(CAST({column} AS {text}), '')"));
    let sql = format!(r#"SELECT {} FROM "tab{doctype}" ORDER BY idx, name"#, columns.join(", "));
    let rows = db.query_all_raw(statement(db, &sql)).await.expect(&sql);
    rows.iter().map(|row| std::array::from_fn(|at| row.try_get_by_index(at).expect(&sql))).collect()
}

/// `sql` quotes names in the standard way.
pub(super) fn statement(db: &DatabaseTransaction, sql: &str) -> Statement {
    let backend = db.get_database_backend();
    let quote = if backend == DbBackend::MySql { "`" } else { "\"" };
    Statement::from_string(backend, sql.replace('"', quote))
}

fn cents(amount: &str) -> i64 {
    (amount.parse::<f64>().expect("an amount") * 100.0).round() as i64
}
