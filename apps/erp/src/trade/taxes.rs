//! Where a document's taxes come from when it gives none: an earlier document, or a template.

use std::collections::BTreeSet;

use serde_json::json;
use synapse_core::{Context, Decimal, Document, Result};

use super::parts::{fixed_taxes, is_fixed, is_same_tax};
use super::totals::{DISCOUNT, PERCENTAGE};
use super::{Sources, Trade, direction, is_new};
use crate::figures::is_chosen;
use crate::linked::{self, Flaw, Linked};
use crate::party::Terms;
use crate::refuse_if;

const TEMPLATE: &str = "taxes_and_charges";

pub(super) async fn fill(
    cx: &Context<'_>,
    trade: &Trade,
    doc: &mut Document,
    terms: Option<&Terms>,
    sources: &Sources,
) -> Result<()> {
    let is_new = is_new(cx, doc);
    let gives_rows = doc.rows("taxes").iter().any(|row| row.was_given("account_head"));
    if is_new || gains_a_source(cx, trade, doc) {
        check_alike(doc, sources, gives_rows || doc.was_given(TEMPLATE))?;
    }
    if let Some(earlier) = sources.first().filter(|_| is_new) {
        inherit_discount(doc, earlier)?;
    }
    if gives_rows || !doc.flag("company") {
        return Ok(());
    }
    if !is_chosen(doc, TEMPLATE) {
        if !is_new || doc.text("is_opening") == Some("Yes") {
            return Ok(());
        }
        if let Some(earlier) = sources.first() {
            doc.set(TEMPLATE, earlier.get(TEMPLATE).clone())?;
            // A fixed charge, such as for delivery, is billed or refunded once.
            let (taxes, is_first) = (fixed_taxes(cx, earlier).await?, !sources.are_drawn_on());
            let is_tax =
                |row: &Document| row.text("account_head").is_some_and(|it| taxes.contains(it));
            return copy_rows(cx, earlier, doc, |row| is_first || !is_fixed(row) || is_tax(row));
        }
        let usual = usual_template(cx, trade, doc, terms).await?;
        doc.set(TEMPLATE, usual)?;
    }
    let Some(name) = doc.text(TEMPLATE) else { return Ok(()) };
    let doctype = trade.side.tax_template;
    let template = cx.tx.get(&cx.system(), doctype, name).await?;
    if template.get("company") != doc.get("company") {
        let reason = "this template belongs to another company. Choose one of this company.";
        let linked = Linked::load(cx, doctype, [name].into(), &[]).await?;
        linked.check(cx, TEMPLATE, name, |_| Flaw::when(true, "company", reason)).await?;
    }
    copy_rows(cx, &template, doc, |_| true)
}

fn gains_a_source(cx: &Context<'_>, trade: &Trade, doc: &Document) -> bool {
    let Some((stored, source)) = cx.stored.zip(trade.source_of(doc)) else { return false };
    let before: BTreeSet<_> = source.names_in(stored).collect();
    source.names_in(doc).any(|name| !before.contains(name))
}

/// A document has one discount and one table of taxes, so those of its sources have to agree.
fn check_alike(doc: &Document, sources: &Sources, gives_taxes: bool) -> Result<()> {
    let Some(first) = sources.first() else { return Ok(()) };
    for other in sources.all().skip(1) {
        let problem = "the documents that the rows draw on have different discounts. \
                       Give one, or take each in a document of its own.";
        let differs = percentage(first) != percentage(other);
        refuse_if(differs && !gives_discount(doc), PERCENTAGE, problem)?;

        let (ours, theirs) = (first.rows("taxes"), other.rows("taxes"));
        let is_alike = ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(|(a, b)| !is_fixed(a) && is_same_tax(a, b));
        let problem = "the documents that the rows draw on have different taxes, or Actual \
                       amounts. Give the rows, or take each in a document of its own.";
        refuse_if(!is_alike && !gives_taxes, "taxes", problem)?;
    }
    Ok(())
}

/// The party's template if it is of the document's company, or else that company's default.
async fn usual_template(
    cx: &Context<'_>,
    trade: &Trade,
    doc: &Document,
    terms: Option<&Terms>,
) -> Result<Option<String>> {
    let (doctype, company) = (trade.side.tax_template, doc.get("company"));
    if let Some(theirs) = terms.and_then(|terms| terms.get(TEMPLATE).as_text())
        && let Some(name) =
            linked::first(cx, doctype, json!({"name": theirs, "company": company})).await?
    {
        return Ok(Some(name));
    }
    linked::first(cx, doctype, json!({"is_default": 1, "company": company})).await
}

fn copy_rows(
    cx: &Context<'_>,
    from: &Document,
    to: &mut Document,
    is_due: impl Fn(&Document) -> bool,
) -> Result<()> {
    let direction = direction(to);
    to.rows_mut("taxes")?.clear();
    for theirs in from.rows("taxes").iter().filter(|row| is_due(row)) {
        let row = cx.add_row(to, "taxes")?;
        for field in ["charge_type", "account_head", "description", "tax_class", "rate"] {
            row.set(field, theirs.get(field).clone())?;
        }
        row.set("tax_amount", theirs.decimal("tax_amount") * direction)?;
    }
    Ok(())
}

/// Always as a percentage, so that each part of an order bears its share of a fixed discount.
fn inherit_discount(doc: &mut Document, earlier: &Document) -> Result<()> {
    if gives_discount(doc) { Ok(()) } else { doc.set(PERCENTAGE, percentage(earlier)) }
}

fn gives_discount(doc: &Document) -> bool {
    doc.was_given(PERCENTAGE) || doc.was_given(DISCOUNT)
}

fn percentage(earlier: &Document) -> Decimal {
    let share = earlier.decimal(DISCOUNT).checked_div(earlier.decimal("total"));
    match earlier.flag(PERCENTAGE) {
        true => earlier.decimal(PERCENTAGE),
        false => (share.unwrap_or_default() * Decimal::ONE_HUNDRED).round_dp(9),
    }
}
