//! GL Entry: the general ledger. Every entry is written here, and none is ever deleted.
//!
//! The ledger alone says who owes what: each entry of a party belongs to an open item, and an
//! invoice's `outstanding_amount` is only a copy of that item's balance.

mod open_item;
pub(crate) mod period;
mod posting;

use std::collections::BTreeMap;

use serde_json::json;
use synapse_core::{Aggregation, App, Context, Decimal, Document, Json, Query, Result, Row};

pub(crate) use self::open_item::{OpenItem, Party};
pub(crate) use self::posting::Posting;
use crate::linked::{self, name_of};
use crate::values;

pub(crate) const DOCTYPE: &str = "GL Entry";

/// What a reversal has in common with the entry that it reverses.
const MIRRORED: [&str; 13] = [
    "posting_date",
    "account",
    "party_type",
    "party",
    "voucher_type",
    "voucher_no",
    "against_voucher_type",
    "against_voucher",
    "due_date",
    "is_opening",
    "company",
    "territory",
    "project",
];

pub(crate) fn declare(app: App) -> App {
    app.derived(include_str!("gl_entry.json"))
}

/// The hook of every voucher.
pub(crate) async fn on_cancel(mut cx: Context<'_>, voucher: &Document) -> Result<()> {
    reverse(&mut cx, voucher).await.map(drop)
}

/// Posts the opposite of each entry of the voucher that stands, and gives their number.
///
/// It mirrors the ledger, not the voucher, so it undoes exactly what was posted. The pair shares a
/// date and the mark `is_cancelled`, so every period adds up the same with or without it.
pub(crate) async fn reverse(cx: &mut Context<'_>, voucher: &Document) -> Result<usize> {
    let system = cx.system();
    let of_voucher = json!({"voucher_type": voucher.meta().name, "voucher_no": voucher.name()});
    let entries = standing(cx, of_voucher).await?;
    let mut settled = BTreeMap::<_, Decimal>::new();
    for entry in &entries {
        let item =
            entry.get("against_voucher_type").as_text().zip(entry.get("against_voucher").as_text());
        if let Some(item) = item.filter(|it| *it != (voucher.meta().name.as_str(), voucher.name()))
        {
            *settled.entry(item).or_default() += amount(entry);
        }
    }
    // An item whose allocation was taken back does not change, and may be cancelled by now.
    settled.retain(|_, sum| !sum.is_zero());
    for (doctype, name) in settled.keys() {
        linked::lock(cx, doctype, name).await?;
    }

    let cancelled = values(json!({"is_cancelled": 1}));
    for entry in &entries {
        let mut reversal = values(json!({
            "debit": entry.get("credit"),
            "credit": entry.get("debit"),
            "is_cancelled": 1,
            "remarks": format!("Reverses {}", name_of(entry)),
        }));
        reversal.extend(MIRRORED.map(|field| (field.to_owned(), json!(entry.get(field)))));
        cx.tx.update(&system, DOCTYPE, name_of(entry), &cancelled).await?;
        cx.tx.insert(&system, DOCTYPE, &reversal).await?;
    }
    let earliest = entries.iter().filter_map(|entry| entry.get("posting_date").as_date()).min();
    period::check_open(cx, voucher, earliest).await?;
    for (doctype, name) in settled.into_keys() {
        open_item::refresh(cx, doctype, name).await?;
    }
    Ok(entries.len())
}

/// Debits less credits of the entries that stand and match `filters`.
pub(crate) async fn balance(cx: &Context<'_>, mut filters: Json) -> Result<Decimal> {
    filters["is_cancelled"] = 0.into();
    let metrics = vec!["sum:debit".into(), "sum:credit".into()];
    let sums = Aggregation { filters, metrics, ..Aggregation::default() };
    let rows = cx.tx.aggregate(&cx.system(), DOCTYPE, &sums).await?.rows;
    let sum = |column| rows.iter().filter_map(|row| row.get(column).as_decimal()).sum::<Decimal>();
    Ok(sum("sum_debit") - sum("sum_credit"))
}

/// Whether any entry, reversed or not, has `name` in its Link `field`.
pub(crate) async fn any_with(cx: &Context<'_>, field: &str, name: &str) -> Result<bool> {
    Ok(linked::first(cx, DOCTYPE, json!({field: name})).await?.is_some())
}

async fn standing(cx: &Context<'_>, mut filters: Json) -> Result<Vec<Row>> {
    filters["is_cancelled"] = 0.into();
    let query = Query { order_by: Some("name".into()), ..Query::new(filters, &["*"]) };
    Ok(cx.tx.list(&cx.system(), DOCTYPE, &query).await?.rows)
}

fn amount(entry: &Row) -> Decimal {
    let side = |field| entry.get(field).as_decimal().unwrap_or_default();
    side("debit") - side("credit")
}
