//! The five calls, each with the answer that it must get.

use std::cell::Cell;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::Client;
use crate::dataset::{DISTINCT, Dataset, INVOICE, Invoice, ROWS};

const PAGE: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    GetDoc,
    GetList,
    GetCount,
    CreateDoc,
    SetValue,
}

impl Tool {
    /// Reads come first, so that they all meet the site at its stated size.
    pub(crate) const ALL: [Self; 5] =
        [Self::GetDoc, Self::GetList, Self::GetCount, Self::CreateDoc, Self::SetValue];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::GetDoc => "get_doc",
            Self::GetList => "get_list",
            Self::GetCount => "get_count",
            Self::CreateDoc => "create_doc",
            Self::SetValue => "set_value",
        }
    }
}

impl FromStr for Tool {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|tool| tool.name() == name).ok_or(())
    }
}

/// The clerk's calls. Their answers are worked out from the dataset, and never asked of a server.
pub(crate) struct Workload<'a> {
    visible: Vec<&'a Invoice>,
    drafts: Vec<&'a Invoice>,
    unpaid: usize,
    latest_unpaid: Vec<String>,
    list_arguments: String,
    create_arguments: Vec<String>,
    /// Makes each value that is set differ from those of any other workload.
    mark: u32,
    calls: [Cell<usize>; Tool::ALL.len()],
}

#[derive(Debug, Deserialize)]
struct Got {
    doc: Document,
}

#[derive(Debug, Deserialize)]
struct Document {
    name: String,
    customer: String,
    grand_total: f64,
    items: Vec<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
struct Listed {
    rows: Vec<Named>,
}

#[derive(Debug, Deserialize)]
struct Named {
    name: String,
}

impl<'a> Workload<'a> {
    /// `is_listed` says which invoices the server lists and counts.
    pub(crate) fn new(dataset: &'a Dataset, is_listed: fn(&Invoice) -> bool) -> Self {
        let visible = Vec::from_iter(dataset.invoices.iter().filter(|it| it.is_visible_to_clerk()));
        let unpaid = || dataset.invoices.iter().filter(|it| it.status == "Unpaid" && is_listed(it));
        let list = json!({
            "doctype": INVOICE,
            "filters": {"status": "Unpaid"},
            "fields": ["name", "customer", "posting_date", "grand_total", "status"],
            "order_by": "modified desc",
            "limit": PAGE,
        });
        let create = |like: &&Invoice| json!({"doctype": INVOICE, "values": like.values()});
        Self {
            drafts: visible.iter().copied().filter(|it| it.status == "Draft").collect(),
            unpaid: unpaid().count(),
            latest_unpaid: unpaid().rev().take(PAGE).map(Invoice::name).collect(),
            list_arguments: list.to_string(),
            create_arguments: (visible.iter().take(DISTINCT / 4))
                .map(|like| create(like).to_string())
                .collect(),
            mark: rand::random(),
            calls: Default::default(),
            visible,
        }
    }

    pub(crate) fn calls(&self, tool: Tool) -> usize {
        self.calls[tool as usize].get()
    }

    /// Makes the next call of a tool, and checks its answer.
    pub(crate) async fn call(&self, client: &Client, tool: Tool) {
        let turn = self.calls[tool as usize].replace(self.calls(tool) + 1);
        match tool {
            Tool::GetDoc => {
                let invoice = in_turn(&self.visible, turn);
                let name = invoice.name();
                let arguments = format!(r#"{{"doctype":"{INVOICE}","name":"{name}"}}"#);
                let Got { doc } = client.call_for(tool.name(), &arguments).await;
                assert_eq!(
                    (doc.name, doc.customer, doc.grand_total, doc.items.len()),
                    (name, invoice.customer(), invoice.grand_total(), ROWS)
                );
            }
            Tool::GetList => {
                let Listed { rows } = client.call_for(tool.name(), &self.list_arguments).await;
                assert!(rows.iter().map(|row| &row.name).eq(&self.latest_unpaid), "{rows:?}");
            }
            Tool::GetCount => {
                let arguments = json!({"doctype": INVOICE, "filters": {"status": "Unpaid"}});
                assert_eq!(client.call(tool.name(), arguments).await["count"], self.unpaid);
            }
            Tool::CreateDoc => {
                let arguments = in_turn(&self.create_arguments, turn);
                let Named { name } = client.call_for(tool.name(), arguments).await;
                assert!(name > self.visible[self.visible.len() - 1].name(), "{name} is not new");
            }
            Tool::SetValue => {
                let value = format!("Reminder {} {turn}", self.mark);
                let arguments = json!({
                    "doctype": INVOICE, "name": in_turn(&self.drafts, turn).name(),
                    "fieldname": "remarks", "value": value,
                });
                let answer = client.call(tool.name(), arguments).await;
                assert_eq!(answer["changes"]["remarks"]["to"], value);
            }
        }
    }
}

/// Takes each once before any again, in strides, so that a short run reaches all of a large table.
fn in_turn<T>(all: &[T], turn: usize) -> &T {
    const PRIME: usize = 2_654_435_761;
    &all[turn * PRIME % all.len()]
}
