//! Short ways to write a payment. Each writes as the caller, and only what they could write by hand.

use serde_json::json;
use synapse_core::{
    Action, Arguments, Context, Decimal, Document, Error, FieldType, Json, Object, Operation,
    Query, Result, Right, Value, fold,
};

use super::{DOCTYPE, Flow};
use crate::linked::name_of;
use crate::party::Side;
use crate::{required, values};

pub(crate) fn make_for_invoice(side: &'static Side) -> Operation {
    Operation::new(
        "make_payment_entry",
        "Drafts a Payment Entry that settles this, or refunds it if it is a return.",
        Right::Read,
        move |cx, invoice, arguments| Box::pin(draft(cx, side, invoice, arguments)),
    )
    .making(DOCTYPE)
    .offered_when(|invoice| invoice.flag("outstanding_amount"))
    .optional("paid_amount", FieldType::Currency, "Defaults to all that is outstanding.")
    .optional("posting_date", FieldType::Date, "Defaults to today.")
    .optional("reference_no", FieldType::Data, "The bank's or the cheque's.")
}

pub(super) fn allocate() -> Operation {
    Operation::new(
        "allocate",
        "Allocates what is unallocated of a submitted payment to the party's unpaid invoices.",
        Right::Submit,
        |cx, payment, arguments| Box::pin(add_rows(cx, payment, arguments)),
    )
    .offered_when(|payment| payment.docstatus() == 1 && payment.flag("unallocated_amount"))
    .optional(
        "invoice",
        FieldType::Data,
        "The name of one. Without it, those due first are paid first.",
    )
}

pub(super) fn unallocate() -> Operation {
    Operation::new(
        "unallocate",
        "Turns what a submitted payment settles back into an advance, so that an invoice can be cancelled.",
        Right::Submit,
        |cx, payment, arguments| Box::pin(remove_rows(cx, payment, arguments)),
    )
    .offered_when(|payment| payment.docstatus() == 1 && !payment.rows("references").is_empty())
    .optional("invoice", FieldType::Data, "The name of one. Without it, all.")
}

async fn draft(
    cx: Context<'_>,
    side: &'static Side,
    invoice: &Document,
    arguments: &Arguments,
) -> Result<Json> {
    let invoice = cx.tx.get(cx.actor, side.invoice, invoice.name()).await?;
    let outstanding = invoice.decimal("outstanding_amount");
    if outstanding.is_zero() {
        return Err(Error::invalid(
            "Nothing is outstanding on it. A draft has to be submitted first.",
        ));
    }
    let flow = Flow { side, is_receipt: outstanding * side.sign > Decimal::ZERO };
    let mut payment = values(json!({
        "payment_type": if flow.is_receipt { "Receive" } else { "Pay" },
        "party_type": side.party_type,
        "party": invoice.get(side.party),
        "company": invoice.get("company"),
        flow.accounts().0: invoice.get(side.party_account),
        "paid_amount": Value::from(outstanding.abs()),
        "references": [{"reference_doctype": side.invoice, "reference_name": invoice.name()}],
    }));
    payment.extend(arguments.iter().map(|(field, value)| (field.to_owned(), json!(value))));
    let made = cx.tx.insert(cx.actor, DOCTYPE, &payment).await?;
    Ok(json!({"doctype": DOCTYPE, "name": made.name()}))
}

/// Spends `budget` on the unpaid invoices that match, starting with the one that is due first.
pub(crate) async fn oldest_first(
    cx: &Context<'_>,
    side: &Side,
    mut filters: Json,
    mut budget: Decimal,
) -> Result<Vec<(String, Decimal)>> {
    filters["outstanding_amount"] = json!([">", 0]);
    let query = Query {
        order_by: Some("due_date, posting_date".into()),
        ..Query::new(filters, &["name", "outstanding_amount"])
    };
    let mut allocations = Vec::new();
    for invoice in cx.tx.list(cx.actor, side.invoice, &query).await?.rows {
        if budget <= Decimal::ZERO {
            break;
        }
        let amount = invoice.get("outstanding_amount").as_decimal().unwrap_or_default().min(budget);
        budget -= amount;
        allocations.push((name_of(&invoice).to_owned(), amount));
    }
    Ok(allocations)
}

async fn add_rows(cx: Context<'_>, payment: &Document, arguments: &Arguments) -> Result<Json> {
    let payment = cx.tx.get(cx.actor, DOCTYPE, payment.name()).await?;
    let (flow, budget) = (Flow::of(&payment), payment.decimal("unallocated_amount"));
    if payment.docstatus() != 1 || budget.is_zero() || flow.direction().is_sign_negative() {
        return Err(Error::invalid(
            "This needs a submitted payment with an unallocated_amount. For a draft or a refund, edit references.",
        ));
    }
    let mut unpaid = json!({
        flow.side.party: payment.get("party"),
        flow.side.party_account: required(&payment, flow.accounts().0)?,
    });
    if let Some(invoice) = arguments.text("invoice") {
        unpaid["name"] = invoice.into();
    }
    let allocations = oldest_first(&cx, flow.side, unpaid, budget).await?;
    if allocations.is_empty() {
        return Err(Error::invalid("The party has no such invoice with anything outstanding."));
    }
    let mut edit = cx.tx.edit(cx.actor, DOCTYPE, payment.name(), Action::Write).await?;
    let mut allocated = Object::new();
    for (invoice, amount) in allocations {
        let mut rows = payment.rows("references").iter();
        match rows.find(|row| row.text("reference_name") == Some(&invoice)) {
            Some(row) => {
                let sum = Value::from(row.decimal("allocated_amount") + amount);
                edit.set_row("references", row.name(), &values(json!({"allocated_amount": sum})))?;
            }
            None => {
                let row = json!({
                    "reference_doctype": flow.side.invoice,
                    "reference_name": invoice,
                    "allocated_amount": Value::from(amount),
                });
                edit.add_row("references", &values(row))?;
            }
        }
        allocated.insert(invoice, json!(Value::from(amount)));
    }
    cx.tx.finish(edit).await?;
    Ok(json!({"allocated": allocated}))
}

async fn remove_rows(cx: Context<'_>, payment: &Document, arguments: &Arguments) -> Result<Json> {
    let payment = cx.tx.get(cx.actor, DOCTYPE, payment.name()).await?;
    let mut edit = cx.tx.edit(cx.actor, DOCTYPE, payment.name(), Action::Write).await?;
    let mut unallocated = Object::new();
    for row in payment.rows("references") {
        let invoice = row.text("reference_name").unwrap_or_default();
        if arguments.text("invoice").is_none_or(|wanted| fold(wanted) == fold(invoice)) {
            edit.remove_row("references", row.name())?;
            unallocated.insert(invoice.to_owned(), json!(row.get("allocated_amount")));
        }
    }
    if unallocated.is_empty() {
        return Err(Error::invalid("The payment has no such row in references."));
    }
    cx.tx.finish(edit).await?;
    Ok(json!({"unallocated": unallocated}))
}
