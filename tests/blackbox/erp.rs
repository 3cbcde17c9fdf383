//! The sample company, as the agents of its two users meet it.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Agent, TestSite};

const INVOICE: &str = "Sales Invoice";
const PAYMENT: &str = "Payment Entry";
const CUSTOMER: &str = "Two Stiles Bakery";
const COMPANY: &str = "Larkspur Coffee Roasters";

/// One test, because every start of the demo imports a year of invoices.
#[tokio::test]
async fn the_demo_keeps_books_over_mcp() {
    let mut site = TestSite::missing();
    site.start("demo").await;
    let accountant = site.agent("accountant@example.com");
    let seller = site.agent("sales@example.com");

    let readiness = site.cli(&["check"]);
    for profile in ["Accounting", "Sales"] {
        assert!(readiness.contains(&format!("The profile {profile} is in order.")), "{readiness}");
    }
    the_year_ties_to_the_ledger(&accountant).await;
    margins_fell_last_quarter(&accountant).await;
    the_seller_sees_one_territory(&seller, &accountant).await;
    let name = the_seller_drafts_an_invoice(&seller).await;
    the_accountant_books_and_cancels(&accountant, &name).await;

    let writes: Vec<_> = (site.log().iter())
        .filter(|row| row["reference_name"] == name && row["kind"] != "Read")
        .map(|row| json!([row["tool"], row["status"]]))
        .collect();
    let expected = json!([
        ["create_doc", "Success"],
        ["add_child", "Success"],
        ["submit_doc", "Rejected"],
        ["submit_doc", "Success"],
        ["run_operation", "Success"],
        ["cancel_doc", "Success"],
    ]);
    assert_eq!(Value::from(writes), expected);

    the_sellers_agent_sees_no_costs_and_a_large_invoice_waits(&seller).await;
    some_lines_of_a_long_quotation_are_raised(&seller).await;
    payments_that_are_sent_again_are_booked_once(&accountant).await;
    a_wrongly_taxed_invoice_is_put_right_in_one_batch(&accountant).await;
    an_invoice_of_five_rows_reads_in_under_3500_bytes(&accountant).await;
    the_year_ties_to_the_ledger(&accountant).await;
}

/// With every field, costs and empty ones included. A model reads each byte.
async fn an_invoice_of_five_rows_reads_in_under_3500_bytes(accountant: &Agent) {
    let items = ["COF-COL", "COF-HOUSE", "COF-NIGHT", "SUP-COCOA", "EQP-SCALE"];
    let items = items.map(|code| json!({"item_code": code, "qty": 7}));
    let values = json!({"customer": CUSTOMER, "items": items});
    let made = accountant.ok("create_doc", json!({"doctype": INVOICE, "values": values})).await;
    let read = accountant.ok("get_doc", json!({"doctype": INVOICE, "name": made["name"]})).await;
    let text = read.to_string();
    assert!(text.len() < 3500, "{} bytes: {text}", text.len());
}

async fn the_year_ties_to_the_ledger(accountant: &Agent) {
    let submitted = count(accountant, json!({"docstatus": 1})).await;
    assert!(submitted > 100, "{submitted}");
    assert!(count(accountant, json!({"docstatus": 0})).await > 0);
    assert!(count(accountant, json!({"docstatus": 2})).await > 0);

    let standing = json!({"docstatus": 1});
    let [billed, unpaid] =
        cents(accountant, INVOICE, standing, ["grand_total", "outstanding_amount"]).await;
    let receipts = json!({"docstatus": 1, "party_type": "Customer"});
    let [paid, ahead] =
        cents(accountant, PAYMENT, receipts, ["paid_amount", "unallocated_amount"]).await;
    let [debit, credit] = ledger(accountant, json!({"account": "Debtors - LCR"})).await;
    assert_eq!([billed - paid, unpaid - ahead], [debit - credit; 2]);

    let by_customer = json!({"report": "Accounts Receivable", "filters": {"group_by": "Customer"}});
    let ageing = accountant.ok("run_report", by_customer).await;
    let rows = ageing["rows"].as_array().expect("rows");
    let sum = |column| rows.iter().map(|row| in_cents(&row[column])).sum::<i64>();
    let ranges = ["not_due", "days_1_30", "days_31_60", "days_61_90", "days_over_90"].map(sum);
    assert_eq!([sum("outstanding"), ranges.iter().sum()], [debit - credit; 2]);
    assert!(ranges[0] > 0 && ranges[4] > 0, "{ranges:?}");
    let [debit, credit] = ledger(accountant, json!({})).await;
    assert_eq!(debit, credit);
}

async fn margins_fell_last_quarter(accountant: &Agent) {
    let by_quarter = json!({
        "doctype": INVOICE, "period": {"field": "posting_date", "by": "quarter"},
        "metrics": ["sum:items.net_amount", "sum:items.cost_amount"],
    });
    let quarters = accountant.ok("aggregate", by_quarter).await;
    let cost_in_percent = |quarter: &Value| {
        100 * in_cents(&quarter["sum_items.cost_amount"])
            / in_cents(&quarter["sum_items.net_amount"])
    };
    let costs: Vec<_> =
        quarters["rows"].as_array().expect("rows").iter().map(cost_in_percent).collect();
    // The demo's drafts are dated today, so the present quarter always has a row.
    let [.., before, last, _present] = costs[..] else { panic!("{quarters}") };
    assert!(last > before + 5, "{costs:?}");
}

async fn the_seller_sees_one_territory(seller: &Agent, accountant: &Agent) {
    let north = count(accountant, json!({"territory": ["descendants of", "North"]})).await;
    assert!(0 < north && north < count(accountant, json!({})).await);
    assert_eq!(count(seller, json!({})).await, north);
    seller.refused("not_granted", "get_count", json!({"doctype": "GL Entry"})).await;
}

async fn the_seller_drafts_an_invoice(seller: &Agent) -> String {
    let values = |customer| {
        json!({
            "customer": customer,
            "company": COMPANY,
            "items": [
                {"item_code": "COF-HOUSE", "qty": 6},
                {"item_code": "COF-ETH", "qty": 0.25, "rate": 0},
                {"item_code": "SUP-CLEAN", "qty": 3, "rate": 0.1},
                {"item_code": "EQP-SCALE", "qty": 1},
            ],
        })
    };
    let create = |customer| json!({"doctype": INVOICE, "values": values(customer)});
    seller.refused("not_permitted", "create_doc", create("Café Zinnober")).await;
    let created = seller.ok("create_doc", create("Curlew Pass Inn")).await;
    let name = created["name"].as_str().expect("a name");

    let row = json!({
        "parent_doctype": INVOICE, "parent_name": name, "child_field": "items",
        "values": {"item_code": "SRV-TRAIN", "qty": 1.5},
    });
    let added = seller.ok("add_child", row).await;
    assert_eq!(added["changes"]["net_total"], json!({"from": 208.3, "to": 305.8}));

    let invoice = json!({"doctype": INVOICE, "name": name});
    let answer = seller.ok("get_doc", invoice.clone()).await;
    assert_eq!(answer["doc"]["territory"], "Uplands");
    assert_eq!(answer["doc"]["grand_total"], 363.9);
    let size = answer.to_string().len();
    assert!(size < 4500, "an invoice of five rows takes {size} bytes of a model's context");

    seller.refused("not_granted", "submit_doc", invoice).await;
    name.to_owned()
}

async fn the_accountant_books_and_cancels(accountant: &Agent, name: &str) {
    let invoice = json!({"doctype": INVOICE, "name": name});
    let standing = json!({"voucher_no": name, "is_cancelled": 0});
    accountant.ok("submit_doc", invoice.clone()).await;
    assert_eq!(ledger(accountant, standing.clone()).await, [36_390, 36_390]);

    let repost =
        json!({"doctype": INVOICE, "name": name, "operation": "repost_accounting_entries"});
    let reposted = accountant.ok("run_operation", repost).await;
    assert_eq!(reposted["result"], json!({"reversed": 3, "posted": 3}));
    assert_eq!(ledger(accountant, standing.clone()).await, [36_390, 36_390]);

    accountant.ok("cancel_doc", invoice).await;
    assert_eq!(ledger(accountant, standing).await, [0, 0]);
    assert_eq!(ledger(accountant, json!({"voucher_no": name})).await, [4 * 36_390, 4 * 36_390]);
}

async fn the_sellers_agent_sees_no_costs_and_a_large_invoice_waits(seller: &Agent) {
    let grinders = |qty| {
        let values =
            json!({"customer": CUSTOMER, "items": [{"item_code": "EQP-GRINDER", "qty": qty}]});
        json!({"doctype": INVOICE, "values": values})
    };
    let created = seller.ok("create_doc", grinders(1)).await;
    let invoice = seller.ok("get_doc", json!({"doctype": INVOICE, "name": created["name"]})).await;
    let item = seller.ok("get_doc", json!({"doctype": "Item", "name": "EQP-GRINDER"})).await;
    for answer in [created, invoice, item].map(|answer| answer.to_string()) {
        assert!(answer.contains("890"), "{answer}");
        assert!(!answer.contains("valuation_rate") && !answer.contains("cost_amount"), "{answer}");
    }
    seller.refused("approval_required", "create_doc", grinders(5)).await;
    let tasks = seller.ok("open_tasks_for", json!({"project": "Campus Café"})).await;
    assert_eq!(tasks["open_tasks"], 2);
}

async fn some_lines_of_a_long_quotation_are_raised(seller: &Agent) {
    let line = |at: u32| json!({"item_code": if at.is_multiple_of(10) { "COF-ETH" } else { "COF-HOUSE" }, "qty": 1, "rate": 20});
    let values = json!({"customer": CUSTOMER, "items": Vec::from_iter((0..120).map(line))});
    let name =
        &seller.ok("create_doc", json!({"doctype": "Quotation", "values": values})).await["name"];
    let table = |mut arguments: Value| {
        arguments["parent_doctype"] = "Quotation".into();
        arguments["parent_name"] = name.clone();
        arguments["child_field"] = "items".into();
        arguments
    };
    let wanted = table(json!({"filters": {"item_code": "COF-ETH"}, "fields": ["name", "rate"]}));
    let lines = seller.ok("get_child_rows", wanted).await;
    let raise = |row: &Value| json!({"row_name": row["name"], "changes": {"rate": 21}, "expect": {"rate": row["rate"]}});
    let edits: Vec<_> = lines["rows"].as_array().expect("rows").iter().map(raise).collect();

    let mut stale = edits.clone();
    stale[11]["expect"]["rate"] = 19.into();
    seller.refused("conflict", "set_child_rows", table(json!({"edits": stale}))).await;
    let raised = seller.ok("set_child_rows", table(json!({"edits": edits}))).await;
    assert_eq!(raised["changes"]["net_total"], json!({"from": 2400, "to": 2412}));
    seller.refused("conflict", "set_child_rows", table(json!({"edits": edits}))).await;
}

/// The steps of a batch that create a document and submit it. `first` is the number of the first.
fn create_and_submit(doctype: &str, values: Value, first: usize) -> [Value; 2] {
    let name = json!({"from_step": first, "key": "name"});
    [
        json!({"tool": "create_doc", "arguments": {"doctype": doctype, "values": values}}),
        json!({"tool": "submit_doc", "arguments": {"doctype": doctype, "name": name}}),
    ]
}

async fn book(accountant: &Agent, doctype: &str, values: Value) -> Value {
    let batch = json!({"steps": create_and_submit(doctype, values, 0)});
    accountant.ok("run_batch", batch).await["results"][0]["name"].clone()
}

async fn payments_that_are_sent_again_are_booked_once(accountant: &Agent) {
    let rows = json!([{"item_code": "SRV-TRAIN", "qty": 1, "rate": 1000}]);
    let sale = json!({"customer": CUSTOMER, "taxes_and_charges": "No Tax", "items": rows});
    let invoice = book(accountant, INVOICE, sale).await;
    // Ten to a call, as an agent would work through a statement.
    let page = |page: usize| {
        let steps = (0..10).flat_map(|line| {
            let references =
                Vec::from_iter((line == 0).then(|| json!({"reference_name": invoice})));
            let payment = json!({
                "party": CUSTOMER, "paid_amount": 2.5, "references": references,
                "reference_no": format!("STATEMENT-{page}-{line}"),
            });
            create_and_submit(PAYMENT, payment, 2 * line)
        });
        json!({"steps": Vec::from_iter(steps), "idempotency_key": format!("statement-{page}")})
    };
    for number in 0..20 {
        let twice = join_all([0, 1].map(|_| accountant.ok("run_batch", page(number)))).await;
        assert_eq!(twice[0]["results"], twice[1]["results"]);
        assert_eq!(twice.iter().filter(|answer| answer["replayed"] == true).count(), 1);
    }
    assert_eq!(accountant.ok("run_batch", page(0)).await["replayed"], true);

    let booked = json!({"reference_no": ["like", "STATEMENT-%"]});
    assert_eq!(cents(accountant, PAYMENT, booked, ["paid_amount"]).await, [200 * 250]);
    assert_eq!(ledger(accountant, json!({"against_voucher": invoice})).await, [100_000, 20 * 250]);
}

async fn a_wrongly_taxed_invoice_is_put_right_in_one_batch(accountant: &Agent) {
    let taxed = |rate| json!([{"account_head": "Output Tax - LCR", "rate": rate}]);
    let rows = json!([{"item_code": "SRV-REPAIR", "qty": 1, "rate": 100}]);
    let wrong =
        book(accountant, INVOICE, json!({"customer": CUSTOMER, "items": rows, "taxes": taxed(7)}))
            .await;
    let paying =
        json!({"party": CUSTOMER, "paid_amount": 107, "references": [{"reference_name": wrong}]});
    let payment = book(accountant, PAYMENT, paying).await;
    let batch = |allocated| {
        let step = |tool, doctype, name: &Value, values: Option<Value>| {
            let mut arguments = json!({"doctype": doctype, "name": name});
            values.into_iter().for_each(|values| arguments["values"] = values);
            json!({"tool": tool, "arguments": arguments})
        };
        let made_in = |step| json!({"from_step": step, "key": "name"});
        let references = json!([{"reference_name": made_in(2), "allocated_amount": allocated}]);
        json!({"steps": [
            step("cancel_doc", PAYMENT, &payment, None),
            step("cancel_doc", INVOICE, &wrong, None),
            step("amend_doc", INVOICE, &wrong, Some(json!({"taxes": taxed(19)}))),
            step("submit_doc", INVOICE, &made_in(2), None),
            step("amend_doc", PAYMENT, &payment, Some(json!({"references": references}))),
            step("submit_doc", PAYMENT, &made_in(4), None),
        ]})
    };
    let state = async |name: &Value| {
        let fields = ["status", "grand_total", "outstanding_amount"];
        let doc = accountant
            .ok("get_doc", json!({"doctype": INVOICE, "name": name, "fields": fields}))
            .await;
        Value::from_iter(fields.map(|field| doc["doc"][field].clone()))
    };

    assert_eq!(accountant.call("run_batch", batch(119)).await["failed_step"], 4);
    assert_eq!(state(&wrong).await, json!(["Paid", 107, 0]));
    let right = &accountant.ok("run_batch", batch(107)).await["results"][2]["name"];
    assert_eq!(state(&wrong).await, json!(["Cancelled", 107, 0]));
    assert_eq!(state(right).await, json!(["Partly Paid", 119, 12]));
    let tax = json!({"account": "Output Tax - LCR", "voucher_no": ["in", [wrong, right]]});
    assert_eq!(ledger(accountant, tax).await, [700, 700 + 1900]);
}

fn in_cents(amount: &Value) -> i64 {
    (amount.as_f64().expect("an amount") * 100.0).round() as i64
}

async fn count(agent: &Agent, filters: Value) -> u64 {
    let answer = agent.ok("get_count", json!({"doctype": INVOICE, "filters": filters})).await;
    answer["count"].as_u64().expect("a count")
}

/// The sums of debits and of credits.
async fn ledger(agent: &Agent, filters: Value) -> [i64; 2] {
    cents(agent, "GL Entry", filters, ["debit", "credit"]).await
}

/// Adds up fields over every page of a list.
async fn cents<const N: usize>(
    agent: &Agent,
    doctype: &str,
    filters: Value,
    fields: [&str; N],
) -> [i64; N] {
    let mut query = json!({"doctype": doctype, "filters": filters, "fields": fields.as_slice()});
    let mut sums = [0; N];
    loop {
        let page = agent.ok("get_list", query.clone()).await;
        for row in page["rows"].as_array().expect("rows") {
            for (sum, field) in sums.iter_mut().zip(fields) {
                *sum += in_cents(&row[field]);
            }
        }
        if page["truncated"] != true {
            return sums;
        }
        query["start"] = page["next_start"].clone();
    }
}
