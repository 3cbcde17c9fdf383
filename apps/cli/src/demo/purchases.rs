//! What the business spends: the goods that it sells, wages and rent.

use std::collections::BTreeMap;

use chrono::{Datelike, Days, Months, NaiveDate};
use serde_json::{Value, json};
use synapse_core::Decimal;

use super::invoices::Sale;
use super::{COMPANY, VAT, Year, account, first_of_month, percent};

const IMPORTER: &str = "Three Capes Coffee Importers";
const WHOLESALER: &str = "Copperpot Catering Supply";
const DAYS_TO_PAY: u64 = 30;

/// Quantities by item and cost.
type Goods = BTreeMap<(&'static str, Decimal), u32>;

pub(super) fn documents(year: &mut Year, sales: &[Sale]) -> Vec<Value> {
    let supplier = |name: &str, address: &str| {
        json!({
            "doctype": "Supplier", "supplier_name": name, "primary_address": address,
            "credit_days": DAYS_TO_PAY,
        })
    };
    let mut documents = vec![
        supplier(IMPORTER, "Shed 9, North Quay\nHarbour District"),
        supplier(WHOLESALER, "41 Foundry Lane\nOld Town"),
    ];
    let first_month = first_of_month(year.ago(366));
    let opening = [("Bank", 24_000), ("Equipment", 31_000), ("Capital", -55_000)];
    let mut opening = journal_entry("Opening balances", first_month, &opening);
    opening["is_opening"] = "Yes".into();
    documents.push(opening);

    // Each month buys what it sells, so that the ledger's costs follow those on the invoices.
    let mut months = BTreeMap::<_, Goods>::new();
    for sale in sales.iter().filter(|sale| sale.stands()) {
        for (code, qty, cost) in sale.goods.iter().filter(|(code, ..)| !code.starts_with("SRV")) {
            let month = first_of_month(sale.date);
            let bill = match code.starts_with("COF") {
                true => (month, IMPORTER),
                false => (month - Months::new(month.month0() % 3), WHOLESALER),
            };
            let bill = (bill.0.max(first_month), bill.1);
            *months.entry(bill).or_default().entry((code, *cost)).or_default() += qty;
        }
    }
    for ((date, supplier), goods) in months {
        documents.extend(bill(year, supplier, date, &goods));
        if supplier == IMPORTER {
            let costs = [("Wages", 2900), ("Rent", 950), ("Bank", -3850)];
            documents.push(journal_entry("Wages and rent", date, &costs));
        }
    }
    documents.extend([
        order(
            IMPORTER,
            year.ago(9),
            1,
            "Approved",
            json!([{"item_code": "COF-HOUSE", "qty": 240}]),
        ),
        order(
            WHOLESALER,
            year.ago(1),
            0,
            "Pending Approval",
            json!([{"item_code": "EQP-GRINDER", "qty": 3}]),
        ),
    ]);
    documents
}

/// The supplier's invoice and, once that is due, its payment.
fn bill(year: &mut Year, supplier: &str, date: NaiveDate, goods: &Goods) -> Vec<Value> {
    let rows = goods.iter().map(|((code, cost), qty)| {
        let rate = cost.to_string();
        json!({"item_code": code, "qty": qty, "price_list_rate": rate})
    });
    let net: Decimal = goods.iter().map(|((_, cost), qty)| cost * Decimal::from(*qty)).sum();
    let name = year.name("ACC-PINV", date);
    let is_dearer =
        supplier == IMPORTER && year.is_dear(date) && !year.is_dear(date - Days::new(1));
    let mut documents = vec![json!({
        "doctype": "Purchase Invoice", "name": name, "docstatus": 1, "company": COMPANY,
        "supplier": supplier, "posting_date": date, "bill_no": date.format("R%y%m").to_string(),
        "items": Vec::from_iter(rows),
        "remarks": is_dearer.then_some("Green coffee is up by almost a quarter after a poor harvest."),
    })];
    let due_date = date + Days::new(DAYS_TO_PAY);
    if due_date < year.ago(10) {
        documents.push(json!({
            "doctype": "Payment Entry", "name": year.name("ACC-PAY", due_date), "docstatus": 1,
            "company": COMPANY, "payment_type": "Pay", "party_type": "Supplier", "party": supplier,
            "posting_date": due_date, "paid_amount": (net + percent(net, VAT)).to_string(),
            "references": [{"reference_doctype": "Purchase Invoice", "reference_name": name}],
        }));
    }
    documents
}

fn order(supplier: &str, date: NaiveDate, docstatus: u8, state: &str, items: Value) -> Value {
    json!({
        "doctype": "Purchase Order", "docstatus": docstatus, "workflow_state": state,
        "company": COMPANY, "supplier": supplier, "transaction_date": date,
        "schedule_date": date + Days::new(21), "items": items,
    })
}

/// A negative amount is a credit.
fn journal_entry(title: &str, date: NaiveDate, debits: &[(&str, i64)]) -> Value {
    let row = |&(name, amount): &(&str, i64)| {
        let (debit, credit) = (amount.max(0), (-amount).max(0));
        json!({"account": account(name), "debit": debit, "credit": credit})
    };
    json!({
        "doctype": "Journal Entry", "docstatus": 1, "company": COMPANY, "title": title,
        "posting_date": date, "accounts": Vec::from_iter(debits.iter().map(row)),
    })
}
