//! A model reads every byte of a result.

use serde_json::{Value, json};

use crate::support::TestSite;
use crate::support::world::MANAGER;

/// The benchmark's invoice: 15 fields, and 5 rows of 6.
#[tokio::test]
async fn an_invoice_reads_in_under_2500_bytes() {
    let site = TestSite::open().await;
    site.load(json!({"doctype": "Role", "role_name": "Bench User"}));
    site.load(serde_json::from_str::<Value>(include_str!("../../bench/doctypes.json")).unwrap());
    let row = json!({
        "item_code": "ITEM-0042", "description": "Spare part 42", "qty": 12, "rate": 104.25, "amount": 1251,
    });
    let roles = json!([{"role": "Bench User"}]);
    site.load(json!([
        {"doctype": "User", "email": MANAGER, "roles": roles},
        {"doctype": "Synapse Profile", "profile_name": "Bench", "full_access": 1, "roles": roles},
        {"doctype": "Bench Territory", "name": "Area 07"},
        {"doctype": "Bench Customer", "name": "Customer 0107"},
        {"doctype": "Bench Item", "name": "ITEM-0042"},
        {
            "doctype": "Bench Invoice", "name": "INV-0000001", "customer": "Customer 0107",
            "territory": "Area 07", "posting_date": "2031-02-03", "due_date": "2031-03-05",
            "po_no": "PO-204816", "contact_email": "buyer107@example.com", "items": vec![row; 5],
            "total_qty": 60, "net_total": 6255, "tax_total": 1188.45, "grand_total": 7443.45,
            "outstanding_amount": 7443.45, "remarks": "Deliver to the side entrance.",
        },
    ]));
    let invoice = json!({"doctype": "Bench Invoice", "name": "INV-0000001"});
    let read = site.agent(MANAGER).ok("get_doc", invoice).await;
    let text = read.to_string();
    assert!(read["doc"]["items"][4]["amount"] == 1251 && text.len() < 2500, "{text}");
}
