//! Searching for the target of a Link as the user types.

use actix_web::HttpResponse;
use serde_json::json;
use synapse_core::Row;

use crate::desk::{DeskResult, Visit, display};
use crate::outage::Outage;

const MOST_OPTIONS: u32 = 20;

pub(super) async fn search(visit: Visit) -> DeskResult {
    let [doctype, text] = ["doctype", "text"].map(|key| visit.parameter(key).unwrap_or_default());
    let page = match visit.tx.search_link(&visit.actor, &doctype, &text, MOST_OPTIONS).await {
        Ok(page) => page,
        Err(error) if Outage::is_behind(&error) => return Err(error.into()),
        // A Link may be set to what its user cannot search, so this is no failure.
        Err(_) => {
            let note = "There is nothing that you may search here. Type the exact name.";
            return Ok(HttpResponse::Ok().json(json!({"options": [], "note": note})));
        }
    };
    let options = page.rows.iter().map(|row| describe(&visit, row));
    let options = options.map(|(value, detail)| json!({"value": value, "detail": detail}));
    let note = page.has_more.then_some("There are more. Keep typing.");
    Ok(HttpResponse::Ok().json(json!({"options": Vec::from_iter(options), "note": note})))
}

/// The name, and the search fields that say something else.
fn describe(visit: &Visit, row: &Row) -> (String, String) {
    let name = row.get("name").as_text().unwrap_or_default().to_owned();
    let shown = row.show(visit.format());
    let details = shown.values().map(display::plain).filter(|it| !it.is_empty() && *it != name);
    let detail = display::shorten(&details.collect::<Vec<_>>().join(" · "), 120);
    (name, detail)
}
