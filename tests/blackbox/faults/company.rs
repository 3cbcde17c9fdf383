//! The firm whose books the agents keep.

use serde_json::{Value, json};

use crate::support::TestSite;

pub(super) const BOOKKEEPER: &str = "bea@example.com";
pub(super) const INVOICE: &str = "Sales Invoice";
pub(super) const PAYMENT: &str = "Payment Entry";
pub(super) const CUSTOMER: &str = "Fjord Cafe";
pub(super) const ITEM: &str = "ROPE";
pub(super) const TAX_PERCENT: i64 = 25;

/// An invoice that all agents take instalments on, so that they compete for its lock.
pub(super) const SHARED_INVOICE: &str = "SHARED";
pub(super) const SHARED_NET_CENTS: i64 = 100_000_000;

/// Makes the site, on an empty database.
pub(crate) fn found(site: &TestSite, database: &str) {
    site.cli(&["init", "--url", &site.url, "--database-url", database]);
    site.cli(&["app", "install", "erp"]);
    let mut documents = vec![
        json!({"doctype": "Company", "company_name": "Tide Works", "default_currency": "EUR"}),
        json!({
            "doctype": "Sales Taxes and Charges Template", "title": "VAT", "is_default": 1,
            "taxes": [{"account_head": "Output Tax - TW", "rate": TAX_PERCENT}],
        }),
        json!({"doctype": "Item", "item_code": ITEM}),
        customer(CUSTOMER),
        json!({
            "doctype": INVOICE, "name": SHARED_INVOICE, "po_no": SHARED_INVOICE, "docstatus": 1,
            "customer": CUSTOMER,
            "items": [{"item_code": ITEM, "qty": 1, "rate": SHARED_NET_CENTS / 100}],
        }),
        json!({
            "doctype": "User", "email": BOOKKEEPER, "first_name": "Bea",
            "roles": [{"role": "Accounts Manager"}, {"role": "System Manager"}],
        }),
        json!({
            "doctype": "Synapse Settings", "enabled": 1, "enable_write_tools": 1,
            "allow_config_writes": 1, "calls_per_minute": 0,
        }),
        json!({
            "doctype": "Synapse Profile", "profile_name": "Books",
            "roles": [{"role": "Accounts Manager"}],
            "doctype_access": ([INVOICE, PAYMENT, "GL Entry", "Customer", "Custom Field"].map(grant)),
        }),
    ];
    // Rows for a change of type to be cut off among.
    documents.extend((1..=20).map(|number| customer(&format!("Kiosk {number}"))));
    site.load(documents);
}

fn customer(name: &str) -> Value {
    json!({"doctype": "Customer", "customer_name": name})
}

fn grant(doctype: &str) -> Value {
    json!({
        "document_type": doctype,
        "allow_read": 1, "allow_write": 1, "allow_submit": 1, "allow_cancel": 1, "allow_delete": 1,
    })
}
