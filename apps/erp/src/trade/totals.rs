//! The arithmetic. Each row is rounded once and totals add rounded rows, so a document always
//! equals the sum of its lines, and its ledger entries balance with no round-off account.
//!
//! Stored numbers have at most 12 whole digits, so a product of two cannot overflow.

use std::collections::HashMap;

use synapse_core::{Context, Decimal, Document, Error, Result, Value};

use super::parts::{Parts, is_fixed};
use super::{direction, is_return};
use crate::figures::{booked, derive, is_chosen, rounded};
use crate::{in_row, refuse_if};

pub(super) const PERCENTAGE: &str = "additional_discount_percentage";
pub(super) const DISCOUNT: &str = "discount_amount";

/// Works out `net_total`, and gives its part in each tax class.
pub(super) fn add_items(cx: &Context<'_>, doc: &mut Document) -> Result<HashMap<Value, Decimal>> {
    let mut total = Decimal::ZERO;
    for (index, row) in doc.rows_mut("items")?.iter_mut().enumerate() {
        total += extend(cx, row).map_err(in_row("items", index))?;
    }
    let total = derive(cx, doc, "total", total)?;
    let discount = discount(cx, doc, total)?;
    let net_total = derive(cx, doc, "net_total", total - discount)?;
    share_out(cx, doc, total, net_total)
}

pub(super) fn add_taxes(
    cx: &Context<'_>,
    doc: &mut Document,
    taxable: &HashMap<Value, Decimal>,
    parts: &Parts,
) -> Result<()> {
    // An invoice's tax is that of its own rows, whatever the order came to.
    let returns = is_return(doc).then_some(parts);
    let net_total = doc.decimal("net_total");
    let (direction, mut running) = (direction(doc), net_total);
    for (index, row) in doc.rows_mut("taxes")?.iter_mut().enumerate() {
        running += check_charge(cx, row, direction)
            .and_then(|()| charge(cx, row, taxable, returns))
            .map_err(in_row("taxes", index))?;
        derive(cx, row, "total", running).map_err(in_row("taxes", index))?;
    }
    derive(cx, doc, "total_taxes_and_charges", running - net_total)?;
    derive(cx, doc, "grand_total", running).map(drop)
}

fn extend(cx: &Context<'_>, row: &mut Document) -> Result<Decimal> {
    let qty = row.decimal("qty");
    if row.meta().field("cost_amount").is_some() {
        derive(cx, row, "cost_amount", qty * row.decimal("valuation_rate"))?;
    }
    derive(cx, row, "amount", qty * row.decimal("rate"))
}

/// Of the percentage and the amount, the one that was changed last decides.
fn discount(cx: &Context<'_>, doc: &mut Document, total: Decimal) -> Result<Decimal> {
    if is_chosen(doc, DISCOUNT) && !doc.was_edited(PERCENTAGE) {
        doc.set(PERCENTAGE, Decimal::ZERO)?;
    }
    let percentage = doc.decimal(PERCENTAGE);
    let is_share = (Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(&percentage);
    refuse_if(!is_share, PERCENTAGE, "it must be between 0 and 100.")?;
    if !percentage.is_zero() || (doc.was_edited(PERCENTAGE) && !is_chosen(doc, DISCOUNT)) {
        return derive(cx, doc, DISCOUNT, total * percentage / Decimal::ONE_HUNDRED);
    }
    let (amount, direction) = (booked(cx, doc, DISCOUNT)?, direction(doc));
    let fits = (Decimal::ZERO..=total * direction).contains(&(amount * direction));
    refuse_if(!fits, DISCOUNT, "it must be between 0 and total.").map(|()| amount)
}

/// Gives each row its part of `net_total`, and adds those up by tax class. It rounds the running
/// sum, not the parts, so that they come to the whole.
fn share_out(
    cx: &Context<'_>,
    doc: &mut Document,
    total: Decimal,
    net_total: Decimal,
) -> Result<HashMap<Value, Decimal>> {
    let mut taxable = HashMap::<_, Decimal>::new();
    let (mut gross, mut shared) = (Decimal::ZERO, Decimal::ZERO);
    for (index, row) in doc.rows_mut("items")?.iter_mut().enumerate() {
        gross += row.decimal("amount");
        let exact = (gross * net_total).checked_div(total).unwrap_or_default();
        let part = rounded(cx, row, "net_amount", exact)? - shared;
        shared += derive(cx, row, "net_amount", part).map_err(in_row("items", index))?;
        *taxable.entry(row.get("tax_class").clone()).or_default() += part;
    }
    Ok(taxable)
}

/// Checks one row of taxes, of a template or of a document whose amounts have the sign `direction`.
pub(crate) fn check_charge(cx: &Context<'_>, row: &mut Document, direction: Decimal) -> Result<()> {
    let is_fixed = is_fixed(row);
    let is_reversed = is_fixed && row.decimal("tax_amount") * direction < Decimal::ZERO;
    if row.decimal("rate") < Decimal::ZERO || (is_reversed && direction.is_sign_positive()) {
        return Err(Error::invalid(
            "a tax or charge cannot be negative. For a discount, give discount_amount.",
        ));
    }
    refuse_if(is_reversed, "tax_amount", "on a return it must be less than 0.")?;
    if !is_fixed {
        return refuse_if(
            !row.flag("tax_class"),
            "tax_class",
            "a rate needs one, such as Standard.",
        );
    }
    let problem = "an Actual charge has only a tax_amount. Send 0, or use On Net Total.";
    refuse_if(row.flag("rate"), "rate", problem)?;
    booked(cx, row, "tax_amount").map(drop)
}

fn charge(
    cx: &Context<'_>,
    row: &mut Document,
    taxable: &HashMap<Value, Decimal>,
    returns: Option<&Parts>,
) -> Result<Decimal> {
    if !row.flag("description") {
        let account = row.text("account_head").and_then(|name| name.rsplit_once(" - "));
        row.set("description", account.map(|(name, _)| name.to_owned()))?;
    }
    if is_fixed(row) {
        row.set("taxable_amount", Decimal::ZERO)?;
        return Ok(row.decimal("tax_amount"));
    }
    let base = taxable.get(row.get("tax_class")).copied().unwrap_or_default();
    derive(cx, row, "taxable_amount", base)?;
    let exact = base * row.decimal("rate") / Decimal::ONE_HUNDRED;
    let tax = rounded(cx, row, "tax_amount", exact)?;
    let tax = returns.map_or(tax, |returns| returns.close(row, tax));
    derive(cx, row, "tax_amount", tax)
}
