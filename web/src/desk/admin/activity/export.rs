//! The matching calls as CSV, read and sent a page at a time.

use actix_web::body::BodyStream;
use actix_web::web::Bytes;
use futures_util::{StreamExt, stream};
use synapse_core::{Result, csv_head, csv_lines};
use synapse_mcp::{Activity, Place};

use super::filters::Filters;
use super::readable;
use crate::desk::{DeskResult, Visit, spreadsheet};

const PAGE: u32 = 200;

const FIELDS: [&str; 25] = [
    "name",
    "creation",
    "user",
    "tool",
    "kind",
    "status",
    "code",
    "reason",
    "credential",
    "client",
    "ip_address",
    "reference_doctype",
    "reference_name",
    "row_count",
    "execution_time",
    "parent_call",
    "payload",
    "changes",
    "side_effects",
    "query",
    "stated_reason",
    "dry_run",
    "replay_of",
    "change_request",
    "approver",
];

struct Export {
    visit: Visit,
    activity: Activity,
    fields: Vec<&'static str>,
}

pub(super) async fn csv(visit: Visit) -> DeskResult {
    let activity = Filters::of(&visit).activity(visit.tx.today())?;
    let name = format!("activity-{}", visit.tx.today());
    let export = Export { fields: readable(&visit, &FIELDS), activity, visit };
    // Read before answering, so that a refusal is a page and not a broken download.
    let (first, next) = export.page(None).await?;
    let head = [csv_head(export.fields.iter().copied())?, first].concat();
    let rest = stream::try_unfold((export, next), |(export, place)| async move {
        let Some(place) = place else { return Result::<_>::Ok(None) };
        let (lines, next) = export.page(Some(&place)).await?;
        Ok(Some((Bytes::from(lines), (export, next))))
    });
    let lines = stream::iter([Ok(Bytes::from(head))]).chain(rest);
    Ok(spreadsheet::csv(&name, BodyStream::new(lines)))
}

impl Export {
    async fn page(&self, before: Option<&Place>) -> Result<(Vec<u8>, Option<Place>)> {
        let Self { visit, activity, fields } = self;
        let calls = activity.calls(&visit.tx, &visit.actor, fields, before, PAGE).await?;
        let rows = calls.rows.iter().map(|row| fields.iter().map(|field| row.get(field)));
        Ok((csv_lines(rows, visit.format())?, calls.next))
    }
}
