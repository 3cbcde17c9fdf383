//! Selling, buying, accounts and projects, under the DocType and field names that ERPNext made
//! familiar.
//!
//! Each DocType is a folder: its definition, and the controller that goes with it. What quotations,
//! orders and invoices have in common is in `trade`, and what the two invoices add is in `invoice`.
//!
//! A refusal names fields and rows, never their values, because a caller may be allowed to write
//! what they cannot read. Why a linked document is unfit is told only to those who may read it.

mod account;
mod bank_transaction;
mod company;
mod customer;
mod figures;
mod gl_entry;
mod invoice;
mod item;
mod item_price;
mod journal_entry;
mod lapse;
mod linked;
mod party;
mod payment_entry;
mod period_closing_voucher;
mod project;
mod purchase_invoice;
mod purchase_order;
mod quotation;
mod reports;
mod sales_invoice;
mod sales_order;
mod supplier;
mod task;
mod tax_template;
mod territory;
mod trade;

use synapse_core::{App, Document, Error, Json, Object, Result};

/// Disabled profiles for agents to start from. Only for Synapse's own binary, which also has the
/// agent layer.
#[doc(hidden)]
pub const STARTER_PROFILES: &str = include_str!("starter_profiles.json");

/// The app, which a site takes up with `synapse app install erp`.
pub fn app() -> App {
    let parts = [
        company::declare,
        account::declare,
        territory::declare,
        customer::declare,
        supplier::declare,
        item::declare,
        item_price::declare,
        tax_template::declare,
        project::declare,
        task::declare,
        gl_entry::declare,
        quotation::declare,
        sales_order::declare,
        sales_invoice::declare,
        purchase_order::declare,
        purchase_invoice::declare,
        payment_entry::declare,
        journal_entry::declare,
        period_closing_voucher::declare,
        bank_transaction::declare,
        lapse::declare,
        reports::declare,
    ];
    parts.into_iter().fold(App::optional("erp"), |app, declare| declare(app))
}

/// The values of a document to write, from a `json!({…})` literal.
fn values(literal: Json) -> Object {
    match literal {
        Json::Object(values) => values,
        other => unreachable!("{other} is not an object literal"),
    }
}

fn in_row(table: &str, index: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.in_row(table, index)
}

/// A field that validation has already made sure of.
fn required<'a>(doc: &'a Document, field: &str) -> Result<&'a str> {
    doc.text(field).ok_or_else(|| Error::internal(format!("{} has no {field}", doc.name())))
}

/// Lays `problem` on `field` if the condition holds.
fn refuse_if(condition: bool, field: &str, problem: &str) -> Result<()> {
    if condition { Err(Error::invalid(problem).on(field)) } else { Ok(()) }
}

/// Refuses a date in `last` that is before the one in `first`.
fn check_dates(doc: &Document, first: &str, last: &str) -> Result<()> {
    let is_early = doc.date(last).is_some_and(|last| Some(last) < doc.date(first));
    refuse_if(is_early, last, &format!("it is before {first}. Send a later one, or null."))
}
