//! The demo's books, carried to a new site by `export` and `import`.

use chrono::Utc;
use serde_json::Value;

use crate::support::TestSite;

const MASTERS: [&str; 12] = [
    "User",
    "Account",
    "Sales Taxes and Charges Template",
    "Purchase Taxes and Charges Template",
    "Item",
    "Territory",
    "Customer",
    "Project",
    "Quotation",
    "Sales Order",
    "Supplier",
    "Purchase Invoice",
];
/// Payments decide what is outstanding, and bank transactions what has cleared.
const VOUCHERS: [&str; 3] = ["Sales Invoice", "Payment Entry", "Bank Transaction"];

fn export(site: &TestSite, doctypes: &[&str]) -> Vec<Value> {
    serde_json::from_str(&site.cli(&[&["export"], doctypes].concat())).expect("an array")
}

fn vouchers(site: &TestSite, today: &str) -> Vec<Value> {
    let mut vouchers = export(site, &VOUCHERS);
    for voucher in &mut vouchers {
        voucher["modified"] = Value::Null;
        // It becomes overdue if midnight passes during the test.
        if voucher["due_date"] == today {
            voucher["status"] = Value::Null;
        }
    }
    vouchers
}

#[tokio::test]
async fn the_demos_invoices_import_back_from_every_format() {
    let (mut demo, today) = (TestSite::missing(), Utc::now().date_naive().to_string());
    demo.start("demo").await;
    let originals = vouchers(&demo, &today);
    assert!(originals.len() > 200, "{}", originals.len());
    let cancelled = demo.cli(&["export", VOUCHERS[0], "--filters", r#"{"docstatus": 2}"#]);
    assert!(cancelled.contains(r#""docstatus":2"#) && !cancelled.contains(r#""docstatus":1"#));

    let mut masters = export(&demo, &MASTERS);
    // A customer who has since been disabled could not be invoiced.
    for customer in masters.iter_mut().filter(|doc| doc["doctype"] == "Customer") {
        customer["disabled"] = 0.into();
    }
    // It comes before its accounts, and chooses the same defaults among them again.
    let mut company = export(&demo, &["Company"]).remove(0);
    let is_account = |value: &Value| value.as_str().is_some_and(|name| name.ends_with(" - LCR"));
    company.as_object_mut().expect("a document").retain(|_, value| !is_account(value));
    masters.insert(0, company);

    for format in ["json", "csv", "xlsx"] {
        let site = TestSite::fresh();
        site.cli(&["app", "install", "erp"]);
        site.load(masters.clone());
        for doctype in VOUCHERS {
            let file = site.path(&format!("{doctype}.{format}"));
            let file = file.to_str().expect("a UTF-8 path");
            demo.cli(&["export", doctype, "--output", file]);
            match format {
                "json" => site.cli(&["import", file]),
                _ => site.cli(&["import", file, "--doctype", doctype]),
            };
        }
        let copies = vouchers(&site, &today);
        for (copy, original) in copies.iter().zip(&originals) {
            assert_eq!(copy, original, "{format}");
        }
        assert_eq!(copies.len(), originals.len(), "{format}");
    }
}
