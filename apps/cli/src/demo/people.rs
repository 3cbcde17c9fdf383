//! The two users, and the doors that are open to their agents.

use serde_json::{Value, json};

use super::customers::NORTH;

pub(super) const ACCOUNTANT: &str = "accountant@example.com";
pub(super) const SELLER: &str = "sales@example.com";

/// Each user's email, and what they may do.
pub(crate) const USERS: [(&str, &str); 2] = [
    (ACCOUNTANT, "all of the books, reports and SQL; approves what waits in the desk"),
    (SELLER, "sales in the North; the agent sees no costs, and an invoice over 5,000 waits"),
];

const SELLING: [&str; 3] = ["Quotation", "Sales Order", "Sales Invoice"];
const LOOKED_UP: [&str; 6] = [
    "Company",
    "Account",
    "Territory",
    "Price List",
    "Item Price",
    "Sales Taxes and Charges Template",
];

pub(super) fn documents() -> Vec<Value> {
    vec![
        user(ACCOUNTANT, "Imke", "Okafor", "Accounts Manager"),
        user(SELLER, "Tomas", "Lindqvist", "Sales User"),
        json!({
            "doctype": "User Permission", "user": SELLER, "allow": "Territory", "for_value": NORTH,
        }),
        accounting(),
        sales(),
        json!({
            "doctype": "Synapse Settings", "enabled": 1, "enable_write_tools": 1,
            "enable_sql_tool": 1, "enable_script_tool": 1, "enable_custom_tools": 1,
        }),
        json!({
            "doctype": "OAuth Settings",
            "show_auth_server_metadata": 1,
            "show_protected_resource_metadata": 1,
            "enable_dynamic_client_registration": 1,
        }),
    ]
}

fn user(email: &str, first_name: &str, last_name: &str, role: &str) -> Value {
    json!({
        "doctype": "User", "email": email, "first_name": first_name, "last_name": last_name,
        "roles": [{"role": role}],
    })
}

/// The accountant may change the chart of accounts, close a year and delete. Their agent may not.
fn accounting() -> Value {
    let vouchers = ["Purchase Order", "Purchase Invoice", "Payment Entry"];
    let grants: [(&str, &[&str]); 7] = [
        ("read write submit cancel operate", &SELLING),
        ("read write submit cancel operate", &vouchers),
        ("read write submit cancel", &["Journal Entry"]),
        ("read write operate", &["Bank Transaction"]),
        ("read write", &["Customer", "Supplier", "Item", "Project", "Task"]),
        ("read", &["GL Entry", "Period Closing Voucher", "Purchase Taxes and Charges Template"]),
        ("read", &LOOKED_UP),
    ];
    let mut profile = profile("Accounting", "Accounts Manager", &grants);
    profile["allow_scripts"] = 1.into();
    profile
}

fn sales() -> Value {
    let grants: [(&str, &[&str]); 4] = [
        ("read write submit operate", &["Quotation", "Sales Order"]),
        ("read write", &["Sales Invoice", "Customer"]),
        ("read", &["Item", "Project", "Task"]),
        ("read", &LOOKED_UP),
    ];
    let hide = |doctype, fields| {
        json!({
            "document_type": doctype, "rule": "Hide Fields", "fields": fields,
        })
    };
    let mut guardrails = vec![
        hide("Item", "valuation_rate"),
        json!({
            "document_type": "Sales Invoice", "rule": "Require Approval", "action": "write",
            "filters": {"grand_total": [">", 5000]}, "approver_role": "Accounts Manager",
        }),
    ];
    guardrails
        .extend(SELLING.map(|doctype| hide(doctype, "items.valuation_rate\nitems.cost_amount")));
    let mut profile = profile("Sales", "Sales User", &grants);
    profile["guardrails"] = guardrails.into();
    profile
}

/// Each grant is some actions, and the DocTypes that they are allowed on.
fn profile(name: &str, role: &str, grants: &[(&str, &[&str])]) -> Value {
    let row = |doctype: &str, actions: &str| {
        let mut row = json!({"document_type": doctype});
        for action in ["read", "write", "submit", "cancel", "delete", "operate"] {
            row[format!("allow_{action}")] = actions.contains(action).into();
        }
        row
    };
    let rows =
        grants.iter().flat_map(|(actions, on)| on.iter().map(|doctype| row(doctype, actions)));
    json!({
        "doctype": "Synapse Profile", "profile_name": name, "enabled": 1, "allow_scoped_sql": 1,
        "roles": [{"role": role}],
        "doctype_access": Vec::from_iter(rows),
        "custom_tools": [{"tool": "open_tasks_for"}],
    })
}
