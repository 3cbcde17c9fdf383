//! The parts that the results of several tools have in common.

use serde_json::json;
use synapse_core::{Json, Object, Page, Saved};

use crate::tool::Call;

/// Joins the keys of several objects.
pub(super) fn joined<const N: usize>(parts: [Json; N]) -> Json {
    let objects = parts
        .into_iter()
        .filter_map(|part| if let Json::Object(object) = part { Some(object) } else { None });
    objects.flatten().collect::<Object>().into()
}

/// What every write reports. `changes` needs the read grant.
pub(super) fn effects(call: &Call, saved: &Saved) -> Json {
    let mut effects = json!({"modified": saved.modified().show(call.format())});
    if let Some(changes) = saved.changes(call.format()) {
        effects["changes"] = changes.into();
    }
    effects
}

/// The result of a write to a document: its name, the tool's `own` keys, and the effects.
pub(super) fn written(call: &Call, saved: &Saved, own: Json) -> Json {
    joined([json!({"name": saved.name(), "doctype": saved.doctype()}), own, effects(call, saved)])
}

/// The rows to give in one page: at most the site's `max_rows`.
pub(super) fn capped(call: &Call, limit: Option<u64>) -> Option<u32> {
    let most = call.caller.grants.policy.settings.max_rows;
    Some(limit.and_then(|limit| u32::try_from(limit).ok()).map_or(most, |limit| limit.min(most)))
}

/// `heading` is the key that names the rows' fields.
pub(super) fn show_page(call: &Call, page: &Page, heading: &str, start: u32) -> Json {
    let rows = page.rows.iter().map(|row| row.show(call.format()).into()).collect();
    joined([paged(rows, page.has_more, start), json!({heading: *page.fields})])
}

/// For a model, the dispatcher ends a page early if it is too large.
pub(super) fn paged(rows: Vec<Json>, has_more: bool, start: u32) -> Json {
    let next_start = has_more.then_some(start as usize + rows.len());
    let paging = json!({"row_count": rows.len(), "truncated": has_more, "next_start": next_start});
    joined([Json::from_iter([("rows", rows)]), paging])
}
