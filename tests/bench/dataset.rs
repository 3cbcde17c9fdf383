//! The documents: invoices that link to 1,000 customers, 500 items and a tree of 25 territories.
//! The DocTypes have no code of their own, so the figures are the platform's.

use chrono::{Days, NaiveDate};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub(crate) const INVOICE: &str = "Bench Invoice";
pub(crate) const INVOICE_TABLE: &str = "tabBench Invoice";
pub(crate) const ROW_TABLE: &str = "tabBench Invoice Item";
/// The counter that invoices are numbered by.
pub(crate) const SERIES: &str = "inv-";
pub(crate) const ROWS: usize = 5;
/// After this many, invoices repeat in all but their numbers, so that SQL can make the rest.
pub(crate) const DISTINCT: usize = 10_000;

/// Confined to one of the four regions.
pub(crate) const CLERK: &str = "clerk@example.com";
/// Sees everything, and so can count it.
pub(crate) const AUDITOR: &str = "auditor@example.com";
/// May read the log.
pub(crate) const ADMIN: &str = "admin@example.com";
pub(crate) const PASSWORD: &str = "a stopwatch on the long bench 7";

const CUSTOMERS: usize = 1000;
const ITEMS: usize = 500;
const REGIONS: usize = 4;
const AREAS: usize = 20;
const STATUSES: [&str; 5] = ["Draft", "Unpaid", "Overdue", "Partly Paid", "Paid"];

/// Enough for the clerk to see some invoices of every status.
const FEWEST: usize = 400;

pub(crate) struct Dataset {
    /// In the order in which they are imported, and so of `modified`.
    pub invoices: Vec<Invoice>,
}

#[derive(Clone, Copy)]
pub(crate) struct Invoice {
    number: usize,
    day: u64,
    customer: usize,
    pub status: &'static str,
    rows: [Row; ROWS],
}

#[derive(Clone, Copy)]
struct Row {
    item: usize,
    qty: u32,
    cents: u32,
}

impl Dataset {
    pub(crate) fn generate(count: usize) -> Self {
        assert!(count >= FEWEST, "BENCH_INVOICES must be at least {FEWEST}");
        let mut random = StdRng::seed_from_u64(1);
        let invoice = |number| Invoice {
            number,
            day: number as u64 % 730,
            customer: random.random_range(0..CUSTOMERS),
            status: STATUSES[random.random_range(0..STATUSES.len())],
            rows: std::array::from_fn(|_| Row {
                item: random.random_range(0..ITEMS),
                qty: random.random_range(1..=20),
                cents: random.random_range(100..50_000),
            }),
        };
        let distinct: Vec<_> = (1..=DISTINCT).map(invoice).collect();
        let repeated = (1..=count).zip(distinct.iter().cycle());
        Self { invoices: repeated.map(|(number, like)| Invoice { number, ..*like }).collect() }
    }
}

impl Invoice {
    pub(crate) fn name(&self) -> String {
        invoice_name(self.number)
    }

    pub(crate) fn customer(&self) -> String {
        customer(self.customer)
    }

    pub(crate) fn is_visible_to_clerk(&self) -> bool {
        region_of(area_of(self.customer)) == 0
    }

    pub(crate) fn grand_total(&self) -> f64 {
        money(self.grand_cents())
    }

    pub(crate) fn grand_cents(&self) -> u32 {
        self.net_cents() + self.tax_cents()
    }

    pub(crate) fn po_no(&self) -> String {
        format!("PO-{}", self.number)
    }

    /// The fields of a draft like this invoice.
    pub(crate) fn values(&self) -> Value {
        let first_day = NaiveDate::from_ymd_opt(2024, 1, 1).expect("a date");
        let date = first_day + Days::new(self.day);
        let rows = self.rows.iter().map(|row| {
            json!({
                "item_code": item(row.item), "description": format!("Spare part {}", row.item),
                "qty": row.qty, "rate": money(row.cents), "amount": money(row.qty * row.cents),
            })
        });
        json!({
            "customer": self.customer(),
            "territory": area(area_of(self.customer)),
            "posting_date": date,
            "due_date": date + Days::new(30),
            "po_no": self.po_no(),
            "contact_email": format!("buyer{}@example.com", self.customer),
            "items": Vec::from_iter(rows),
            "total_qty": self.rows.iter().map(|row| row.qty).sum::<u32>(),
            "net_total": money(self.net_cents()),
            "tax_total": money(self.tax_cents()),
            "grand_total": self.grand_total(),
            "outstanding_amount": if self.status == "Paid" { 0.0 } else { self.grand_total() },
            "remarks": "Deliver to the side entrance.",
        })
    }

    pub(crate) fn fixture(&self) -> Value {
        let mut fixture = self.values();
        fixture["doctype"] = INVOICE.into();
        fixture["name"] = self.name().into();
        fixture["status"] = self.status.into();
        fixture["docstatus"] = u8::from(self.status != "Draft").into();
        fixture
    }

    fn net_cents(&self) -> u32 {
        self.rows.iter().map(|row| row.qty * row.cents).sum()
    }

    fn tax_cents(&self) -> u32 {
        self.net_cents() / 5
    }
}

pub(crate) fn invoice_name(number: usize) -> String {
    format!("INV-{number:07}")
}

/// Everything but the invoices.
pub(crate) fn setup() -> Vec<Value> {
    let doctypes = serde_json::from_str(include_str!("doctypes.json")).expect("DocTypes in JSON");
    [doctypes, masters(), access()].concat()
}

fn masters() -> Vec<Value> {
    let territory = |name: String, parent: Option<String>, is_group: bool| {
        json!({
            "doctype": "Bench Territory", "name": name, "parent_bench_territory": parent,
            "is_group": is_group,
        })
    };
    let mut documents = vec![territory("World".into(), None, true)];
    documents.extend((0..REGIONS).map(|n| territory(region(n), Some("World".into()), true)));
    documents.extend((0..AREAS).map(|n| territory(area(n), Some(region(region_of(n))), false)));
    documents.extend((0..CUSTOMERS).map(
        |n| json!({"doctype": "Bench Customer", "name": customer(n), "territory": area(area_of(n))}),
    ));
    documents.extend((0..ITEMS).map(
        |n| json!({"doctype": "Bench Item", "name": item(n), "item_name": format!("Part {n}")}),
    ));
    documents
}

fn access() -> Vec<Value> {
    let roles = json!([{"role": "Bench User"}]);
    vec![
        json!({"doctype": "User", "email": CLERK, "new_password": PASSWORD, "roles": roles}),
        json!({"doctype": "User", "email": AUDITOR, "new_password": PASSWORD, "roles": roles}),
        json!({
            "doctype": "User", "email": ADMIN, "new_password": PASSWORD,
            "roles": [{"role": "System Manager"}],
        }),
        json!({
            "doctype": "User Permission", "user": CLERK, "allow": "Bench Territory",
            "for_value": region(0),
        }),
        json!({
            "doctype": "Synapse Profile", "profile_name": "Bench", "enabled": 1, "roles": roles,
            "doctype_access": [{"document_type": INVOICE, "allow_read": 1, "allow_write": 1}],
        }),
        json!({
            "doctype": "Synapse Settings", "enabled": 1, "enable_write_tools": 1,
            "calls_per_minute": 0,
        }),
    ]
}

/// The territories of the invoices that the clerk may see.
pub(crate) fn areas_of_the_clerk() -> impl Iterator<Item = String> {
    (0..AREAS).filter(|number| region_of(*number) == 0).map(area)
}

fn area_of(customer: usize) -> usize {
    customer % AREAS
}

fn region_of(area: usize) -> usize {
    area % REGIONS
}

fn region(number: usize) -> String {
    format!("Region {number}")
}

fn area(number: usize) -> String {
    format!("Area {number:02}")
}

fn customer(number: usize) -> String {
    format!("Customer {number:04}")
}

fn item(number: usize) -> String {
    format!("ITEM-{number:03}")
}

/// The float nearest to the amount, which JSON writes with the same two decimals.
fn money(cents: u32) -> f64 {
    f64::from(cents) / 100.0
}
