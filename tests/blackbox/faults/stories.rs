//! What the agents do, and what each write must leave. Amounts are in cents, and are worked out here.

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::company::{
    CUSTOMER, INVOICE, ITEM, PAYMENT, SHARED_INVOICE, SHARED_NET_CENTS, TAX_PERCENT,
};
use super::journal::State;
use super::worker::Worker;

const DRAFT: i64 = 0;
const SUBMITTED: i64 = 1;
const CANCELLED: i64 = 2;

/// The default of every Custom Field, and so its value in every row.
pub(super) const FIELD_VALUE: &str = "7";

/// One invoice and its payment. Both carry `subject`, so they are found even if no answer named them.
#[derive(Default)]
struct Sale {
    subject: String,
    docstatus: i64,
    /// Quantities and whole rates.
    rows: Vec<(i64, i64)>,
    remarks: String,
    payment: Option<Payment>,
}

struct Payment {
    docstatus: i64,
    /// The name of each invoice, with its share. The first is the sale's own.
    shares: Vec<(Value, i64)>,
}

pub(super) async fn keep_selling(mut worker: Worker) {
    for number in 1.. {
        if worker.is_stopping() {
            return;
        }
        let subject = format!("sale {number} of {}", worker.name);
        let rows = (0..worker.rng.random_range(1..=4)).map(|_| row(&mut worker.rng)).collect();
        Sale { subject, rows, ..Sale::default() }.run(&mut worker).await;
    }
}

/// Adds a few fields to tables that are in use, and changes one's type to and fro.
pub(super) async fn keep_changing_fields(mut worker: Worker) {
    const GROWING: [&str; 3] = [INVOICE, "Sales Invoice Item", "GL Entry"];
    add_field(&mut worker, "Customer", "grade").await;
    for round in 0.. {
        // Every other write waits for a schema change.
        let pause = 2 * worker.journal.borrow().schema_change_time;
        tokio::time::sleep(pause).await;
        if worker.is_stopping() {
            return;
        }
        let (kind, label) = (["Int", "Data"][round % 2], format!("Grade {round}"));
        let values = json!({"fieldtype": kind, "label": label});
        let name = "Customer-grade";
        let arguments = json!({"doctype": "Custom Field", "name": name, "values": values});
        worker.write(name, "update_doc", arguments, field(kind, &label)).await;
        if round % 3 == 2 && round < 90 {
            add_field(&mut worker, GROWING[round / 3 % 3], &format!("extra_{round}")).await;
        }
    }
}

async fn add_field(worker: &mut Worker, doctype: &str, name: &str) {
    let values = json!({
        "dt": doctype, "fieldname": name, "label": name, "fieldtype": "Data", "length": 8,
        "default": FIELD_VALUE, "search_index": 1,
    });
    let arguments = json!({"doctype": "Custom Field", "values": values});
    worker.write(&format!("{doctype}-{name}"), "create_doc", arguments, field("Data", name)).await;
}

fn field(kind: &str, label: &str) -> State {
    vec![json!({"fieldtype": kind, "label": label, "column": kind, "values": [FIELD_VALUE]})]
}

/// What the shared invoice must be, once `paid` has been paid on it.
pub(super) fn shared_invoice(paid: i64) -> State {
    let rows = vec![(1, SHARED_NET_CENTS / 100)];
    let shares = vec![(SHARED_INVOICE.into(), paid)];
    let payment = Some(Payment { docstatus: SUBMITTED, shares });
    vec![Sale { docstatus: SUBMITTED, rows, payment, ..Sale::default() }.invoice_state()]
}

impl Sale {
    /// Ends early at a write that got no answer.
    async fn run(mut self, worker: &mut Worker) -> Option<Value> {
        let name = if worker.rng.random_ratio(1, 4) {
            self.docstatus = SUBMITTED;
            let batch = create_and_submit(self.creation());
            self.write(worker, "run_batch", batch).await?["results"][0]["name"].take()
        } else {
            self.write(worker, "create_doc", self.creation()).await?["name"].take()
        };
        let invoice = json!({"doctype": INVOICE, "name": name});
        if self.docstatus == DRAFT {
            for _ in 0..worker.rng.random_range(0..3) {
                self.edit(worker, &name).await?;
            }
            if worker.rng.random_ratio(1, 5) {
                return worker.write(&self.subject, "delete_doc", invoice, State::new()).await;
            }
            self.docstatus = SUBMITTED;
            self.write(worker, "submit_doc", invoice.clone()).await?;
        }
        self.look_around(worker, &name).await;
        if worker.rng.random_ratio(1, 4) {
            self.docstatus = CANCELLED;
            return self.write(worker, "cancel_doc", invoice).await;
        }
        let payment = self.pay(worker, &name).await?;
        self.look_around(worker, &name).await;
        if worker.rng.random_ratio(2, 3) {
            return None;
        }
        (self.docstatus, self.payment.as_mut()?.docstatus) = (CANCELLED, CANCELLED);
        let steps = [step("cancel_doc", payment), step("cancel_doc", invoice)];
        self.write(worker, "run_batch", json!({"steps": steps})).await
    }

    async fn write(
        &self,
        worker: &mut Worker,
        tool: &'static str,
        arguments: Value,
    ) -> Option<Value> {
        let payment = self.payment.as_ref().map(Payment::state);
        let leaves = [self.invoice_state()].into_iter().chain(payment).collect();
        worker.write(&self.subject, tool, arguments, leaves).await
    }

    async fn edit(&mut self, worker: &mut Worker, name: &Value) -> Option<Value> {
        let added = row(&mut worker.rng);
        self.rows.push(added);
        if worker.rng.random() {
            let arguments = json!({
                "parent_doctype": INVOICE, "parent_name": name, "child_field": "items",
                "values": item(&added),
            });
            return self.write(worker, "add_child", arguments).await;
        }
        self.rows.remove(0);
        self.remarks.push('x');
        let values = json!({"remarks": self.remarks, "items": self.items()});
        let arguments = json!({"doctype": INVOICE, "name": name, "values": values});
        self.write(worker, "update_doc", arguments).await
    }

    /// Gives the arguments that name the payment.
    async fn pay(&mut self, worker: &mut Worker, invoice: &Value) -> Option<Value> {
        let mut shares = vec![(invoice.clone(), worker.rng.random_range(1..=self.total()))];
        if worker.rng.random_ratio(1, 3) {
            shares.push((SHARED_INVOICE.into(), 100));
        }
        let reference = |(name, cents): &(Value, i64)| json!({"reference_name": name, "allocated_amount": amount(*cents)});
        let payment = Payment { docstatus: SUBMITTED, shares };
        let values = json!({
            "party": CUSTOMER, "reference_no": self.subject, "paid_amount": amount(payment.total()),
            "references": Vec::from_iter(payment.shares.iter().map(reference)),
        });
        self.payment = Some(payment);
        let batch = create_and_submit(json!({"doctype": PAYMENT, "values": values}));
        let answer = self.write(worker, "run_batch", batch).await?;
        Some(json!({"doctype": PAYMENT, "name": answer["results"][0]["name"]}))
    }

    /// A read, a preview or a refusal.
    async fn look_around(&self, worker: &mut Worker, name: &Value) {
        let is = |code: &'static str| move |answer: &Value| answer["code"] == code;
        match worker.rng.random_range(0..8) {
            0 | 1 => {
                let owed = Some(amount(self.outstanding()));
                let is_right = |it: &Value| it["doc"]["outstanding_amount"].as_f64() == owed;
                worker.ask("get_doc", json!({"doctype": INVOICE, "name": name}), is_right).await;
            }
            2 | 3 => {
                // Its grade keeps changing type.
                let customer = json!({"doctype": "Customer", "name": CUSTOMER});
                worker.ask("get_doc", customer, |answer| answer["success"] == true).await;
            }
            4 => {
                let sums = json!({"doctype": "GL Entry", "metrics": ["sum:debit", "sum:credit"]});
                let balances = |answer: &Value| {
                    let sums = &answer["rows"][0];
                    sums["sum_debit"].is_number() && sums["sum_debit"] == sums["sum_credit"]
                };
                worker.ask("aggregate", sums, balances).await;
            }
            5 => {
                let mut preview = create_and_submit(self.creation());
                preview["dry_run"] = true.into();
                worker.ask("run_batch", preview, |answer| answer["success"] == true).await;
            }
            6 => {
                let missing = step("submit_doc", json!({"doctype": INVOICE, "name": "none"}));
                let steps = [step("create_doc", self.creation()), missing];
                worker.ask("run_batch", json!({"steps": steps}), is("not_found")).await;
            }
            _ => worker.ask("get_count", json!({"doctype": "Supplier"}), is("not_granted")).await,
        }
    }

    fn creation(&self) -> Value {
        let values = json!({"customer": CUSTOMER, "po_no": self.subject, "items": self.items()});
        json!({"doctype": INVOICE, "values": values})
    }

    fn items(&self) -> Value {
        self.rows.iter().map(item).collect()
    }

    fn amounts(&self) -> impl Iterator<Item = i64> {
        self.rows.iter().map(|(qty, rate)| qty * rate * 100)
    }

    fn total(&self) -> i64 {
        self.amounts().sum::<i64>() * (100 + TAX_PERCENT) / 100
    }

    fn outstanding(&self) -> i64 {
        let paid = self.payment.as_ref().map_or(0, |payment| payment.shares[0].1);
        if self.docstatus == SUBMITTED { self.total() - paid } else { 0 }
    }

    fn invoice_state(&self) -> Value {
        let (net, total) = (self.amounts().sum::<i64>(), self.total());
        let postings = [("Debtors", total), ("Output Tax", net - total), ("Sales", -net)];
        json!({
            "docstatus": self.docstatus, "remarks": self.remarks,
            "items": Vec::from_iter(self.amounts()), "taxes": [total - net],
            "total": total, "outstanding": self.outstanding(),
            "ledger": ledger(self.docstatus, &postings),
        })
    }
}

impl Payment {
    fn total(&self) -> i64 {
        self.shares.iter().map(|(_, cents)| cents).sum()
    }

    fn state(&self) -> Value {
        let postings = [("Bank", self.total()), ("Debtors", -self.total())];
        json!({
            "docstatus": self.docstatus, "total": self.total(), "shares": self.shares,
            "ledger": ledger(self.docstatus, &postings),
        })
    }
}

/// The debits and the credits of each account. Cancelling adds the opposite of each entry.
fn ledger(docstatus: i64, postings: &[(&str, i64)]) -> Value {
    let sides = |cents: i64| match docstatus {
        SUBMITTED => [cents.max(0), (-cents).max(0)],
        _ => [cents.abs(); 2],
    };
    let posted = postings.iter().filter(|_| docstatus != DRAFT);
    posted.map(|(account, cents)| (format!("{account} - TW"), json!(sides(*cents)))).collect()
}

fn row(rng: &mut StdRng) -> (i64, i64) {
    (rng.random_range(1..10), rng.random_range(1..200))
}

fn item((qty, rate): &(i64, i64)) -> Value {
    json!({"item_code": ITEM, "qty": qty, "rate": rate})
}

fn amount(cents: i64) -> f64 {
    cents as f64 / 100.0
}

fn step(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

fn create_and_submit(creation: Value) -> Value {
    let made = json!({"doctype": creation["doctype"], "name": {"from_step": 0, "key": "name"}});
    json!({"steps": [step("create_doc", creation), step("submit_doc", made)]})
}
