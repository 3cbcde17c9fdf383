//! What came of something that a user tried on a form.
//!
//! A refusal is an ordinary answer here: the page stays, with what was typed, and shows it.

use actix_web::HttpResponse;
use serde::Serialize;
use serde_json::json;
use synapse_core::{Error, Fault, Field, Meta};

use super::control::{label, with_labels};
use crate::desk::display::capitalised;
use crate::desk::error::is_from_script;
use crate::desk::{DeskResult, Flash, Visit};
use crate::outage::Outage;

/// A [`Fault`] in the words of the form.
#[derive(Serialize)]
pub(super) struct Problem {
    table: Option<String>,
    row: Option<usize>,
    field: Option<String>,
    /// Such as `Items, row 2, Quantity`.
    place: String,
    text: String,
}

pub(super) fn problems(visit: &Visit, meta: &Meta, error: &Error) -> Vec<Problem> {
    let access = visit.tx.field_access(&visit.actor, meta);
    let is_known = |field: &Field| access.may_know(field);
    let label_in = |meta: &Meta, name: &str| {
        let field = meta.field(name).or(meta.table(name).map(|table| &table.field));
        field.filter(|field| is_known(field)).map_or_else(|| name.to_owned(), label)
    };
    let problem = |Fault { row, field, problem, .. }| {
        let child = row.as_ref().and_then(|(table, _)| meta.table(table)?.child.as_deref());
        let holder = child.unwrap_or(meta);
        let in_row =
            row.iter().map(|(table, at)| format!("{}, row {}", label_in(meta, table), at + 1));
        let place = in_row.chain(field.iter().map(|field| label_in(holder, field)));
        let place = place.collect::<Vec<_>>().join(", ");
        let text = with_labels(&problem, holder, is_known);
        // A sentence without a place may start with someone's address.
        let text = if place.is_empty() { text } else { capitalised(&text) };
        let (table, row) = row.unzip();
        Problem { table, row, field, place, text }
    };
    error.faults().into_iter().map(problem).collect()
}

pub(super) fn done(visit: &Visit, location: &str, message: &str) -> DeskResult {
    let response = match is_from_script(&visit.request) {
        true => HttpResponse::Ok().json(json!({"outcome": "done", "location": location})),
        false => visit.redirect(location),
    };
    Ok(Flash::done(message).attach(visit, response))
}

pub(super) fn refused(visit: &Visit, meta: &Meta, error: Error) -> DeskResult {
    if Outage::is_behind(&error) || !is_from_script(&visit.request) {
        return Err(error.into());
    }
    let problems = problems(visit, meta, &error);
    Ok(HttpResponse::Ok().json(json!({"outcome": "refused", "problems": problems})))
}
