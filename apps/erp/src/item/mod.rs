//! Item: what is sold or bought.

use std::collections::BTreeSet;

use synapse_core::{App, Context, Document, Event, Result, Row};

use crate::linked::{Flaw, Linked};

const DOCTYPE: &str = "Item";

pub(crate) fn declare(app: App) -> App {
    app.doctype(include_str!("item.json"))
        .hook(DOCTYPE, Event::Validate, |_, item| Box::pin(async move { default_name(item) }))
}

fn default_name(item: &mut Document) -> Result<()> {
    match item.text("item_name") {
        Some(_) => Ok(()),
        None => item.set("item_name", item.get("item_code").clone()),
    }
}

/// The items in the rows of one document.
pub(crate) struct Catalogue(Linked);

impl Catalogue {
    pub(crate) async fn load(cx: &Context<'_>, codes: BTreeSet<&str>) -> Result<Self> {
        let fields = ["standard_rate", "valuation_rate", "tax_class", "description", "disabled"];
        Linked::load(cx, DOCTYPE, codes, &fields).await.map(Self)
    }

    pub(crate) async fn check_active(&self, cx: &Context<'_>, code: &str) -> Result<()> {
        let reason = "this item is disabled. Choose another, or enable the Item first.";
        self.0
            .check(cx, "item_code", code, |item| {
                Flaw::when(item.get("disabled").is_set(), "disabled", reason)
            })
            .await
    }

    /// Those of `codes` whose cost the caller may read.
    pub(crate) async fn with_readable_cost(
        &self,
        cx: &Context<'_>,
        codes: &BTreeSet<&str>,
    ) -> Result<BTreeSet<String>> {
        self.0.readable(cx, &Vec::from_iter(codes.iter().copied()), "valuation_rate").await
    }

    pub(crate) fn get(&self, code: &str) -> Result<&Row> {
        self.0.get(code)
    }
}
